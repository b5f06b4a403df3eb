#pragma once

#include <cstdint>
#include <vector>

#include "costmodel/importers/torch/program.h"

namespace graphcost::torch {

// What is known of a tensor's elements from the way that it is built.
enum class Pattern : uint8_t {
  kOther,
  kUniform,    // As a mask, it hides nothing.
  kPositions,  // Counts up from zero or more.
  kTriangle,   // As a mask, it hides at least the future.
};

// Each variable's pattern, by its index. Libraries that pass `is_causal` when they run build a
// dense mask while they are traced, because that choice depends on data.
std::vector<Pattern> FindPatterns(const Program& program);

}  // namespace graphcost::torch
