#pragma once

#include <cstdint>

#include "base/error.h"
#include "costmodel/graph/dtype.h"

// The ids of the fields that are read, from TFLite's schema version 3. Those of operators' options
// are in operators.cc.

namespace graphcost::tflite {

// clang-format off
namespace model { enum { kOperatorCodes = 1, kSubgraphs = 2, kBuffers = 4 }; }
namespace code { enum { kSmallBuiltin = 0, kCustom = 1, kBuiltin = 3 }; }
namespace subgraph { enum { kTensors, kInputs, kOutputs, kOperators, kName }; }
namespace tensor { enum { kShape, kType, kBuffer, kName, kIsVariable = 5, kShapeSignature = 7 }; }
namespace operation { enum { kCode, kInputs, kOutputs, kOptions = 4, kCustomOptions, kOptions2 = 12 }; }
namespace buffer { enum { kData, kOffset, kSize }; }
// clang-format on

// Resources and variants are handles, which are priced as strings are.
inline DType DTypeOf(int64_t code) {
  using enum DType;
  constexpr DType kTypes[] = {kF32, kF16, kI32,  kU8,   kI64, kString, kBool,   kI16,
                              kC64, kI8,  kF64,  kC128, kU64, kString, kString, kU32,
                              kU16, kI4,  kBF16, kI2,   kU4,  kF8,     kF8E5M2};
  Require(code >= 0 && code < std::ssize(kTypes), "{} is not a known element type", code);
  return kTypes[code];
}

}  // namespace graphcost::tflite
