// TF-TRT: the nodes that TensorRT can run are gathered into segments, and each becomes an engine,
// which TensorRT then optimizes by itself. Everything else stays with the framework.

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "costmodel/ops/builder.h"
#include "costmodel/ops/cast.h"
#include "costmodel/ops/reshaping.h"
#include "costmodel/stages/stage.h"
#include "costmodel/stages/tensorrt_converters.h"
#include "costmodel/stages/tensorrt_segments.h"
#include "devices/profile.h"

namespace graphcost::stages {
namespace {

using tensorrt::Segment;

// As TF-TRT counts: identities do not, and constants do, unless a node outside reads them too.
int64_t SizeOf(const Graph& graph, const tensorrt::Converter& converter, const Segment& segment) {
  absl::flat_hash_map<TensorId, int32_t> constant_reads;
  int64_t size = 0;
  for (const NodeId id : segment) {
    size += !graph[id].Is(ops::kIdentity);
    for (const TensorId input : graph[id].inputs) {
      if (input && converter.IsConstant(input) && !graph[input].name.empty())
        size += ++constant_reads[input] == graph[input].reads;
    }
  }
  return size;
}

int64_t BatchOf(const Graph& graph, const tensorrt::Converter& converter, const Node& node) {
  const auto found = std::ranges::find_if(
      node.inputs, [&](TensorId input) { return input && !converter.IsConstant(input); });
  return found != node.inputs.end() && graph[*found].shape.rank() > 0
             ? graph[*found].shape[0].size()
             : 0;
}

void PinToF32(Graph& graph, NodeId id) {
  const Node node = graph[id];
  const auto cast_to = [&](DType dtype) {
    return graph.MakeAttributes(ops::CastAttributes{dtype});
  };
  absl::InlinedVector<TensorId, 2> inputs(node.inputs.begin(), node.inputs.end());
  if (std::ranges::none_of(inputs,
                           [&](TensorId input) { return graph[input].dtype == DType::kF16; }))
    return;
  for (TensorId& input : inputs)
    input = Emit(graph, id, ops::kCast, {input}, node.origin, cast_to(DType::kF32));
  const TensorId wide = Emit(graph, id, *node.op, inputs, node.origin, node.attributes);
  graph.InsertBefore(id, {.op = &ops::kCast,
                          .attributes = cast_to(graph[node.output()].dtype),
                          .inputs = {wide},
                          .outputs = node.outputs,
                          .after = node.after,
                          .origin = node.origin});
  graph.Remove(id);
}

void BuildEngine(Rewriter& rewriter, const Segment& segment, const IdMap<NodeId, bool>& pinned,
                 int32_t number) {
  Graph& graph = rewriter.graph();
  Rewriter engine = rewriter.Within(number, graph[segment.front()].previous);
  for (const NodeId id : segment) {
    graph.EditOrigin(id).segment = number;
    if (pinned[id]) PinToF32(graph, id);
  }
  for (const Stage* stage :
       {&kFoldConstants, &kRemoveNoOps, &kCancelTransposes, &kFoldPadding, &kFoldBatchNorm,
        &kFuseAttention, &kFuseConvBiasActivation, &kFuseProductEpilogue, &kFuseElementwise}) {
    RunStage(*stage, engine);
  }
}

struct Candidate {
  const Segment* segment;
  int64_t size;
  Reason objection;
};

// In execution order, each with the limit that it misses, if any.
std::vector<Candidate> Rank(const Rewriter& rewriter, const tensorrt::Converter& converter,
                            const std::vector<Segment>& segments) {
  const RuntimeOptions& options = rewriter.target().options;
  std::vector<Candidate> candidates;
  candidates.reserve(segments.size());
  for (const Segment& segment : segments)
    candidates.push_back({&segment, SizeOf(rewriter.graph(), converter, segment)});
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::size);
  for (int64_t rank = 0; Candidate & candidate : candidates) {
    if (++rank > options.max_segments)
      candidate.objection = {
          "it is number {} by size, and only the {} largest segments become engines", rank,
          options.max_segments};
    if (candidate.size < options.min_segment_nodes)
      candidate.objection = {"the segment counts {} nodes, and an engine needs {}", candidate.size,
                             options.min_segment_nodes};
  }
  std::ranges::sort(candidates, {}, &Candidate::segment);
  return candidates;
}

void Run(Rewriter& rewriter) {
  Graph& graph = rewriter.graph();
  bool converted = false;
  rewriter.ForEachNode([&](NodeId id) { converted |= graph[id].origin.segment >= 0; });
  if (converted) return;

  const tensorrt::Converter converter(graph, rewriter.target());
  IdMap<NodeId, bool> accepted(graph.node_ids(), false);
  IdMap<NodeId, bool> pinned(graph.node_ids(), false);
  IdMap<NodeId, int64_t> batch_of(graph.node_ids(), 0);
  rewriter.ForEachNode([&](NodeId id) {
    if (rewriter.target().device.vendor != Vendor::kNvidia)
      return rewriter.Decline({id}, "TensorRT needs an NVIDIA GPU");
    const tensorrt::Layer layer = converter.Convert(id);
    if (layer.refusal) return rewriter.Decline({id}, layer.refusal);
    accepted[id] = !converter.IsConstant(graph[id].output());
    pinned[id] = layer.pinned_to_f32;
    if (rewriter.target().options.implicit_batch)
      batch_of[id] = BatchOf(graph, converter, graph[id]);
  });

  const std::vector<Segment> segments = tensorrt::FindSegments(rewriter, accepted, batch_of);
  const std::vector<Candidate> candidates = Rank(rewriter, converter, segments);
  std::vector<const Segment*> proposed;
  for (const Candidate& candidate : candidates) {
    if (!candidate.objection || rewriter.may_overrule()) proposed.push_back(candidate.segment);
  }
  if (!proposed.empty()) tensorrt::MakeContiguous(graph, proposed);
  int32_t engines = 0;
  for (const Candidate& candidate : candidates) {
    const auto build = [&] { BuildEngine(rewriter, *candidate.segment, pinned, engines); };
    engines += rewriter.Propose(*candidate.segment, {"engine {}", engines + 1}, build,
                                candidate.objection);
  }
}

}  // namespace

constinit const Stage kTensorRtConvert{
    .name = "tensorrt-convert",
    .summary = "runs the parts of the graph that TensorRT supports as engines",
    .advice =
        "convert the model with TF-TRT (tf.experimental.tensorrt.Converter), or with "
        "Torch-TensorRT",
    .run = Run,
    .applies = [](const Target& target) {
      return target.costs.id == "tensorflow" || target.costs.id == "tf-trt";
    }};

}  // namespace graphcost::stages
