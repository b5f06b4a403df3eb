#pragma once

#include <span>

#include "costmodel/ops/op.h"

namespace graphcost::ops {

struct AttentionAttributes {
  // With these, operands of three axes are [batch, position, heads x width]. Without them, the
  // last two axes are position and width, and any third from last is the heads.
  int64_t q_num_heads = 0;
  int64_t kv_num_heads = 0;
  bool is_causal = false;

  void Describe(Fields& field) {
    field("q_num_heads", q_num_heads);
    field("kv_num_heads", kv_num_heads);
    field("is_causal", is_causal);
  }
};

// The sizes of a node whose first operands are attention's. It throws if they do not agree.
form::Attention AttentionOf(const NodeView& node);

// The work of attention of these sizes. It counts the whole score matrix, causal or not.
Work AttentionWork(const form::Attention& attention);

extern const Op& kAttention;

std::span<const Op> AttentionOps();

}  // namespace graphcost::ops
