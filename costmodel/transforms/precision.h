#pragma once

#include <optional>
#include <string_view>

#include "costmodel/graph/graph.h"

namespace graphcost {

// What a query asks floats to be run in.
struct Precision {
  // Refuses a name that is not f32, tf32, f16, bf16, f64, f8 or i8.
  static Precision Parse(std::string_view name);

  std::string_view name() const { return tf32 ? "tf32" : dtype ? NameOf(*dtype) : ""; }
  // The type of floats that are not quantised.
  DType float_type() const;

  std::optional<DType> dtype;  // Nothing keeps the file's own types.
  bool tf32 = false;           // f32 is stored, and products round it.
};

// The float type that holds most of a bound graph's weights, or else of its inputs.
DType MainFloatType(const Graph& graph);

// Retypes a bound graph's floats as converting the model would. A float that the file keeps wider
// than its main type, as it may for a softmax, stays so. With f8 or i8, convolutions and products
// read operands of that type, which their producers are taken to write.
void ApplyPrecision(Graph& graph, const Precision& precision);

// LiteRT's delegate has no integer kernels. It runs a quantised graph in `dtype`, and rounds each
// layer's result as the integers would have.
void RunQuantizedInFloat(Graph& graph, DType dtype);

}  // namespace graphcost
