#pragma once

#include "costmodel/transforms/precision.h"
#include "devices/profile.h"

namespace graphcost {

// v1::RuntimeOptions, which documents them.
struct RuntimeOptions {
  bool cuda_graphs = false;
  bool overlap = false;
};

struct Runtime;  // runtimes/runtime.h

// What a prediction is for.
struct Target {
  const DeviceProfile& device;
  const Runtime& runtime;
  const RuntimeProfile& costs;
  Precision precision;
  RuntimeOptions options;
};

}  // namespace graphcost
