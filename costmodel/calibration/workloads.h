#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "costmodel/calibration/measurements.h"
#include "costmodel/engine/engine.h"

namespace graphcost {

// What a row measured, as the engine is asked for it.
struct Workload {
  const Model* model = nullptr;  // Without one, the row is a single op.
  v1::EstimateGraphRequest graph;
  v1::EstimateOpRequest op;
  std::optional<size_t> kernel;  // The one of the model's that was timed, counted from 0.

  const v1::Target& target() const { return model != nullptr ? graph.target() : op.target(); }
};

struct WorkloadOptions {
  // Where a row's `path` starts. By default beside its file, or in the nearest folder "models".
  std::filesystem::path models;
  // Replaces the device of every row.
  std::optional<v1::DeviceChoice> device;
};

// Rows, with the models that they name loaded once. Any number of threads may share it.
class Workloads {
 public:
  Workloads(std::vector<Measurement> rows, WorkloadOptions options);

  std::span<const Measurement> rows() const { return rows_; }
  // Fails if the row is bad, or asks for something that is not modelled.
  Workload Of(const Measurement& row) const;

 private:
  std::filesystem::path PathOf(const Measurement& row) const;

  std::vector<Measurement> rows_;
  WorkloadOptions options_;
  std::map<std::filesystem::path, absl::StatusOr<Model>> models_;
};

}  // namespace graphcost
