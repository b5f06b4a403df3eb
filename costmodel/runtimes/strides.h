#pragma once

#include "costmodel/graph/attributes.h"
#include "costmodel/graph/shape.h"

// Questions about a strided tensor. Axes of size 1 never matter to the answers.

namespace graphcost {

// The axes from the outermost in memory to the innermost.
Ints MemoryOrder(const Shape& shape, const Ints& strides);
// Of a tensor that is stored without gaps, with its axes in this order.
Ints StridesInOrder(const Shape& shape, const Ints& order);
bool SameLayout(const Shape& shape, const Ints& a, const Ints& b);
// Whether the axes from `first` up to `last` can be read as one.
bool Mergeable(const Shape& shape, const Ints& strides, int first, int last);
// The elements in memory, of which a broadcast shows more.
int64_t DistinctElements(const Shape& shape, const Ints& strides);
// The elements that are neighbours both in memory and in row-major order.
int64_t ContiguousRun(const Shape& shape, const Ints& strides);

}  // namespace graphcost
