#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "costmodel/calibration/study.h"

namespace graphcost {

// Fits one GPU's constants, and those of its runtimes, to the rows that name it. Where
// cross-validation shows no gain, the constants stay. Returns a complete profile.
v1::Device Calibrate(const Catalog& catalog, const v1::DeviceChoice& device,
                     std::vector<Measurement> rows, WorkloadOptions workload_options,
                     const FitOptions& options, v1::Calibration& reply);

struct FittedFiles {
  std::map<std::filesystem::path, v1::Device> devices;
  std::map<std::filesystem::path, v1::RuntimeCosts> runtimes;
};

// Fits the architectures and runtimes of a folder that is laid out as devices/ is, and returns the
// files that changed. With `validate` it also fits without each part of the rows and of the GPUs,
// and renews the spreads from that.
FittedFiles FitFolder(const std::filesystem::path& folder, const Workloads& workloads,
                      bool validate, const FitOptions& options, v1::Calibration& reply);

}  // namespace graphcost
