#include "costmodel/transforms/training/writer.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "costmodel/ops/cast.h"
#include "costmodel/ops/node_view.h"
#include "costmodel/ops/registry.h"
#include "costmodel/ops/reshaping.h"

namespace graphcost::training {

OpName::OpName(const char* name) {
  thread_local absl::flat_hash_map<const char*, const Op*> by_literal;
  const Op*& op = by_literal[name];
  if (op == nullptr) op = &ops::Get(name);
  op_ = op;
}

std::span<const TensorId> Writer::Results(OpName name, absl::Span<const TensorId> inputs,
                                          size_t count, const Attributes* attributes) {
  const Op& op = *name;
  while (!inputs.empty() && !inputs.back()) inputs.remove_suffix(1);
  absl::InlinedVector<TensorId, 4> outputs(count);
  for (TensorId& output : outputs) output = graph.AddTensor();
  const NodeSpec spec{.op = &op,
                      .attributes = attributes != nullptr ? attributes : &op.defaults(),
                      .inputs = inputs,
                      .outputs = outputs,
                      .origin = origin};
  Inference inference(graph, spec);
  op.infer(inference);
  return graph[graph.Append(spec)].outputs;
}

TensorId Writer::Reshaped(TensorId id, absl::Span<const Dim> dims) {
  static const AttributesOf<ops::ReshapeAttributes> exact({.allowzero = true});
  return std::ranges::equal(shape(id), dims)
             ? id
             : (*this)(ops::kReshape, {id, graph.AddInts(dims)}, &exact);
}

TensorId Writer::Cast(TensorId id, DType dtype) {
  return graph[id].dtype == dtype
             ? id
             : (*this)(ops::kCast, {id}, graph.MakeAttributes(ops::CastAttributes{dtype}));
}

TensorId Writer::SumTo(TensorId id, absl::Span<const Dim> dims) {
  const Shape whole = shape(id);
  const int added = whole.rank() - static_cast<int>(dims.size());
  Dims axes;
  for (int axis = 0; axis < whole.rank(); ++axis) {
    if (whole[axis] != 1 && (axis < added || dims[axis - added] == 1)) axes.push_back(axis);
  }
  return Reshaped(axes.empty() ? id : (*this)("reduce_sum", {id, graph.AddInts(axes)}), dims);
}

}  // namespace graphcost::training
