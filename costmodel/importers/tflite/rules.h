#pragma once

#include "costmodel/importers/common/call.h"
#include "costmodel/importers/tflite/operators.h"

namespace graphcost::tflite {

// Appends an operator, fused with its built-in activation. Its tensors must have their
// declarations.
void WriteOperator(const Operator& type, Call& call);

}  // namespace graphcost::tflite
