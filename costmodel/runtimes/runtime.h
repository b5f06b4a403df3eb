#pragma once

#include <cstdint>
#include <string_view>

#include "costmodel/stages/target.h"

namespace graphcost {

// What a runtime does with a graph. What that costs is in its RuntimeProfile.
struct Runtime {
  enum class Storage : uint8_t {
    kDense,    // Row-major. Only a reshape is free.
    kStrided,  // A tensor may be any strided view of a buffer.
    kSliced,   // Images with their channels innermost, in slices of four.
  };

  std::string_view id;
  Storage storage = Storage::kDense;
  std::string_view default_dtype;  // Empty keeps the file's own types.
  // The classic model: operations over peak and bytes over bandwidth, shape operands included.
  bool roofline = false;
};

const Runtime& RuntimeOf(const RuntimeProfile& costs);

}  // namespace graphcost
