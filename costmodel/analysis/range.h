#pragma once

#include <string_view>

#include "costmodel/analysis/cost.h"

namespace graphcost {

// The times that hold the measured one nine times in ten.
struct Range {
  double low_us = 0;
  double high_us = 0;
  std::string_view basis;  // What they rest on, in words.
};

// The kind of a run of a few kernels is that of the longest. Any other is a model.
WorkKind KindOf(const Cost& cost);

// From timings of this kind of work on this GPU, or else on others, or else from a prior.
Range RangeOf(const Cost& cost, const DeviceProfile& device, const RuntimeProfile& runtime);

}  // namespace graphcost
