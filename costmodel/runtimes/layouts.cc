#include "costmodel/runtimes/layouts.h"

#include <algorithm>

#include "costmodel/ops/backward.h"
#include "costmodel/ops/common.h"
#include "costmodel/ops/product.h"
#include "costmodel/ops/slicing.h"
#include "costmodel/ops/window.h"
#include "costmodel/runtimes/delegate.h"
#include "costmodel/runtimes/strides.h"

namespace graphcost {
namespace {

// In sliced storage a reshape moves data, unless both sides are the same list of channels.
bool KeepsSlices(const Storage& storage, const Shape& from, const Shape& to) {
  const auto is_list = [&](const Shape& shape) {
    return shape.rank() > 1 && shape[0] * shape[storage.ChannelAxis(shape)] == shape.elements();
  };
  return is_list(from) && is_list(to) && from[0] == to[0];
}

class Chooser {
 public:
  Chooser(const Graph& graph, const Node& node, const Storage& storage, Kernel& kernel)
      : graph_(graph),
        node_(node),
        head_(node.members.empty() ? node : graph[node.members.front()]),
        storage_(storage),
        kernel_(kernel),
        result_(graph[node.output()].shape) {}

  LayoutChoice Choose() && {
    const Form& form = kernel_.components.front().form;
    const auto* reduction = std::get_if<form::Reduction>(&form);
    if (head_.Is(ops::kMatMul) && std::holds_alternative<form::Product>(form) &&
        head_.input(0) != head_.input(1)) {
      Product();
    } else if (std::holds_alternative<form::Attention>(form)) {
      Attention();
    } else if (const ops::WindowAttributes* window = ops::WindowOf(head_)) {
      Image(*window);
    } else if (std::holds_alternative<form::Elementwise>(form) || !node_.members.empty() ||
               (reduction != nullptr &&
                reduction->kind == form::Reduction::Kind::kBatchStatistics) ||
               head_.Is(ops::kMatMul)) {
      FollowOperands();
    } else if (reduction != nullptr && reduction->kind != form::Reduction::Kind::kReduce) {
      Copy(0);
    } else {
      Movement();
    }
    return std::move(choice_);
  }

 private:
  const Shape& shape(size_t slot) const { return graph_[node_.inputs[slot]].shape; }
  bool dense(size_t slot) const { return !node_.input(slot) || storage_.dense(node_.inputs[slot]); }
  Ints strides(size_t slot) const { return storage_.strides(node_.inputs[slot]); }
  void Copy(size_t slot) { choice_.copied_operands |= dense(slot) ? 0 : 1U << slot; }

  // A library takes matrices with either axis contiguous, one stride apart.
  void Product() {
    auto& product = std::get<form::Product>(kernel_.components.front().form);
    for (const size_t slot : {0, 1}) {
      const int rank = shape(slot).rank();
      if (dense(slot) || rank < 2) continue;
      const Ints steps = strides(slot);
      const bool rows_merge_with_batch = slot == 0 && product.batch == 1;
      const bool by_rows = steps[rank - 1] == 1 || shape(slot).back() == 1;
      const bool by_columns = steps[rank - 2] == 1 || shape(slot).back(1) == 1;
      if (!Mergeable(shape(slot), steps, 0, rank - (rows_merge_with_batch ? 1 : 2)) ||
          (!by_rows && !by_columns)) {
        Copy(slot);
      } else if (!by_rows) {
        (slot == 0 ? product.transpose_a : product.transpose_b) ^= true;
      }
    }
  }

  // Fused attention needs only each head's width to be contiguous, and writes heads inside
  // positions.
  void Attention() {
    for (size_t slot = 0; slot < 3 && node_.members.empty(); ++slot) {
      if (!dense(slot) && strides(slot).back() != 1) Copy(slot);
    }
    if (result_.rank() == 4) choice_.result_strides = StridesInOrder(result_, {0, 2, 1, 3});
  }

