#pragma once

#include "costmodel/ops/node_view.h"

namespace graphcost {

// The bytes of an operand that a kernel for this node reads, were the operand stored densely.
inline double BytesRead(const NodeView& node, size_t slot) {
  const Op& op = node.op();
  if (!node.has(slot) || !op.signature[slot].read_by_kernel()) return 0;
  const Tensor& operand = node.input(slot);
  if (op.reads_at_most != nullptr) {
    return static_cast<double>(std::min(operand.elements(), op.reads_at_most(node, slot))) *
           BytesOf(operand.dtype);
  }
  if (slot != 0 || !op.Has(trait::kSelects | trait::kUpdatesInPlace)) return operand.bytes();
  if (op.Has(trait::kUpdatesInPlace)) return 0;
  return static_cast<double>(std::min(operand.elements(), node.output().elements())) *
         BytesOf(operand.dtype);
}

inline double BytesWritten(const NodeView& node, size_t index) {
  if (!node.wants(index)) return 0;
  return index == 0 && node.op().Has(trait::kUpdatesInPlace) ? node.input(1).bytes()
                                                             : node.output(index).bytes();
}

inline double BytesMoved(const NodeView& node) {
  double bytes = 0;
  for (size_t slot = 0; slot < node.input_count(); ++slot) bytes += BytesRead(node, slot);
  for (size_t index = 0; index < node.output_count(); ++index) bytes += BytesWritten(node, index);
  return bytes;
}

}  // namespace graphcost
