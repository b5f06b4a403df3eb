#pragma once

#include "costmodel/importers/common/call.h"

// How ONNX Runtime's transformer ops are written. Their rules are in runtime_rules.cc.

namespace graphcost::onnx {

// Operands: x, weights, bias, mask, past, score bias, and any scales and zero points.
void WriteProjectedAttention(Call& call);
void WriteMultiHeadAttention(Call& call);
void WriteGroupedAttention(Call& call);
// Operands: ids, segments, three tables, scale, bias, mask, positions, and the tables' scales.
void WriteEmbeddings(Call& call);
// Operands: x, router scores, and the weights, bias and scales of each of three layers.
void WriteExperts(Call& call);

}  // namespace graphcost::onnx
