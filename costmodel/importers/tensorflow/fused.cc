// Fused ops, taken apart into the ordinary ops that their one kernel runs.

#include <algorithm>

#include "base/error.h"
#include "costmodel/importers/common/rule.h"
#include "costmodel/importers/tensorflow/writers.h"

namespace graphcost::tensorflow {
namespace {

struct Epilogue {
  std::string_view name;
  std::string_view op;
  size_t operands = 0;  // Beside the running result.
};

constexpr Epilogue kEpilogues[] = {
    {"BiasAdd", "bias_add", 1},
    {"FusedBatchNorm", "batch_norm", 4},
    {"Add", "add", 1},
    {"Mul", "mul", 1},
    {"Relu", "relu"},
    {"Relu6", "relu6"},
    {"Elu", "elu"},
    {"LeakyRelu", "leaky_relu"},
    {"Tanh", "tanh"},
    {"Sigmoid", "sigmoid"},
    {"GeluExact", "gelu"},
    {"GeluApproximate", "gelu_tanh"},
    {"_FusedHardSwish", "hard_swish"},
};

const Epilogue* FindEpilogue(std::string_view name) {
  const auto* found = std::ranges::find(kEpilogues, name, &Epilogue::name);
  return found != std::end(kEpilogues) ? found : nullptr;
}

// Ops that each read the result of the one before, with the node's attributes. The last is held
// back, so that it can write the node's result.
class Chain {
 public:
  Chain(Call& call, std::vector<TensorId> operands)
      : call_(call), op_(call.draft.op->name), operands_(std::move(operands)) {}

  void Then(std::string_view op, std::vector<TensorId> operands = {}) {
    operands.insert(operands.begin(), Emit({}));
    op_ = op;
    operands_ = std::move(operands);
  }

  void ThenAddScaled(TensorId addend, TensorId scale) {
    Then("add");
    operands_.push_back(call_.Emit("mul", {addend, scale}));
  }

  void ThenActivate(std::string_view mode) {
    if (mode.empty() || mode == "None" || mode == "Identity") return;
    const Epilogue* activation = FindEpilogue(mode);
    Require(activation != nullptr && activation->operands == 0, "'{}' is not an activation", mode);
    Then(activation->op);
  }

  void Finish() {
    Emit(call_.out());
    call_.Fuse();
  }

 private:
  TensorId Emit(TensorId result) {
    return call_.Emit(op_, operands_, call_.draft.attributes, {result});
  }

  Call& call_;
  std::string_view op_;
  std::vector<TensorId> operands_;
};

// A side input is left out by passing a scalar or an empty tensor.
bool IsSideInput(const Graph& graph, TensorId id) {
  if (!id) return false;
  const Tensor& side = SourceOf(graph, id);
  if (side.stored()) return side.shape.rank() > 0 && side.elements() > 0;
  if (side.declared == nullptr || !side.declared->ranked) return true;
  return !side.declared->axes.empty() &&
         std::ranges::count(side.declared->axes, 0, &Declaration::Axis::size) == 0;
}

}  // namespace

// activation(conv * conv_scale + side * side_scale + bias)
void WriteConvBiasActivation(Call& call) {
  enum Slot : size_t { kImage, kFilter, kBias, kSide, kConvScale, kSideScale };
  Require(call.draft.inputs.size() == 6, "it has {} inputs, but needs 6", call.draft.inputs.size());
  SetWindow(call);
  const std::string filter_format = call.Text("filter_format");
  call.Set({"filter_layout", filter_format.empty() ? "hwio" : filter_format});
  // Float scales widen a quantized sum, and the bias step narrows it again.
  if (!call.Text("T").empty()) call.Set({"output_dtype", call.Text("T")});

  const bool has_side = IsSideInput(call.graph(), call.in(kSide));
  std::vector<TensorId> operands{call.in(kImage), call.in(kFilter)};
  // The kernel is handed all six inputs. Those that no step uses count as the convolution's.
  if (!has_side) operands.insert(operands.end(), {{}, {}, call.in(kSide), call.in(kSideScale)});
  Chain chain(call, operands);
  chain.Then("mul", {call.in(kConvScale)});
  if (has_side) chain.ThenAddScaled(call.in(kSide), call.in(kSideScale));
  chain.Then("bias_add", {call.in(kBias)});
  chain.ThenActivate(call.Text("activation_mode"));
  chain.Finish();
}

// The operands after the two factors belong to the entries of `fused_ops`, in order.
void WriteRemapped(Call& call) {
  const std::string names = call.Text("fused_ops");
  std::vector<const Epilogue*> epilogues;
  for (std::string_view rest = names; !rest.empty();) {
    epilogues.push_back(FindEpilogue(TakeUntil(rest, ',')));
    if (epilogues.back() == nullptr) return call.FinishUnknown();
  }
  const bool channels_last = !call.Text("data_format").starts_with("NC");
  Chain chain(call, {call.in(0), call.in(1)});
  size_t next = 2;
  for (const Epilogue* epilogue : epilogues) {
    std::vector<TensorId> operands(epilogue->operands);
    for (TensorId& operand : operands) operand = call.in(next++);
    chain.Then(epilogue->op == "bias_add" && channels_last ? "add" : epilogue->op, operands);
  }
  chain.Finish();
}

void WriteRemappedConv(Call& call) {
  SetWindow(call);
  WriteRemapped(call);
}

// activation(batch_norm(x) + side)
void WriteBatchNormEx(Call& call) {
  constexpr size_t kSide = 5;
  SetLayout(call);
  const TensorId side = call.in(kSide);
  const std::string mode = call.Text("activation_mode");
  const bool activates = !mode.empty() && mode != "Identity";
  Require(!activates || mode == "Relu", "'{}' is not an activation that it applies", mode);
  const std::vector<TensorId> results = call.draft.outputs;
  if (side || activates) call.draft.outputs.front() = call.graph().AddTensor();
  TensorId value = call.out();
  call.draft.inputs.resize(kSide);
  call.draft.op->Has(trait::kElementwise) ? WriteBatchNorm(call) : WriteBatchNormTraining(call);
  if (side) value = call.Emit("add", {value, side}, {}, {activates ? TensorId() : results.front()});
  if (activates) call.Emit("relu", {value}, {}, {results.front()});
  call.draft.outputs = results;
  call.Fuse();
}

}  // namespace graphcost::tensorflow
