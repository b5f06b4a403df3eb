#pragma once

#include <string_view>

#include "costmodel/importers/torch/program.h"

namespace graphcost::torch {

class Invocation;

// Writes an operation as its type's rule says. Throws NotCovered if there is none.
void WriteByRule(Invocation& call);

// Whether `word` is one of `words`, which have spaces between.
bool IsAmong(std::string_view word, std::string_view words);

// The tensor of which `view` is a part, or else `view` itself.
const Variable& BaseOf(const Variable& view);

}  // namespace graphcost::torch
