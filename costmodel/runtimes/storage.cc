#include "costmodel/runtimes/storage.h"

#include "costmodel/ops/common.h"
#include "costmodel/ops/fusion.h"
#include "costmodel/ops/window.h"
#include "costmodel/runtimes/strides.h"

namespace graphcost {
namespace {

// A converter keeps the channel axis that the model's convolutions and pools have.
bool HasChannelsFirst(const Graph& graph) {
  for (const NodeId id : graph.nodes()) {
    for (const NodeId component : ops::Components(graph, id)) {
      if (const ops::WindowAttributes* window = ops::WindowOf(graph[component]))
        return window->layout != ops::ImageLayout::kNhwc;
    }
  }
  return false;
}

}  // namespace

Storage::Storage(const Graph& graph, Runtime::Storage kind)
    : graph_(graph),
      kind_(kind),
      channels_first_(kind == Runtime::Storage::kSliced && HasChannelsFirst(graph)),
      places_(graph.tensor_ids()) {
  // The caller holds the inputs until the run ends.
  for (const TensorId input : graph.inputs()) {
    activation_bytes_ += bytes(input);
    places_[input].readers = graph[input].reads + 1;
  }
}

Ints Storage::strides(TensorId id) const {
  const int64_t* strides = places_[id].strides;
  return strides != nullptr ? Ints(strides, strides + graph_[id].shape.rank())
                            : ops::DenseStrides(graph_[id].shape);
}

double Storage::bytes(TensorId id) const {
  const Tensor& tensor = graph_[id];
  if (!dense(id))
    return static_cast<double>(DistinctElements(tensor.shape, strides(id))) * BytesOf(tensor.dtype);
  if (kind_ != Runtime::Storage::kSliced || tensor.stored() || tensor.shape.rank() < 2 ||
      tensor.elements() == 0)
    return tensor.bytes();
  const int64_t channels = tensor.shape[ChannelAxis(tensor.shape)];
  const int64_t slices = (channels + 3) / 4;
  return tensor.bytes() / static_cast<double>(channels) * static_cast<double>(4 * slices);
}

void Storage::Allocate(TensorId id, const Ints& strides) {
  SetStrides(id, strides);
  places_[id].written_at = clock_;
  // One more reader stands for the kernel that writes it, which releases it too.
  places_[id].readers = graph_[id].reads + graph_[id].exports + 1;
  activation_bytes_ += bytes(id);
}

void Storage::Alias(TensorId id, TensorId source, const Ints& strides) {
  SetStrides(id, strides);
  places_[id].buffer = buffer(source);
  places_[buffer(source)].readers += graph_[id].reads + graph_[id].exports;
}

void Storage::Release(TensorId id) {
  const TensorId owner = buffer(id);
  if (graph_[owner].stored()) return CountWeight(owner);
  if (--places_[owner].readers == 0) activation_bytes_ -= bytes(owner);
}

void Storage::SetStrides(TensorId id, const Ints& strides) {
  if (strides.empty() || ContiguousRun(graph_[id].shape, strides) == graph_[id].elements()) return;
  places_[id].strides = arena_.Copy(strides).data();
}

void Storage::CountWeight(TensorId id) {
  const bool on_host = graph_[id].data != nullptr && graph_[id].role == Role::kConstant;
  if (std::exchange(places_[id].written_at, 0) != 0 && !on_host)
    weight_bytes_ += graph_[id].bytes();
}

}  // namespace graphcost
