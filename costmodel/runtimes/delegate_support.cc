// What LiteRT's GPU delegate takes. Ops that a converter writes with supported ones, such as layer
// norm, count as supported.

#include <algorithm>

#include "costmodel/ops/fusion.h"
#include "costmodel/ops/pooling.h"
#include "costmodel/ops/registry.h"
#include "costmodel/ops/slicing.h"
#include "costmodel/ops/structure.h"
#include "costmodel/ops/updates.h"
#include "costmodel/runtimes/support.h"
#include "costmodel/stages/constants.h"

namespace graphcost {
namespace {

struct Subject : NodeView {
  bool runtime(size_t slot) const { return has(slot) && !constants[node.inputs[slot]]; }

  const Node& node;
  const IdMap<TensorId, bool>& constants;
  // Its converter folds axes, narrows indices and writes out broadcasts, where the delegate needs
  // it.
  bool legalised;
};

Reason Always(const Subject&) { return {}; }

Reason ConstantOperands(const Subject& s) {
  for (size_t slot = 1; slot < s.input_count(); ++slot) {
    if (s.runtime(slot))
      return {"its operand '{}' must be a constant", s.op().signature[slot].name};
  }
  return {};
}

Reason Window(const Subject& s) {
  if (!s.runtime(0)) return "its image is a constant";
  return s.runtime(2) ? "its bias must be a constant" : Reason();
}

Reason Pool(const Subject& s) {
  return std::ranges::any_of(s.attributes<ops::PoolAttributes>().dilations,
                             [](int64_t step) { return step != 1; })
             ? "its pools have no dilation"
             : Reason();
}

Reason Binary(const Subject& s) {
  const auto is_whole = [&](size_t slot) {
    return s.input(slot).elements() == s.output().elements();
  };
  if (s.input_count() != 2 || is_whole(0) || is_whole(1)) return {};
  return {"{} and {} are both broadcast, and one must have the result's shape", s.shape(0),
          s.shape(1)};
}

Reason Cast(const Subject& s) {
  const auto converts = [](DType dtype) {
    return IsFloat(dtype) || dtype == DType::kBool || dtype == DType::kI32;
  };
  const DType from = s.dtype(0);
  const DType to = s.output().dtype;
  return converts(from) && converts(to) && (IsFloat(from) || IsFloat(to) || from == to)
             ? Reason()
             : Reason("it has no cast from {} to {}", from, to);
}

Reason Slice(const Subject& s) {
  if (s.shape(0).rank() < 3) return {"it slices tensors of three or four axes, not {}", s.shape(0)};
  return s.output().shape.rank() != s.shape(0).rank() ? "its slices neither add nor drop axes"
                                                      : Reason();
}

Reason Pad(const Subject& s) {
  using enum ops::PadAttributes::Mode;
  const auto mode = s.attributes<ops::PadAttributes>().mode;
  if (mode != kConstant && mode != kReflect) return "it pads only with a constant or by reflection";
  return s.shape(0).rank() < 3 ? Reason("it pads tensors of three or four axes, not {}", s.shape(0))
                               : ConstantOperands(s);
}

Reason Gather(const Subject& s) {
  return s.shape(1).rank() > 1 ? Reason("its indices must be a list, not {}", s.shape(1))
                               : Reason();
}

struct Rule {
  std::string_view ops;  // With spaces between.
  Reason (*validate)(const Subject&);
  bool binds_converters = false;  // No other way of writing the op gets around it.
};

constexpr Rule kRules[] = {
    {"conv conv_transpose fully_connected", Window, true},
    {"max_pool average_pool", Pool, true},
    {"add sub mul div floor_div mod pow min max squared_difference equal not_equal less less_equal "
     "greater greater_equal and",
     Binary},
    {"cast cast_like", Cast},
    {"slice strided_slice slice_sized", Slice},
    {"pad", Pad},
    {"gather", Gather},
    {"prelu clip bias_add batch_norm layer_norm rms_norm instance_norm group_norm",
     ConstantOperands},
    {"abs neg sign floor square sqrt rsqrt reciprocal exp log sin cos relu relu6 leaky_relu elu "
     "sigmoid tanh hard_sigmoid hard_swish silu gelu gelu_tanh "
     "quantize dequantize fake_quantize where add_n matmul attention softmax max_unpool "
     "global_average_pool global_max_pool "
     "reduce_mean reduce_sum reduce_prod reduce_max reduce_min cumulative_sum one_hot resize "
     "grid_sample identity dropout reshape flatten squeeze unsqueeze transpose "
     "concat stack split unstack tile expand depth_to_space space_to_depth winograd_input "
     "winograd_product winograd_output no_op as_strided einsum rotary_embedding standardize "
     "softplus mish "
     "log_softmax reduce_l1 reduce_l2 reduce_sum_square reduce_log_sum reduce_log_sum_exp",
     Always},
};

const Rule* RuleFor(const Op& op) {
  static const ops::RowsByOp<Rule> rules(kRules);
  return rules[op];
}

Reason CheckTensor(const Tensor& tensor) {
  if (tensor.shape.rank() > 4) return {"its tensors have at most four axes, not {}", tensor.shape};
  if (tensor.elements() == 0) return {"{} has an empty axis", tensor.shape};
  return BitsOf(tensor.dtype) > 32 ? Reason("it has no tensors of type {}", tensor.dtype)
                                   : Reason();
}

Reason Refusal(const Subject& s) {
  if (s.node.Is(ops::kUnknown)) {
    const auto& attributes = s.attributes<ops::UnknownAttributes>();
    if (!attributes.cause.empty()) return {"{}", attributes.cause};
    return {attributes.type.starts_with("Flex")
                ? "{} is a Flex op, which TensorFlow runs on the CPU"
                : "the delegate has no kernel for the custom op {}",
            attributes.type};
  }
  const Rule* rule = RuleFor(s.op());
  if (rule == nullptr) return {"the delegate has no kernel for {}", ops::FileOpName(s.node)};
  if (s.node.Is(ops::kNoOp) || (s.legalised && !rule->binds_converters)) return {};
  for (size_t slot = 0; slot < s.input_count(); ++slot) {
    if (!s.runtime(slot) || !s.op().signature[slot].read_by_kernel()) continue;
    if (const Reason reason = CheckTensor(s.input(slot))) return reason;
  }
  const Reason reason = CheckTensor(s.output());
  return reason ? reason : rule->validate(s);
}

}  // namespace

std::vector<NodeSupport> CheckDelegate(const Graph& graph, const Target&) {
  const IdMap<TensorId, bool> constants = FindConstants(graph);
  // TensorFlow's own converter keeps what the graph has.
  const bool legalised = !graph.source_format.empty() && graph.source_format != "tflite" &&
                         graph.source_format != "tensorflow";
  std::vector<NodeSupport> verdicts;
  verdicts.reserve(graph.node_ids());
  for (const NodeId id : graph.nodes()) {
    // The delegate is built for fixed shapes, and so for fixed results of shape arithmetic.
    if (constants[graph[id].output()] || graph[graph[id].output()].data != nullptr) {
      verdicts.push_back({id, true, "folded to a constant before the delegate sees it"});
      continue;
    }
    Reason reason;
    for (const NodeId component : ops::Components(graph, id)) {
      if (!reason)
        reason = Refusal({NodeView(graph, component), graph[component], constants, legalised});
    }
    verdicts.push_back({id, !reason, reason});
  }
  return verdicts;
}

}  // namespace graphcost
