#include "costmodel/transforms/precision.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "base/error.h"
#include "base/suggest.h"
#include "costmodel/ops/fusion.h"
#include "costmodel/ops/registry.h"

namespace graphcost {
namespace {

bool IsWideFloat(DType dtype) { return IsFloat(dtype) && BitsOf(dtype) >= 16; }

// Calls `visit` for the two factors of each convolution and product, and attention's three
// operands.
template <typename Visit>
void ForEachFactor(const Graph& graph, const Visit& visit) {
  for (const NodeId id : graph.nodes()) {
    for (const NodeId component : ops::Components(graph, id)) {
      const Node& node = graph[component];
      if (!node.op->Has(trait::kContracts)) continue;
      for (size_t slot = 0; slot < node.inputs.size() && !node.op->signature[slot].optional; ++slot)
        visit(node.inputs[slot]);
    }
  }
}

void Quantize(Graph& graph, DType narrow) {
  // Integer engines keep activations quantised between layers. With f8, only the factors are.
  for (size_t index = 0; index < graph.tensor_ids() && narrow == DType::kI8; ++index) {
    Tensor& tensor = graph.Edit(TensorId(index));
    if (!tensor.stored() && IsWideFloat(tensor.dtype)) tensor.dtype = narrow;
  }
  ForEachFactor(graph, [&](TensorId id) {
    // A view has the type of the tensor that it shows.
    for (; id && IsWideFloat(graph[id].dtype); id = graph[graph[id].producer].input(0)) {
      graph.Edit(id).dtype = narrow;
      if (!graph[id].producer || !graph[graph[id].producer].op->Has(trait::kRearranges)) break;
    }
  });
}

}  // namespace

Precision Precision::Parse(std::string_view name) {
  static constexpr std::string_view kNames[] = {"f32", "tf32", "f16", "bf16", "f64", "f8", "i8"};
  if (name.empty()) return {};
  if (absl::EqualsIgnoreCase({name.data(), name.size()}, "tf32"))
    return {.dtype = DType::kF32, .tf32 = true};
  const std::optional<DType> dtype = FindDType(name);
  if (!dtype || std::ranges::count(kNames, NameOf(*dtype)) == 0)
    Fail("a model cannot be run in dtype '{}'{}", name, Suggest(name, kNames));
  return {.dtype = dtype};
}

DType Precision::float_type() const {
  if (dtype == DType::kF8) return DType::kBF16;
  return dtype == DType::kI8 ? DType::kF16 : dtype.value_or(DType::kF32);
}

DType MainFloatType(const Graph& graph) {
  std::array<double, kDTypes.size()> elements{};
  const auto count = [&](const Tensor& tensor) {
    if (IsWideFloat(tensor.dtype))
      elements[static_cast<size_t>(tensor.dtype)] += static_cast<double>(tensor.elements());
  };
  for (size_t index = 0; index < graph.tensor_ids(); ++index) {
    if (graph[TensorId(index)].role == Role::kParameter) count(graph[TensorId(index)]);
  }
  if (std::ranges::max(elements) == 0) {
    for (const TensorId input : graph.inputs()) count(graph[input]);
  }
  return static_cast<DType>(std::ranges::max_element(elements) - elements.begin());
}

void ApplyPrecision(Graph& graph, const Precision& precision) {
  if (!precision.dtype) return;
  const DType target = precision.float_type();
  const int widest_changed = std::max({BitsOf(MainFloatType(graph)), BitsOf(target)});
  for (size_t index = 0; index < graph.tensor_ids(); ++index) {
    Tensor& tensor = graph.Edit(TensorId(index));
    if (IsWideFloat(tensor.dtype) && BitsOf(tensor.dtype) <= widest_changed) tensor.dtype = target;
  }
  if (*precision.dtype != target) Quantize(graph, *precision.dtype);
}

void RunQuantizedInFloat(Graph& graph, DType dtype) {
  const auto is_quantized = [&](TensorId id) {
    return id && IsInteger(graph[id].dtype) && BitsOf(graph[id].dtype) <= 16;
  };
  bool any = false;
  ForEachFactor(graph, [&](TensorId id) { any |= is_quantized(id); });
  if (!any) return;

  std::vector<NodeId> layers;
  for (const NodeId id : graph.nodes()) {
    const Node& head = graph[ops::Components(graph, id).front()];
    if (head.op->Has(trait::kContracts) && head.input(2) && graph[head.input(2)].stored())
      graph.Edit(head.input(2)).dtype = dtype;
    const bool computes =
        head.op->Has(trait::kContracts | trait::kElementwise) && !head.op->Has(trait::kConverts);
    if (computes && is_quantized(graph[id].output()) && graph[id].next) layers.push_back(id);
  }
  for (size_t index = 0; index < graph.tensor_ids(); ++index) {
    if (is_quantized(TensorId(index))) graph.Edit(TensorId(index)).dtype = dtype;
  }
  const Op& round = ops::Get("fake_quantize");
  for (const NodeId id : layers) {
    const TensorId exact = graph[id].output();
    const TensorId rounded = graph.AddTensor(graph[exact]);
    graph.ReplaceUses(exact, rounded);
    Origin origin = graph[id].origin;
    origin.names = {};
    graph.InsertBefore(graph[id].next, {.op = &round,
                                        .attributes = &round.defaults(),
                                        .inputs = {exact},
                                        .outputs = {rounded},
                                        .origin = origin});
  }
}

}  // namespace graphcost
