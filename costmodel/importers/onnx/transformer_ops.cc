#include "costmodel/importers/onnx/transformer_ops.h"

#include "base/error.h"
#include "costmodel/importers/onnx/packed_weights.h"

namespace graphcost::onnx {
namespace {

using Tensors = std::vector<TensorId>;

void ReadHeads(Call& call) {
  call.Default("q_num_heads", call.Number("num_heads"));
  call.Default("kv_num_heads", call.Number("num_heads"));
}

TensorId Reshaped(Call& call, TensorId x, std::initializer_list<int64_t> shape) {
  return call.Emit("reshape", {x}, {ListAttribute("shape", shape)});
}

Tensors Parts(Call& call, std::string_view op, TensorId x, int64_t axis, size_t count,
              AttributeList attributes = {}) {
  Tensors parts = call.Temporaries(count);
  attributes.push_back(IntAttribute("axis", axis));
  call.Emit(op, {x}, std::move(attributes), parts);
  return parts;
}

// From [batch, position, heads, width] to [batch, position, heads x width].
Tensors MergeHeads(Call& call, Tensors parts) {
  for (TensorId& part : parts) part = Reshaped(call, part, {0, 0, -1});
  return parts;
}

// Of the queries and keys.
void Rotate(Call& call, Tensors& qkv, TensorId cos, TensorId sin) {
  if (call.Int("do_rotary", 0) == 0 || !cos) return;
  for (const size_t index : {0, 1}) {
    qkv[index] = call.Emit("rotary_embedding", {qkv[index], cos, sin});
  }
}

std::string_view ActivationOfExperts(const Call& call) {
  const std::string name = call.Text("activation_type");
  for (const std::string_view known : {"gelu", "silu", "swiglu", "geglu", "identity"}) {
    if (name == known) return known;
  }
  Require(name.empty() || name.starts_with("relu"), "the activation '{}' is not known", name);
  return "relu";
}

}  // namespace

void WriteProjectedAttention(Call& call) {
  enum Slot : size_t { kX, kWeights, kBias, kMask, kPast, kScoreBias, kQuantization };
  ReadHeads(call);
  Tensors operands{call.in(kX), call.in(kWeights), call.in(kBias), {}};
  operands.insert(operands.end(), call.draft.inputs.begin() + kQuantization,
                  call.draft.inputs.end());
  const TensorId projected = call.Emit("matmul", operands, call.draft.attributes);
  AttributeList widths;
  if (const auto* given = call.Find("qkv_hidden_sizes")) widths.push_back({"split", *given});
  const Tensors qkv = Parts(call, "split", projected, -1, 3, widths);
  const Tensors past = call.in(kPast) ? Parts(call, "unstack", call.in(kPast), 0, 2) : Tensors(2);
  const Tensors present = call.out(1) ? call.Temporaries(2) : Tensors(2);
  call.EmitOwn({qkv[0], qkv[1], qkv[2], call.in(kScoreBias), past[0], past[1], call.in(kMask)},
               {call.out(), present[0], present[1]});
  if (call.out(1)) call.Emit("stack", present, {}, {call.out(1)});
}

void WriteMultiHeadAttention(Call& call) {
  enum Slot : size_t { kQuery, kKey, kValue, kBias, kMask, kScoreBias, kPastKey, kPastValue };
  ReadHeads(call);
  Tensors qkv{call.in(kQuery), call.in(kKey), call.in(kValue)};
  if (!qkv[kValue]) {
    // The last one given is [batch, position, heads, parts, width], and holds the rest too.
    const size_t packed = qkv[kKey] ? kKey : kQuery;
    const Tensors parts = MergeHeads(call, Parts(call, "unstack", qkv[packed], 3, 3 - packed));
    std::ranges::copy(parts, qkv.begin() + packed);
  }
  call.EmitOwn({qkv[0], qkv[1], qkv[2], call.in(kScoreBias), call.in(kPastKey), call.in(kPastValue),
                call.in(kMask), call.in(kBias)},
               call.draft.outputs);
}

void WriteGroupedAttention(Call& call) {
  enum Slot : size_t { kQuery, kKey, kValue, kPastKey, kPastValue, kLengths, kCos = 7, kSin };
  enum : size_t { kScoreBias = 10, kSinks, kQueryNorm = 14, kKeyNorm };
  ReadHeads(call);
  Tensors qkv{call.in(kQuery), call.in(kKey), call.in(kValue)};
  if (!qkv[kKey]) {
    const Dim heads = call.Int("q_num_heads");
    const Dim kv_heads = call.Int("kv_num_heads");
    const TensorId all = Reshaped(call, qkv[kQuery], {0, 0, heads + 2 * kv_heads, -1});
    qkv = MergeHeads(call, Parts(call, "split", all, 2, 3,
                                 {ListAttribute("split", {heads, kv_heads, kv_heads})}));
  }
  Rotate(call, qkv, call.in(kCos), call.in(kSin));
  call.EmitOwn({qkv[0], qkv[1], qkv[2], call.in(kScoreBias), call.in(kPastKey), call.in(kPastValue),
                call.in(kLengths), call.in(kSinks), call.in(kQueryNorm), call.in(kKeyNorm)},
               call.draft.outputs);
}

void WriteEmbeddings(Call& call) {
  enum Slot : size_t { kIds, kSegments, kWordTable, kPositionTable, kSegmentTable, kScale, kBias };
  enum : size_t { kMask = 7, kPositions, kTableScales };
  if (call.out(1)) {
    call.Emit("reduce_sum", {call.in(call.in(kMask) ? size_t{kMask} : kIds)},
              {ListAttribute("axes", {1}), IntAttribute("keepdims", 0)}, {call.out(1)});
    call.StartKernel();
  }
  const auto lookup = [&](size_t table, size_t indices) {
    if (!call.in(table)) return TensorId();
    // Positions that are only counted have the shape of the ids, which is all that matters here.
    const TensorId rows =
        call.Emit("gather", {call.in(table), call.in(call.in(indices) ? indices : kIds)});
    const TensorId scale = call.in(kTableScales + table - kWordTable);
    return scale ? call.Emit("dequantize", {rows, scale}) : rows;
  };
  const TensorId sum = call.Sum({lookup(kWordTable, kIds), lookup(kPositionTable, kPositions),
                                 lookup(kSegmentTable, kSegments)},
                                call.out(2));
  call.EmitOwn({sum, call.in(kScale), call.in(kBias)}, {call.out()});
  call.Fuse();
}

void WriteExperts(Call& call) {
  enum Slot : size_t { kX, kScores, kFirst, kSecond = 5, kThird = 8 };
  const TensorId rows = call.Emit("flatten", {call.in(kX)}, {IntAttribute("axis", -1)});
  const Tensors chosen = call.Temporaries(2);
  call.Emit("top_k", {call.Emit("softmax", {call.in(kScores)})},
            {IntAttribute("k", call.Int("k", 1))}, chosen);

  const auto layer = [&](TensorId x, size_t slot) {
    TensorId weights = call.in(slot);
    if (call.in(slot + 2)) weights = Unpacked(call, weights, call.Int("expert_weight_bits", 8));
    // Older files state the last two axes in the other order, for the same bytes.
    const TensorId width = call.Emit("shape", {x}, {IntAttribute("start", -1)});
    const TensorId shape = call.Emit("concat", {call.graph().AddInts({0, -1}), width});
    return call.EmitOwn({x, call.Emit("reshape", {weights, shape}), chosen[1], call.in(slot + 1),
                         call.in(slot + 2)});
  };
  const std::string_view activation = ActivationOfExperts(call);
  const bool gated = activation.ends_with("glu");
  Tensors inner{layer(rows, kFirst)};
  if (gated && call.in(kThird)) inner.push_back(layer(rows, kThird));
  if (gated && !call.in(kThird)) inner = Parts(call, "split", inner[0], -1, 2);
  TensorId hidden = call.Emit(activation, inner);
  if (!gated && call.in(kThird)) hidden = call.Emit("mul", {hidden, layer(rows, kThird)});
  const TensorId results = layer(hidden, kSecond);

  const TensorId shares = call.Emit("unsqueeze", {chosen[0]}, {ListAttribute("axes", {-1})});
  const TensorId mixed =
      call.Emit("reduce_sum", {call.Emit("mul", {results, shares})}, {ListAttribute("axes", {1})});
  call.Emit("reshape", {mixed, call.Emit("shape", {call.in(kX)})}, {}, {call.out()});
}

}  // namespace graphcost::onnx
