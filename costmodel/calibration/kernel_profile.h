#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "costmodel/calibration/measurements.h"

// The times of the GPU delegate's kernels, which LiteRT's benchmark_model prints when it is run
// with
// --use_gpu=true --enable_op_profiling=true.

namespace graphcost {

class Catalog;
namespace v1 {
class DeviceChoice;
}

// Whether it is that program's output at all.
bool IsKernelProfile(std::string_view text);

// A row for each kernel in `text`, which came from `file`. A kernel that cannot be paired with just
// one of those that `model` is predicted to run carries an error. Fails if most cannot.
std::vector<Measurement> ReadKernelProfile(const std::string& file, std::string_view text,
                                           const std::filesystem::path& model,
                                           const Catalog& catalog, const v1::DeviceChoice& device);

}  // namespace graphcost
