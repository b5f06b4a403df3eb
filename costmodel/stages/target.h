#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "costmodel/transforms/precision.h"
#include "costmodel/transforms/training/options.h"

namespace graphcost {

struct ParallelOptions {
  // Each divides all that those before it do.
  enum class Strategy : uint8_t { kDdp, kZero1, kZero2, kFsdp, kHsdp };
  static constexpr std::string_view kStrategyNames[] = {"ddp", "zero1", "zero2", "fsdp", "hsdp"};

  int64_t nodes() const { return gpus / gpus_per_node; }

  int64_t gpus = 1;
  int64_t gpus_per_node = 1;  // It divides `gpus`.
  Strategy strategy = Strategy::kDdp;
  std::optional<double> network_gb_s;
  std::optional<double> bucket_bytes;
};

struct GenerationOptions {
  int64_t prompt_tokens = 0;
  int64_t output_tokens = 0;
};

// v1::RuntimeOptions, which documents them.
struct RuntimeOptions {
  bool cuda_graphs = false;
  bool overlap = false;
  bool implicit_batch = false;
  bool explicit_precision = false;
  std::vector<std::string> deny_ops;
  int64_t min_segment_nodes = 3;
  int64_t max_segments = 20;
  bool sustained_speed = false;
  bool memory_first = false;
  bool mixed_precision = false;
  bool autocast = false;
  bool channels_last = false;
  bool upload = false;
  bool kernel_time_only = false;
  TrainingOptions training;
  ParallelOptions parallel;
  std::optional<GenerationOptions> generation;
  std::optional<DType> weights;
};

// Few stages read these, and profiles gain constants often.
struct DeviceProfile;   // devices/profile.h
struct RuntimeProfile;  // devices/profile.h
struct Runtime;         // runtimes/runtime.h

// What a prediction is for.
struct Target {
  const DeviceProfile& device;
  const Runtime& runtime;
  const RuntimeProfile& costs;
  Precision precision;
  RuntimeOptions options;
};

}  // namespace graphcost
