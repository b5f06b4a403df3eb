#include "costmodel/ops/fusion.h"

#include "costmodel/graph/edit.h"

namespace graphcost::ops {
namespace {

constexpr Op kOps[] = {
    {.name = "fusion",
     .signature = "operands?...",
     .results = kAnyNumber,
     .defaults = Defaults<FusionAttributes>},
};

}  // namespace

NodeId Fuse(Graph& graph, absl::Span<const NodeId> members, NodeId at, std::string_view kind,
            absl::Span<const TensorId> outputs) {
  const Attributes* attributes = kind.empty()
                                     ? &kFusion.defaults()
                                     : graph.MakeAttributes(FusionAttributes{std::string(kind)});
  return graph.Enclose(members, at,
                       {.op = &kFusion,
                        .attributes = attributes,
                        .outputs = outputs,
                        .origin = MergedOrigin(graph, members)});
}

constinit const Op& kFusion = Named(kOps, "fusion");

std::span<const Op> FusionOps() { return kOps; }

}  // namespace graphcost::ops
