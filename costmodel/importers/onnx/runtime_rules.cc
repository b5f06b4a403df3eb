// The fused and quantised ops that ONNX Runtime's optimisers write.

#include "base/error.h"
#include "costmodel/importers/onnx/packed_weights.h"
#include "costmodel/importers/onnx/rules.h"
#include "costmodel/importers/onnx/transformer_ops.h"

namespace graphcost::onnx {
namespace {

// Emits the draft's op and then the standard activation that the node names, as one kernel.
void FinishActivated(Call& call, std::vector<TensorId> operands, TensorId addend = {}) {
  const std::string name = call.Text("activation");
  const Rule* activation = FindRule("", name, INT64_MAX, call);
  Require(activation != nullptr || name.empty(), "the activation '{}' is not known", name);
  const auto unless = [&](bool more) { return std::vector{more ? TensorId() : call.out()}; };
  TensorId result = call.EmitOwn(std::move(operands), unless(addend || activation != nullptr));
  if (addend) result = call.Emit("add", {result, addend}, {}, unless(activation != nullptr));
  if (activation != nullptr) call.Emit(activation->op, {result}, {}, {call.out()});
  call.Fuse();
}

void WriteFusedConv(Call& call) {
  FinishActivated(call, {call.in(0), call.in(1), call.in(2)}, call.in(3));
}

void WriteFusedGemm(Call& call) {
  // The first axis of an operand may hold its rows, and come before its batch axes.
  const auto operand = [&](size_t slot, std::string_view flag) {
    if (call.Int(flag, 0) == 0) return call.in(slot);
    const TensorId moved =
        call.Emit("move_axis", {call.in(slot)}, {IntAttribute("destination", -2)});
    call.StartKernel();
    return moved;
  };
  FinishActivated(call, {operand(0, "transBatchA"), operand(1, "transBatchB"), call.in(2)});
}

void WriteGemmGelu(Call& call) {
  call.Emit("gelu_tanh", {call.EmitOwn(call.draft.inputs)}, {}, {call.out()});
  call.Fuse();
}

void WriteBiased(Call& call) {
  call.EmitOwn({call.Sum({call.in(0), call.in(1)})}, {call.out()});
  call.Fuse();
}

void WriteBiasSplitGelu(Call& call) {
  const std::vector<TensorId> halves = call.Temporaries(2);
  call.Emit("split", {call.Sum({call.in(0), call.in(1)})}, {IntAttribute("axis", -1)}, halves);
  call.EmitOwn({halves[1], halves[0]}, {call.out()});
  call.Fuse();
}

// Operands: x, scale, bias, and any addends. The last result is their sum with x.
void WriteSkipNorm(Call& call) {
  const TensorId sum = call.Sum({call.in(0), call.in(4), call.in(3)}, call.out(3));
  call.EmitOwn({sum, call.in(1), call.in(2)}, {call.out(0), call.out(1), call.out(2)});
  call.Fuse();
}

void WriteGroupNorm(Call& call) {
  const bool channels_last = call.Int("channels_last", 1) != 0;
  call.Default("axis", Scalar::Int(channels_last ? -1 : 1));
  TensorId skip = call.in(3);
  if (skip && channels_last) {
    // It may be [N, C].
    skip = call.Emit("align", {skip, call.in(0)},
                     {IntAttribute("axis", 0), IntAttribute("keep_last", 1)});
  }
  const TensorId sum = call.Sum({call.in(0), skip, call.in(4)}, call.out(1));
  const bool activated = call.Int("activation", 0) != 0;
  const TensorId normalized =
      call.EmitOwn({sum, call.in(1), call.in(2)}, {activated ? TensorId() : call.out()});
  if (activated) call.Emit("silu", {normalized}, {}, {call.out()});
  call.Fuse();
}

void ReadLayout(Call& call) {
  if (call.Int("channels_last", 0) != 0) call.Default("layout", "nhwc");
}

void WriteInLayout(Call& call) {
  ReadLayout(call);
  call.Finish();
}

// Operands: the result's scale and zero point; each input with its own; and perhaps a condition.
void WriteRequantized(Call& call) {
  ReadLayout(call);
  std::vector<TensorId> operands;
  size_t slot = 2;
  for (; slot + 1 < call.draft.inputs.size(); slot += 3) {
    operands.push_back(
        call.Emit("dequantize", {call.in(slot), call.in(slot + 1), call.in(slot + 2)}));
  }
  if (call.in(slot)) operands.insert(operands.begin(), call.in(slot));
  // The result has the type of the inputs, which any zero point shows.
  const TensorId zero_point = call.in(1) ? call.in(1) : call.in(4);
  call.Emit("quantize", {call.EmitOwn(operands), call.in(0), zero_point}, {}, {call.out()});
  call.Fuse();
}

void WriteQuantizedGemm(Call& call) {
  constexpr size_t kResultZeroPoint = 3;
  if (!call.in(kResultZeroPoint)) call.Default("output_dtype", "f32");
  call.Finish();
}

void WriteDynamicMatMul(Call& call) {
  const std::vector<TensorId> a = call.Temporaries(3);
  call.Emit("dynamic_quantize", {call.in(0)}, {}, a);
  call.EmitOwn({a[0], call.in(1), call.in(4), {}, a[1], a[2], call.in(2), call.in(3)},
               {call.out()});
  call.Fuse();
}

// Its weights are stored transposed.
void WriteDynamicLstm(Call& call) {
  for (const size_t slot : {1, 2}) {
    call.draft.inputs[slot] =
        call.Emit("transpose", {call.in(slot)}, {ListAttribute("perm", {0, 2, 1})});
  }
  call.Finish();
}

void WriteNarrowMatMul(Call& call) {
  const TensorId shape = call.graph().AddInts({call.Int("N"), call.Int("K")});
  call.draft.inputs[1] = Unpacked(call, call.in(1), call.Int("bits", 4), shape);
  call.Finish();
}

void WriteQuantizedGather(Call& call) {
  TensorId table = call.in(0);
  const Graph& graph = call.graph();
  if (!table || !graph[table].stored() || graph[table].dtype == DType::kU8) {
    table = Unpacked(call, table, call.Int("bits", 4));
  }
  const auto rows = [&](TensorId of) { return of ? call.EmitOwn({of, call.in(1)}) : of; };
  call.Emit("dequantize", {rows(table), rows(call.in(2)), rows(call.in(3))}, {}, {call.out()});
  call.Fuse();
}

constexpr std::string_view kTransposes = "transA>transpose_a transB>transpose_b";

constexpr Rule Requantized(std::string_view type, std::string_view op,
                           std::string_view operands = "34012") {
  return {type, op, "", operands, WriteRequantized};
}

constexpr Rule kRules[] = {
    // Convolutions and products with epilogues.
    {"FusedConv", "conv", "", "", WriteFusedConv},
    {"FusedGemm", "matmul", kTransposes, "", WriteFusedGemm},
    {"FusedMatMul", "matmul", kTransposes, "", WriteFusedGemm},
    {"FusedMatMulActivation", "matmul", kTransposes, "", WriteFusedGemm},
    {"GemmFastGelu", "matmul", "", "", WriteGemmGelu},
    {"NhwcConv", "conv", "layout=nhwc filter_layout=ohwi"},
    {"NhwcFusedConv", "conv", "layout=nhwc", "", WriteFusedConv},
    {"NhwcMaxPool", "max_pool", "layout=nhwc"},
    {"TransposeMatMul", "matmul", kTransposes},

    // Activations and norms.
    {"BiasAdd", "add_n"},
    {"BiasGelu", "gelu", "", "", WriteBiased},
    {"BiasSplitGelu", "geglu", "", "", WriteBiasSplitGelu},
    {"FastGelu", "gelu_tanh", "", "", WriteBiased},
    {"Gelu", "gelu"},
    {"GroupNorm", "group_norm", "groups>num_groups", "", WriteGroupNorm},
    {"SimplifiedLayerNormalization", "rms_norm"},
    {"SkipGroupNorm", "group_norm", "groups>num_groups", "", WriteGroupNorm},
    {"SkipLayerNormalization", "layer_norm", "", "02314", WriteSkipNorm},
    {"SkipSimplifiedLayerNormalization", "rms_norm", "", "02-13", WriteSkipNorm},

    // Transformers.
    {"Attention", "attention", "unidirectional>is_causal", "012345", WriteProjectedAttention},
    {"EmbedLayerNormalization", "layer_norm", "", "", WriteEmbeddings},
    {"GroupQueryAttention", "attention", "causal>is_causal is_causal=1", "", WriteGroupedAttention},
    {"MoE", "grouped_matmul", "transpose_b=1", "0123-45-67-", WriteExperts},
    {"MultiHeadAttention", "attention", "unidirectional>is_causal", "", WriteMultiHeadAttention},
    {"QAttention", "attention", "unidirectional>is_causal output_dtype=f32", "01258-3467",
     WriteProjectedAttention},
    {"QEmbedLayerNormalization", "layer_norm", "", "01234567-89a", WriteEmbeddings},
    {"QMoE", "grouped_matmul", "transpose_b=1 expert_weight_bits=4", "012435768a9", WriteExperts},
    {"RotaryEmbedding", "rotary_embedding", "", "0231"},

    // Quantised forms.
    {"DequantizeLinear", "dequantize"},
    {"DynamicQuantizeLSTM", "lstm", "", "01234567", WriteDynamicLstm},
    {"DynamicQuantizeMatMul", "matmul", "output_dtype=f32", "", WriteDynamicMatMul},
    {"GatherBlockQuantized", "gather", "gather_axis>axis", "", WriteQuantizedGather},
    {"MatMulBnb4", "matmul", "transB>transpose_b transpose_b=1", "01--2", WriteNarrowMatMul},
    {"MatMulInteger16", "matmul", "output_dtype=i32"},
    {"MatMulIntegerToFloat", "matmul", "output_dtype=f32", "016-2345"},
    {"MatMulNBits", "matmul", "transpose_b=1", "015-234", WriteNarrowMatMul},
    {"QGemm", "matmul", kTransposes, "036812457", WriteQuantizedGemm},
    {"QLinearConv", "conv", "", "038712456", WriteInLayout},
    {"QuantizeLinear", "quantize"},
    Requantized("QLinearAdd", "add", "67012345"),
    Requantized("QLinearAveragePool", "average_pool"),
    Requantized("QLinearConcat", "concat", ""),
    Requantized("QLinearGlobalAveragePool", "global_average_pool"),
    Requantized("QLinearLeakyRelu", "leaky_relu"),
    Requantized("QLinearMul", "mul", "67012345"),
    Requantized("QLinearReduceMean", "reduce_mean"),
    Requantized("QLinearSigmoid", "sigmoid"),
    Requantized("QLinearSoftmax", "softmax"),
    Requantized("QLinearWhere", "where", "781234560"),

    // Forerunners of standard ops.
    {"ExpandDims", "unsqueeze"},
    {"GatherND", "gather_nd"},
    {"Range", "range", "delta=1"},
    {"Trilu", "triangle"},
};

}  // namespace

std::span<const Rule> RuntimeRules() { return kRules; }

}  // namespace graphcost::onnx
