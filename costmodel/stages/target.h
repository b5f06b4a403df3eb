#pragma once

#include <string>
#include <vector>

#include "costmodel/transforms/precision.h"
#include "costmodel/transforms/training/options.h"

namespace graphcost {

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
