#pragma once

#include <cstdint>
#include <string_view>

#include "costmodel/importers/common/call.h"
#include "costmodel/importers/tflite/table.h"

namespace graphcost::tflite {

struct Operator {
  std::string_view name;
  // The TensorFlow op that has the same operands and meaning, if there is one.
  std::string_view equivalent;
  // Its options in the order of their ids, under the names that its rule reads. Each is
  // "name:kind": a `b`yte, an `i`nt, a `d`ilation (an int that is 1 by default), a `f`loat or a
  // `l`ist of ints.
  // "_" skips one.
  std::string_view options;
};

inline constexpr int32_t kCustomCode = 32;

// An entry without a name for a code that is not known.
Operator BuiltinOperator(int32_t code);
Operator CustomOperator(std::string_view name);

AttributeList ReadOptions(const Operator& type, const Table& options);
// The options of MediaPipe's ops are a C struct of ints.
AttributeList ReadCustomOptions(const Operator& type, std::string_view bytes);

}  // namespace graphcost::tflite
