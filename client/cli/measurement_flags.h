#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/terminal/flags.h"
#include "costmodel/calibration/evaluation.h"

namespace graphcost::cli {

// The arguments of the commands that read timings: which rows, and how to sum them up.
class MeasurementFlags {
 public:
  // FILE, --models, --model, --devices, --where and --by.
  void AddFlags(Flags& flags);

  // The files' rows that pass every --where.
  std::vector<Measurement> Read() const;

  std::vector<std::filesystem::path> files;
  std::vector<std::filesystem::path> device_folders;
  WorkloadOptions workload_options;
  ScoreOptions score_options;

 private:
  struct Filter {
    std::string key;
    std::vector<std::string> patterns;
    bool excludes;
  };

  std::vector<Measurement> ReadFiles() const;

  std::vector<std::filesystem::path> profiled_models_;
  std::vector<Filter> filters_;
  bool grouped_ = false;
};

// On one line of a terminal, which each call overwrites. Elsewhere a line for each call.
void ShowProgress(std::string_view text);

}  // namespace graphcost::cli
