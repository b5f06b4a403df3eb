#pragma once

#include <span>
#include <string>
#include <vector>

#include "costmodel/calibration/workloads.h"

namespace graphcost {

namespace v1 {
class Evaluation;
}

struct Prediction {
  double time_us = 0;
  double low_us = 0;
  double high_us = 0;
  std::string error;  // Why there is none.
};

// Asks the engine about each row, as `estimate` and `op` do.
std::vector<Prediction> Predict(const Engine& engine, const Workloads& workloads);

struct ScoreOptions {
  // Each makes a summary, with a group for each combination of its keys' values.
  std::vector<std::vector<std::string>> groupings = {{"device"}, {"runtime"}, {"op"}};
  size_t worst = 5;
};

void WriteEvaluation(std::span<const Measurement> rows, std::span<const Prediction> predictions,
                     const ScoreOptions& options, v1::Evaluation& reply);

// Interpolates between the sorted values, of which there must be some.
double Quantile(std::span<const double> sorted, double share);

}  // namespace graphcost
