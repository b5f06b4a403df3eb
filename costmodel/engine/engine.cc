#include "costmodel/engine/engine.h"

#include "base/status.h"
#include "costmodel/engine/estimate.h"
#include "costmodel/engine/largest_batch.h"

namespace graphcost {

absl::Status Engine::EstimateGraph(const Model& model, const v1::EstimateGraphRequest& request,
                                   v1::Estimate& reply, const Cancellation& cancellation) const {
  return Guarded([&] {
    const ResolvedTarget target(*catalog_, request.target(), &model.graph());
    const Bindings bindings = BindingsFrom(request.bindings());
    Prepared prepared = Prepare(model.graph(), bindings, *target, cancellation);
    RunDefaultStages(prepared.graph, *target, cancellation);
    WriteEstimate(prepared, *target, request.summary_only() ? Detail::kSummary : Detail::kKernels,
                  cancellation, reply);
    if (!request.find_largest_batch()) return;
    Require(prepared.batch() != nullptr && !model.graph().optimized,
            "the graph has no open dimension named batch, so there is none to search");
    reply.set_largest_batch(static_cast<double>(
        LargestBatch(model.graph(), bindings, prepared.batch()->name, *target, cancellation)));
  });
}

absl::Status Engine::EstimateOp(const v1::EstimateOpRequest& request, v1::Estimate& reply) const {
  return Guarded([&] {
    const ResolvedTarget target(*catalog_, request.target());
    const Graph graph = OpGraph(request, *target);
    Prepared prepared = Prepare(graph, {}, *target, {});
    RunDefaultStages(prepared.graph, *target, {});
    WriteEstimate(prepared, *target, Detail::kKernels, {}, reply);
    // An op's first axis is no batch.
    reply.mutable_total()->clear_batch();
    reply.mutable_total()->clear_samples_per_s();
  });
}

}  // namespace graphcost
