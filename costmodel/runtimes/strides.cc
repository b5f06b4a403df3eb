#include "costmodel/runtimes/strides.h"

#include <numeric>

namespace graphcost {

Ints MemoryOrder(const Shape& shape, const Ints& strides) {
  Ints order(shape.rank());
  std::iota(order.begin(), order.end(), 0);
  const auto ordered = [&](int64_t axis) { return shape[axis] != 1 && strides[axis] != 0; };
  // A selection sort, so that the axes which have no order keep their places.
  for (size_t i = 0; i < order.size(); ++i) {
    for (size_t j = i + 1; j < order.size() && ordered(order[i]); ++j) {
      if (ordered(order[j]) && strides[order[j]] > strides[order[i]]) std::swap(order[i], order[j]);
    }
  }
  return order;
}

Ints StridesInOrder(const Shape& shape, const Ints& order) {
  Ints strides(shape.rank());
  int64_t stride = 1;
  for (size_t i = order.size(); i-- > 0;) {
    strides[order[i]] = stride;
    stride *= shape[order[i]].size();
  }
  return strides;
}

bool SameLayout(const Shape& shape, const Ints& a, const Ints& b) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != 1 && a[axis] != b[axis]) return false;
  }
  return true;
}

bool Mergeable(const Shape& shape, const Ints& strides, int first, int last) {
  int inner = -1;
  for (int axis = last; axis-- > first;) {
    if (shape[axis] == 1) continue;
    if (inner >= 0 && strides[axis] != strides[inner] * shape[inner].size()) return false;
    inner = axis;
  }
  return true;
}

int64_t DistinctElements(const Shape& shape, const Ints& strides) {
  int64_t elements = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (strides[axis] != 0 || shape[axis] == 0) elements *= shape[axis].size();
  }
  return elements;
}

int64_t ContiguousRun(const Shape& shape, const Ints& strides) {
  int64_t run = 1;
  for (int axis = shape.rank() - 1; axis >= 0 && (shape[axis] == 1 || strides[axis] == run); --axis)
    run *= shape[axis].size();
  return run;
}

}  // namespace graphcost
