#include "costmodel/importers/torch/rules.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "costmodel/importers/common/rule.h"
#include "costmodel/importers/torch/writers.h"

namespace graphcost::torch {
namespace {

// How some of ATen's ops are written with the graph's.
struct AtenRule {
  std::string_view types;  // With spaces between, as Operation::type gives them.
  std::string_view op;     // "=" for the one of the same name.
  // The arguments that become operands. "name!" is converted to the result's type, "name*" is a
  // list of tensors, "#" is the result's shape, and "-" skips an operand.
  std::string_view operands = "self";
  // As in Rule: "dim>axis" passes an argument on, and "axis=1" is a default.
  std::string_view attributes;
  void (*write)(Invocation& call) = nullptr;
};

constexpr AtenRule By(std::string_view types, void (*write)(Invocation&)) {
  return {.types = types, .operands = "", .write = write};
}

constexpr std::string_view kBinary = "self other";
constexpr std::string_view kReduction = "dim>axes keepdim>keepdims keepdims=0";

constexpr AtenRule kRules[] = {
    // Layers.
    {"linear", "matmul", "input! weight! bias!", "transpose_b=1"},
    {"matmul", "matmul", "self! other!"},
    {"mm bmm", "matmul", "self! mat2!"},
    {"mv", "matmul", "self! vec!"},
    {"dot", "matmul", "self! tensor!"},
    {"addmm", "matmul", "mat1! mat2! self!"},
    {"baddbmm", "matmul", "batch1! batch2! self!"},
    {"outer", "einsum", "self vec2", "equation=i,j"},
    {"einsum", "=", "tensors*", "equation>equation"},
    By("_grouped_mm transformers.grouped_mm_fallback", write::Experts),
    {"conv1d conv2d conv3d convolution", "conv", "input! weight! bias!", "groups>group",
     write::Convolution},
    {"conv_transpose1d conv_transpose2d conv_transpose3d", "conv_transpose", "input! weight! bias!",
     "groups>group", write::Convolution},
    {"max_pool1d max_pool2d max_pool3d max_pool2d_with_indices max_pool3d_with_indices", "max_pool",
     "self", "ceil_mode>ceil_mode", write::Pool},
    {"avg_pool1d avg_pool2d avg_pool3d", "average_pool", "self", "ceil_mode>ceil_mode",
     write::Pool},
    {"adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d _adaptive_avg_pool2d",
     "average_pool", "self", "", write::AdaptivePool},
    {"adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d", "max_pool", "self", "",
     write::AdaptivePool},
    {"upsample_nearest1d upsample_nearest2d upsample_nearest3d _upsample_nearest_exact2d", "resize",
     "self - #"},
    {"upsample_linear1d upsample_bilinear2d upsample_trilinear3d _upsample_bilinear2d_aa", "resize",
     "self - #", "mode=linear"},
    {"upsample_bicubic2d _upsample_bicubic2d_aa", "resize", "self - #", "mode=cubic"},
    {"grid_sampler grid_sampler_2d", "grid_sample", "input grid"},
    {"pixel_shuffle", "depth_to_space", "self", "upscale_factor>blocksize"},
    {"pixel_unshuffle", "space_to_depth", "self", "downscale_factor>blocksize"},
    {"batch_norm _native_batch_norm_legit_no_training", "batch_norm",
     "input weight bias running_mean running_var", "", write::BatchNorm},
    {"layer_norm native_layer_norm", "layer_norm", "input weight bias", "", write::LayerNorm},
    {"rms_norm", "=", "input weight", "", write::LayerNorm},
    {"group_norm native_group_norm", "group_norm", "input weight bias",
     "num_groups>num_groups group>num_groups"},
    {"_weight_norm", "mul", "v g"},
    {"instance_norm", "=", "input weight bias"},
    {"softmax _softmax _safe_softmax", "softmax", "self!", "dim>axis"},
    {"log_softmax _log_softmax", "log_softmax", "self!", "dim>axis"},
    By("dropout native_dropout feature_dropout alpha_dropout", write::Dropout),
    By("scaled_dot_product_attention", write::Attention),
    {"lstm gru", "=", "", "", write::Recurrence},
    {"rnn_tanh rnn_relu", "rnn", "", "", write::Recurrence},
    {"embedding", "gather", "weight indices"},
    {"cross_entropy_loss", "cross_entropy", "self target weight", "", write::ClassLoss},
    {"nll_loss nll_loss_nd", "nll_loss", "self target weight", "", write::ClassLoss},
    By("mse_loss l1_loss smooth_l1_loss huber_loss binary_cross_entropy "
       "binary_cross_entropy_with_logits kl_div",
       write::ElementLoss),

    // Elementwise ops.
    {"abs acos acosh asin asinh atan atanh bitwise_not ceil celu cos cosh elu erf exp expm1 floor "
     "leaky_relu log log1p mish neg reciprocal relu relu6 round rsqrt selu sigmoid sign silu sin "
     "sinh softplus sqrt square tan tanh",
     "=", "self!"},
    {"log2 log10", "log", "self!"},
    {"exp2", "exp", "self!"},
    {"trunc", "floor"},
    {"log_sigmoid", "softplus"},
    {"hardsigmoid", "hard_sigmoid"},
    {"hardswish", "hard_swish"},
    {"hardtanh nan_to_num", "clip", "self min_val max_val"},
    {"threshold", "thresholded_relu"},
    {"isnan", "is_nan"},
    {"isinf", "is_inf"},
    {"isfinite", "is_finite"},
    {"logical_not", "not"},
    By("gelu", write::Gelu),
    By("glu", write::Glu),
    By("prelu", write::PRelu),
    By("clamp clip clamp_min clamp_max", write::Clamp),
    {"add sub mul", "=", kBinary, "", write::Arithmetic},
    {"atan2 fmod bitwise_and bitwise_or bitwise_xor", "=", kBinary},
    {"rsub", "sub", "other self"},
    {"multiply", "mul", kBinary},
    By("div divide true_divide", write::Divide),
    {"floor_divide", "floor_div", kBinary},
    {"remainder", "mod", kBinary},
    {"pow", "=", "self! exponent"},
    {"maximum", "max", kBinary},
    {"minimum", "min", kBinary},
    {"eq", "equal", kBinary},
    {"ne", "not_equal", kBinary},
    {"lt", "less", kBinary},
    {"le", "less_equal", kBinary},
    {"gt greater", "greater", kBinary},
    {"ge", "greater_equal", kBinary},
    {"logical_and", "and", kBinary},
    {"logical_or", "or", kBinary},
    {"logical_xor", "xor", kBinary},
    {"__and__ __iand__", "bitwise_and", kBinary},
    {"__or__ __ior__", "bitwise_or", kBinary},
    {"__xor__", "bitwise_xor", kBinary},
    {"__lshift__ bitwise_left_shift", "shift_left", kBinary},
    {"__rshift__ bitwise_right_shift", "shift_right", kBinary},
    {"masked_fill", "where", "mask value! self"},
    {"where", "=", "condition self! other!", "", write::NonZero},
    {"addcmul", "mul", "tensor1 tensor2", "", write::MultiplyAdd},
    {"addcdiv", "div", "tensor1 tensor2", "", write::MultiplyAdd},
    {"lerp", "mul", "end weight", "", write::MultiplyAdd},

    // Reductions.
    {"sum", "reduce_sum", "self!", kReduction},
    {"mean", "reduce_mean", "self!", kReduction},
    {"prod", "reduce_prod", "self!", kReduction},
    {"amax any", "reduce_max", "self!", kReduction},
    {"amin all", "reduce_min", "self!", kReduction},
    {"max", "reduce_max", "self", kReduction, write::Extreme},
    {"min", "reduce_min", "self", kReduction, write::Extreme},
    {"argmax", "arg_max", "self", kReduction},
    {"argmin", "arg_min", "self", kReduction},
    {"logsumexp", "reduce_log_sum_exp", "self", kReduction},
    {"var", "reduce_sum_square", "self", kReduction},
    {"std norm linalg_norm linalg_vector_norm", "reduce_l2", "self!", kReduction},
    {"cumsum", "cumulative_sum", "self! dim"},
    {"cumprod", "cumulative_prod", "self! dim"},
    {"topk sort", "top_k", "self k", "dim>axis axis=-1"},
    {"argsort", "top_k", "self", "dim>axis axis=-1", write::ArgSort},
    {"histc", "spread", "self #"},

    // Views and copies.
    By("alias lift_fresh_copy resolve_conj resolve_neg", write::Alias),
    {"detach", "stop_gradient"},
    By("view reshape _unsafe_view view_as reshape_as flatten unflatten ravel squeeze unsqueeze",
       write::Reshape),
    By("contiguous", write::Contiguous),
    By("clone", write::Clone),
    By("to _to_copy type_as", write::Convert),
    By("view_as_complex view_as_real", write::Reinterpret),
    {"permute", "transpose", "self dims"},
    {"t numpy_T", "transpose"},
    By("transpose swapaxes swapdims mT", write::Swap),
    {"movedim moveaxis", "move_axis", "self", "source>source destination>destination"},
    {"expand expand_as broadcast_to", "expand", "self #"},
    By("broadcast_tensors meshgrid", write::Broadcast),
    {"as_strided", "=", "self # stride"},
    By("slice", write::Slice),
    By("narrow", write::Narrow),
    By("split split_with_sizes unsafe_split chunk tensor_split", write::Split),
    {"unbind", "unstack", "self", "dim>axis"},
    {"cat concat concatenate", "concat", "", "dim>axis", write::Join},
    {"stack", "=", "", "dim>axis", write::Join},
    By("repeat tile", write::Repeat),
    By("repeat_interleave", write::RepeatInterleave),
    By("pad constant_pad_nd", write::Pad),
    By("diff", write::Difference),
    {"flip", "reverse", "self dims"},
    {"roll", "=", "self shifts dims"},
    {"triu", "triangle", "self diagonal"},
    {"tril", "triangle", "self diagonal", "upper=0"},

    // Indexing.
    {"select index_select", "gather", "self index", "dim>axis"},
    {"gather", "gather_elements", "self index", "dim>axis"},
    By("index", write::Index),
    By("index_put", write::IndexPut),
    {"index_copy", "scatter_elements", "", "dim>axis", write::IndexCopy},
    {"index_add", "scatter_elements", "", "dim>axis reduction=add", write::IndexCopy},
    {"scatter", "scatter_elements", "self index src", "dim>axis", write::Scatter},
    {"scatter_add scatter_reduce", "scatter_elements", "self index src", "dim>axis reduction=add",
     write::Scatter},
    {"slice_scatter select_scatter", "update_slice", "self src"},
    By("copy fill zero", write::Overwrite),
    By("one_hot", write::OneHot),
    By("nonzero nonzero_numpy", write::NonZero),

    // New tensors.
    By("zeros ones full empty new_zeros new_ones new_full new_empty zeros_like ones_like full_like "
       "empty_like scalar_tensor eye linspace",
       write::Fill),
    By("arange", write::Range),
    {"rand randn randint randperm", "random", "#"},
    {"rand_like randn_like normal uniform bernoulli", "random_like"},
};

const AtenRule* FindRule(std::string_view type) {
  static const auto* const rules = [] {
    auto* by_type = new absl::flat_hash_map<std::string_view, const AtenRule*>;
    for (const AtenRule& rule : kRules) {
      for (std::string_view types = rule.types; !types.empty();) {
        by_type->emplace(TakeUntil(types, ' '), &rule);
      }
    }
    return by_type;
  }();
  const auto found = rules->find(type);
  return found != rules->end() ? found->second : nullptr;
}

void AddOperand(std::string_view word, Invocation& call) {
  std::vector<TensorId>& operands = call.draft.inputs;
  if (word == "#") return operands.push_back(call.ResultShape());
  if (!word.ends_with('!') && !word.ends_with('*')) return operands.push_back(call.Operand(word));
  const Terms& terms = call.operation[word.substr(0, word.size() - 1)].terms;
  if (terms.empty()) operands.emplace_back();
  for (const Term& term : terms) {
    operands.push_back(word.ends_with('!') ? call.Converted(term) : call.Operand(term));
  }
}

void AddAttribute(std::string_view name, Invocation& call) {
  const Argument& argument = call.operation[name];
  if (argument.terms.empty()) return;
  if (!argument.text.empty()) return call.Set({std::string(name), argument.text});
  const Ints numbers = call.Integers(name);
  call.Set(argument.is_list ? ListAttribute(std::string(name), numbers)
                            : IntAttribute(std::string(name), numbers.front()));
}

}  // namespace

void WriteByRule(Invocation& call) {
  const AtenRule* rule = FindRule(call.operation.type());
  RequireCovered(rule != nullptr && call.out());
  for (std::string_view words = rule->operands; !words.empty();) {
    AddOperand(TakeUntil(words, ' '), call);
  }
  for (std::string_view steps = rule->attributes; !steps.empty();) {
    std::string_view step = TakeUntil(steps, ' ');
    if (step.find('=') == step.npos) AddAttribute(TakeUntil(step, '>'), call);
  }
  if (!rule->op.empty()) {
    Prepare(
        {.op = rule->op == "=" ? call.operation.type() : rule->op, .attributes = rule->attributes},
        call);
  }
  rule->write != nullptr ? rule->write(call) : call.Yield();
}

bool IsAmong(std::string_view word, std::string_view words) {
  while (!words.empty()) {
    if (TakeUntil(words, ' ') == word) return true;
  }
  return false;
}

const Variable& BaseOf(const Variable& view) {
  const Variable* base = &view;
  // A subscript has a slice for each axis at most.
  for (int steps = 0; steps < kMaxRank && base->producer != nullptr; ++steps) {
    const Variable* source = base->producer->tensor("self");
    if (source == nullptr || !IsAmong(base->producer->type(), "slice select narrow")) break;
    base = source;
  }
  return *base;
}

}  // namespace graphcost::torch
