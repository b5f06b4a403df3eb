#pragma once

#include <map>
#include <string>
#include <vector>

#include "costmodel/calibration/study.h"

namespace graphcost {

// Each row's cost under constants that were fitted without it.
struct Trial {
  std::vector<int> folds;  // By row. Rows of one fold were left out together.
  std::vector<Cost> costs;
};

// Rows with equal keys share a fold. Keys are dealt to `count` folds in their sorted order, so that
// neighbours are apart.
std::vector<int> DealFolds(const std::vector<std::string>& keys, int count);

// With the catalog's constants, and all rows in one fold.
Trial PriceUnfitted(const Study& study);
// Fits once for each fold.
Trial CrossValidate(const Study& study, std::vector<int> folds, std::string_view what,
                    const FitOptions& options);

// The spreads that residuals show, by the id of the profile that would hold them.
using Spreads = std::map<std::string, std::vector<Spread>>;

// For each GPU that has rows. A few rows say little, so they lean on what else is known.
Spreads DeviceSpreads(const Study& study, const Trial& trial, Study::RowFilter chosen);
// For each runtime, from a trial that left out whole GPUs. None is narrower than `by_shape` shows.
Spreads RuntimeSpreads(const Study& study, const Trial& by_gpu, const Trial& by_shape,
                       Study::RowFilter chosen);

// A trial's predictions. `prepare` gives a platform the spreads that are known without a fold.
std::vector<Prediction> PredictionsOf(
    const Study& study, const Trial& trial,
    absl::FunctionRef<void(Study::RowFilter known, std::vector<Platform>&)> prepare);

}  // namespace graphcost
