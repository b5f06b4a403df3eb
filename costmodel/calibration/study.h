#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "costmodel/calibration/evaluation.h"
#include "costmodel/calibration/parameters.h"

namespace graphcost {

struct FitOptions {
  // Which constants may move, as patterns such as "attention.*". Empty means all.
  std::vector<std::string> only;
  int most_steps = 30;
  ScoreOptions scores;
  std::function<void(std::string_view)> progress = [](std::string_view) {};
};

// Rows that were lowered once, and the constants that they determine. It can be fitted many times,
// to any part of the rows.
class Study {
 public:
  using LineageOf = absl::FunctionRef<Lineage(const Platform&)>;
  using RowFilter = absl::FunctionRef<bool(size_t row)>;

  Study(const Catalog& catalog, const Workloads& workloads, LineageOf lineage_of,
        const FitOptions& options);

  std::span<const Measurement> rows() const { return rows_; }
  // Empty for a row that can be priced. The functions below take only such rows.
  const std::string& ErrorOf(size_t row) const { return cases_[row].error; }
  size_t PlatformOf(size_t row) const { return cases_[row].platform; }
  // As the catalog has them.
  const std::vector<Platform>& platforms() const { return platforms_; }
  const Parameters& parameters() const { return *parameters_; }

  // The variables that best explain the chosen rows.
  std::vector<double> Fit(RowFilter chosen) const;
  std::vector<Platform> PlatformsAt(const std::vector<double>& x) const;
  Cost Price(size_t row, std::span<const Platform> platforms) const;

 private:
  // A knob that a row's time depends on, and the steps whose own time does.
  struct Effect {
    size_t knob;
    double slope;
    std::vector<uint32_t> steps;
  };

  struct Case {
    std::string error;
    size_t platform = 0;
    std::optional<Recording> recording;
    std::vector<Effect> effects;
  };

  // A platform with one knob moved.
  struct Variant {
    Platform platform;
    double step;
  };

  void Record(const Catalog& catalog, const Workloads& workloads);
  static std::vector<Variant> VariantsOf(const Platform& platform, double distance);
  static void FindEffects(Case& row, const Platform& platform, std::span<const Variant> variants,
                          std::span<const size_t> knobs);
  std::vector<Term> Terms(std::span<const size_t> rows, const std::vector<double>& x,
                          bool with_slopes) const;
  Term TermOf(size_t row, const Platform& platform, std::span<const Variant> variants) const;

  std::span<const Measurement> rows_;
  int most_steps_;
  std::vector<Case> cases_;
  std::vector<Platform> platforms_;
  std::optional<Parameters> parameters_;
};

}  // namespace graphcost