  // An image is row-major or has its channels innermost. The result is like it, or like the filter.
  void Image(const ops::WindowAttributes& window) {
    const int rank = shape(0).rank();
    if (window.layout != ops::ImageLayout::kNchw || result_.rank() != rank) return Copy(0);
    const bool by_filter = storage_.channels_last() && head_.op->Has(trait::kContracts);
    if (!by_filter && (dense(0) || strides(0)[1] != 1 || shape(0)[1] == 1)) return Copy(0);
    Ints channels_last{0};
    for (int axis = 2; axis < rank; ++axis) channels_last.push_back(axis);
    channels_last.push_back(1);
    // A kernel that is timed alone is given its input in the order that it wants.
    if (!kernel_.alone &&
        !SameLayout(shape(0), strides(0), StridesInOrder(shape(0), channels_last)))
      choice_.copied_operands |= 1;
    kernel_.channels_last = true;
    choice_.result_strides = StridesInOrder(result_, channels_last);
  }

  // The result has the order of the first operand of its size that is no broadcast.
  void FollowOperands() {
    Ints& result = choice_.result_strides;
    for (size_t slot = 0; slot < node_.inputs.size(); ++slot) {
      if (!node_.inputs[slot] || !(shape(slot) == result_)) continue;
      if (DistinctElements(result_, strides(slot)) < result_.elements()) {
        kernel_.strided = true;
        continue;
      }
      if (result.empty()) result = StridesInOrder(result_, MemoryOrder(result_, strides(slot)));
      kernel_.strided |= !SameLayout(result_, strides(slot), result);
    }
    kernel_.channels_last |= result.size() == 4 && result[1] == 1;
  }

  // Concatenations, pads and resizes keep an order that all their operands share.
  void Movement() {
    kernel_.strided = true;
    if (shape(0).rank() != result_.rank() || node_.op->Has(trait::kRearranges)) return;
    const Ints order = MemoryOrder(shape(0), strides(0));
    const size_t operands = node_.Is(ops::kConcat) ? node_.inputs.size() : 1;
    for (size_t slot = 0; slot < operands; ++slot) {
      if (shape(slot).rank() != result_.rank() ||
          !SameLayout(shape(slot), strides(slot), StridesInOrder(shape(slot), order)))
        return;
    }
    kernel_.strided = false;
    kernel_.channels_last = result_.rank() == 4 && order.back() == 1;
    choice_.result_strides = StridesInOrder(result_, order);
  }

  const Graph& graph_;
  const Node& node_;
  const Node& head_;  // Its first operands are the node's too.
  const Storage& storage_;
  Kernel& kernel_;
  const Shape& result_;
  LayoutChoice choice_;
};

}  // namespace

bool IsView(const Graph& graph, const Node& node, const Storage& storage, Ints& strides) {
  const Op& op = *node.op;
  if (op.passes_through == nullptr && op.view == nullptr) return node.Is(ops::kBundle);
  const NodeView view(graph, node);
  const TensorId source = node.inputs.front();
  if (op.passes_through != nullptr && op.passes_through(view)) {
    if (!storage.dense(source)) strides = storage.strides(source);
    return true;
  }
  if (op.Has(trait::kKeepsOrder) && storage.dense(source)) {
    return storage.kind() != Runtime::Storage::kSliced ||
           KeepsSlices(storage, view.shape(0), view.output().shape);
  }
  if (storage.kind() == Runtime::Storage::kSliced) return OnlyMovesChannels(view, storage);
  if (op.view == nullptr || storage.kind() != Runtime::Storage::kStrided) return false;
  strides = storage.strides(source);
  return op.view(view, strides);
}

LayoutChoice ChooseLayouts(const Graph& graph, const Node& node, const Storage& storage,
                           Kernel& kernel) {
  const auto strided = [&](TensorId input) { return input && !storage.dense(input); };
  if (storage.kind() != Runtime::Storage::kStrided) return {};
  const Form& form = kernel.components.front().form;
  const bool picks_its_own =
      std::holds_alternative<form::Attention>(form) ||
      (storage.channels_last() && std::holds_alternative<form::Convolution>(form));
  if (!picks_its_own && std::ranges::none_of(node.inputs, strided)) return {};
  return Chooser(graph, node, storage, kernel).Choose();
}

}  // namespace graphcost
