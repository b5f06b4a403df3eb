#pragma once

#include <cstdint>
#include <string_view>

#include "costmodel/graph/tensor.h"

// The values of small constants, which shape arithmetic needs.

namespace graphcost {

// False for a tensor so large that it is a weight, and for types that have no scalars.
bool IsWorthReading(const Tensor& tensor);
// One element, from its bits.
Scalar Decode(uint64_t bits, DType dtype);
// A tensor's little-endian elements. Null, with `bytes` untouched, if they are not worth reading or
// not all there.
const Scalar* DecodeAll(std::string_view bytes, const Tensor& tensor, Arena& arena);

}  // namespace graphcost
