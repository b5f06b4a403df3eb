#include "costmodel/analysis/buckets.h"

#include <algorithm>
#include <utility>

#include "costmodel/ops/op.h"

namespace graphcost {
namespace {

constexpr int32_t kNone = -1;

struct Gradient {
  int32_t ready;
  TensorId tensor;
};

// What the backward pass writes and hands on: to the update, or else to the caller. With
// micro-batches that is a stored sum, which it adds to in place.
std::vector<Gradient> FindGradients(const Graph& graph, const Positions& positions) {
  IdMap<TensorId, int32_t> written(graph.tensor_ids(), kNone);
  std::vector<Gradient> gradients;
  const auto take = [&](TensorId id) {
    if (id && written[id] != kNone) gradients.push_back({std::exchange(written[id], kNone), id});
  };
  for (const NodeId id : graph.nodes()) {
    const Node& node = graph[id];
    if (node.origin.phase == Phase::kUpdate) std::ranges::for_each(node.inputs, take);
    if (node.origin.phase != Phase::kBackward) continue;
    if (node.op->Has(trait::kSideEffect) && node.input(0)) written[node.input(0)] = positions[id];
    for (const TensorId output : node.outputs) {
      if (output) written[output] = positions[id];
    }
  }
  if (gradients.empty()) std::ranges::for_each(graph.outputs(), take);
  std::ranges::stable_sort(gradients, {}, &Gradient::ready);
  return gradients;
}

}  // namespace

Positions PositionsOf(const Graph& graph) {
  Positions positions(graph.node_ids(), 0);
  int32_t next = 0;
  for (const NodeId id : graph.nodes()) positions[id] = next++;
  return positions;
}

std::vector<Bucket> GradientBuckets(const Graph& graph, const Positions& positions,
                                    BucketSize first_size, BucketSize size) {
  std::vector<Bucket> buckets;
  double elements = 0;
  for (const auto& [ready, tensor] : FindGradients(graph, positions)) {
    if (buckets.empty() ||
        (buckets.size() == 1 ? first_size : size).ReachedBy(buckets.back().bytes, elements)) {
      buckets.push_back({.first = ready});
      elements = 0;
    }
    buckets.back().bytes += graph[tensor].bytes();
    buckets.back().last = ready;
    elements += static_cast<double>(graph[tensor].elements());
  }
  return buckets;
}

WeightBuckets GatherWeights(const Graph& graph, const Positions& positions, BucketSize size) {
  // The bucket of each parameter, and of each view or cast of one.
  IdMap<TensorId, int32_t> bucket_of(graph.tensor_ids(), kNone);
  std::vector<Bucket> forward, backward;
  double elements = 0;
  const auto assign = [&](TensorId parameter, int32_t position) {
    if (forward.empty() || size.ReachedBy(forward.back().bytes, elements)) {
      forward.push_back({.first = position});
      backward.push_back({.first = kNone});
      elements = 0;
    }
    backward.back().bytes = forward.back().bytes += graph[parameter].bytes();
    elements += static_cast<double>(graph[parameter].elements());
    bucket_of[parameter] = static_cast<int32_t>(forward.size()) - 1;
  };
  for (const NodeId id : graph.nodes()) {
    const Node& node = graph[id];
    if (node.origin.phase == Phase::kUpdate) continue;
    for (const TensorId input : node.inputs) {
      if (!input) continue;
      if (bucket_of[input] == kNone && graph[input].role == Role::kParameter)
        assign(input, positions[id]);
      if (bucket_of[input] == kNone) continue;
      Bucket& bucket =
          (node.origin.phase == Phase::kForward ? forward : backward)[bucket_of[input]];
      if (bucket.first == kNone) bucket.first = positions[id];
      bucket.last = positions[id];
    }
    if (node.op->Has(trait::kRearranges | trait::kConverts) && node.output())
      bucket_of[node.output()] = bucket_of[node.input(0)];
  }

  WeightBuckets weights;
  for (const Bucket& bucket : forward) weights.bytes += bucket.bytes;
  // The backward pass starts where the forward pass ended, so the last bucket stays.
  if (!forward.empty()) {
    forward.back().last = std::max(forward.back().last, backward.back().last);
    backward.pop_back();
  }
  std::erase_if(backward, [](const Bucket& bucket) { return bucket.first == kNone; });
  weights.gathers = std::move(forward);
  weights.gathers.insert(weights.gathers.end(), backward.begin(), backward.end());
  std::ranges::stable_sort(weights.gathers, {}, &Bucket::first);
  return weights;
}

}  // namespace graphcost
