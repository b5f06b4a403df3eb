#include "costmodel/ops/attention.h"

#include "costmodel/ops/common.h"

namespace graphcost::ops {
namespace {

enum Slot : size_t { kQuery, kKey, kValue, kMask, kPastKey, kPastValue };

struct Heads {
  Heads(const NodeView& node, size_t slot, int64_t packed_heads) {
    const Shape& shape = node.shape(slot, 2, kMaxRank);
    packed = shape.rank() == 3 && packed_heads > 0;
    positions = shape.back(1);
    if (packed) {
      Require(shape.back() % packed_heads == 0, "{} does not divide into {} heads", shape,
              packed_heads);
      count = packed_heads;
    } else if (shape.rank() > 2) {
      count = shape.back(2);
    }
    width = packed ? shape.back() / count : shape.back();
    batch = shape.Axes(0, packed ? 1 : std::max(shape.rank() - 3, 0));
  }

  bool packed;
  absl::Span<const Dim> batch;
  Dim count = 1;
  Dim positions;
  Dim width;
};

struct Geometry {
  explicit Geometry(const NodeView& node, const AttentionAttributes& attributes)
      : query(node, kQuery, attributes.q_num_heads),
        key(node, kKey, attributes.kv_num_heads),
        value(node, kValue, attributes.kv_num_heads),
        batch(Broadcast(query.batch, key.batch)),
        keys(key.positions + (node.has(kPastKey) ? node.shape(kPastKey, 4, 4)[2] : Dim(0))) {
    Require(query.width == key.width, "queries are {} wide but keys {}", query.width, key.width);
    Require(key.positions == value.positions && key.count == value.count,
            "the keys {} do not match the values {}", node.shape(kKey), node.shape(kValue));
    Require(query.count == key.count || (key.count > 0 && query.count % key.count == 0),
            "{} query heads do not divide among {} key heads", query.count, key.count);
  }

  // The shape [batch, heads, rows, columns].
  Dims Stacked(Dim heads, Dim rows, Dim columns) const {
    Dims dims = batch;
    dims.insert(dims.end(), {heads, rows, columns});
    return dims;
  }

  Heads query, key, value;
  Dims batch;
  Dim keys;  // With the cache.
};

void InferAttention(Inference& node) {
  const Geometry g(node, node.attributes<AttentionAttributes>());
  Require(node.has(kPastKey) == node.has(kPastValue),
          "it needs both past keys and past values, or neither");
  const Dim past = g.keys - g.key.positions;
  RequireElements(node, kPastKey, Product(g.Stacked(g.key.count, past, g.key.width)));
  RequireElements(node, kPastValue, Product(g.Stacked(g.key.count, past, g.value.width)));

  Dims result = g.Stacked(g.query.count, g.query.positions, g.value.width);
  if (g.query.packed) result = {g.batch[0], g.query.positions, g.query.count * g.value.width};
  if (node.shape(kQuery).rank() == 2) result = {g.query.positions, g.value.width};
  const Dims scores = g.Stacked(g.query.count, g.query.positions, g.keys);
  node.Set(0, node.dtype(kQuery), result);
  node.Set(1, node.dtype(kKey), g.Stacked(g.key.count, g.keys, g.key.width));
  node.Set(2, node.dtype(kValue), g.Stacked(g.key.count, g.keys, g.value.width));
  node.Set(3, node.dtype(kQuery), scores);
}

// The tables have a row for every position that the model allows, of which each token reads one.
int64_t TableRowsRead(const NodeView& node, size_t slot) {
  const Shape& x = node.shape(0);
  const Shape& operand = node.shape(slot);
  const bool is_table = (slot == 1 || slot == 2) && operand.rank() == 2 && x.rank() >= 3;
  return is_table ? Min(x[0] * x.back(1), operand[0]) * operand[1] : Dim(operand.elements());
}

constexpr Op kOps[] = {
    {.name = "attention",
     .signature = "query key value mask? past_key?:state past_value?:state key_lengths?:aux "
                  "weights?...",
     .results = 4,
     .traits = trait::kContracts,
     .defaults = Defaults<AttentionAttributes>,
     .infer = InferAttention,
     .work = [](const NodeView& node) { return AttentionWork(AttentionOf(node)); }},
    {.name = "rotary_embedding",
     .signature = "x cos:aux sin:aux positions?:aux",
     .infer = InferLikeInput,
     .work = ElementwiseWork,
     .reads_at_most = TableRowsRead,
     .scalar = {3}},
};

}  // namespace

form::Attention AttentionOf(const NodeView& node) {
  const auto& attributes = node.attributes<AttentionAttributes>();
  const Geometry g(node, attributes);
  return {.batch = Product(g.batch),
          .heads = g.query.count,
          .kv_heads = g.key.count,
          .queries = g.query.positions,
          .keys = g.keys,
          .key_width = g.key.width,
          .value_width = g.value.width,
          .causal = attributes.is_causal,
          .masked = node.has(kMask)};
}

Work AttentionWork(const form::Attention& attention) {
  constexpr double kSoftmaxOps = 5;  // Scale, maximum, subtraction, exponential and sum.
  const double scores =
      static_cast<double>(attention.batch) * static_cast<double>(attention.heads) *
      static_cast<double>(attention.queries) * static_cast<double>(attention.keys);
  return {.form = attention,
          .macs = scores * static_cast<double>(attention.key_width + attention.value_width),
          .vector_ops = scores * (kSoftmaxOps + attention.masked),
          .special_ops = scores};
}

constinit const Op& kAttention = Named(kOps, "attention");

std::span<const Op> AttentionOps() { return kOps; }

}  // namespace graphcost::ops
