#pragma once

#include <memory>

#include "absl/status/status.h"
#include "base/cancellation.h"
#include "costmodel/engine/model.h"
#include "devices/catalog.h"
#include "graphcost/v1/estimate.pb.h"
#include "graphcost/v1/optimize.pb.h"

namespace graphcost {

// Turns requests into replies. It keeps no state between them, so any number of threads may share
// one. The caller resolves a request's `graph` to a model, and owns the reply, which may be on an
// arena and must start empty.
class Engine {
 public:
  explicit Engine(std::shared_ptr<const Catalog> catalog = std::make_shared<Catalog>())
      : catalog_(std::move(catalog)) {}

  const Catalog& catalog() const { return *catalog_; }

  absl::Status EstimateGraph(const Model& model, const v1::EstimateGraphRequest& request,
                             v1::Estimate& reply, const Cancellation& cancellation = {}) const;
  absl::Status EstimateOp(const v1::EstimateOpRequest& request, v1::Estimate& reply) const;
  // A row that cannot be priced carries its error. The call fails only if none can be.
  absl::Status Compare(const Model& model, const v1::CompareRequest& request, v1::Comparison& reply,
                       const Cancellation& cancellation = {}) const;

  absl::Status Optimize(const Model& model, const v1::OptimizeRequest& request,
                        v1::Optimization& reply, const Cancellation& cancellation = {}) const;
  absl::Status Check(const Model& model, const v1::CheckRequest& request, v1::Support& reply,
                     const Cancellation& cancellation = {}) const;

 private:
  std::shared_ptr<const Catalog> catalog_;
};

}  // namespace graphcost
