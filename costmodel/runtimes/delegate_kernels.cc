#include <algorithm>

#include "costmodel/ops/reshaping.h"
#include "costmodel/ops/winograd.h"
#include "costmodel/runtimes/delegate.h"
#include "devices/profile.h"

namespace graphcost {
namespace {

bool HasChannelsFirst(const Shape& shape, const Storage& storage) {
  return shape.rank() == 4 && storage.ChannelAxis(shape) == 1;
}

void PutChannelsLast(const Shape& image, form::Reduction& form) {
  const int64_t batch = image[0].size();
  const int64_t channels = image[1].size();
  const int64_t pixels = image[2].size() * image[3].size();
  if (form.outer == batch * channels && form.length == pixels) {
    form = {.kind = form.kind, .outer = batch, .length = pixels, .inner = channels};
  } else if (form.length == channels && form.inner == pixels) {
    form = {.kind = form.kind, .outer = batch * pixels, .length = channels};
  }
}

// Forms follow the order of the file's axes, and the converted model has another.
void PutChannelsLast(const NodeView& node, const Storage& storage, Form& form) {
  if (auto* reduction = std::get_if<form::Reduction>(&form)) {
    if (HasChannelsFirst(node.shape(0), storage)) PutChannelsLast(node.shape(0), *reduction);
  } else if (auto* movement = std::get_if<form::Movement>(&form)) {
    const Shape& result = node.output().shape;
    if (OnlyMovesChannels(node, storage)) {
      movement->run = movement->elements;
    } else if (HasChannelsFirst(result, storage) && !node.op().Has(trait::kRearranges)) {
      movement->run = result[1].size();
    }
  }
}

}  // namespace

bool OnlyMovesChannels(const NodeView& node, const Storage& storage) {
  if (&node.op() != &ops::kTranspose || !HasChannelsFirst(node.shape(0), storage)) return false;
  const Ints order = ops::PermutationOf(node);
  return order == Ints{0, 2, 3, 1} || order == Ints{0, 3, 1, 2};
}

void AdaptToDelegate(const Graph& graph, std::span<const NodeId> components, const Storage& storage,
                     const Target& target, Kernel& kernel) {
  // The delegate's profiler times each kernel by repeating it.
  kernel.alone = target.options.kernel_time_only;
  // A phone's activations are small, and were all written a moment ago.
  kernel.fresh_bytes = kernel.read_bytes - kernel.weight_bytes;
  kernel.tuned = target.options.sustained_speed && target.device.vendor != Vendor::kApple;
  const Node& head = graph[components.front()];
  if (head.Is(ops::kWinogradInput)) kernel.winograd = Kernel::Winograd::kInput;
  if (head.Is(ops::kWinogradOutput)) kernel.winograd = Kernel::Winograd::kOutput;
  PutChannelsLast(NodeView(graph, head), storage, kernel.components.front().form);
}

}  // namespace graphcost
