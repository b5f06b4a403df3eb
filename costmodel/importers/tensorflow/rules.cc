#include "costmodel/importers/tensorflow/rules.h"

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "costmodel/importers/tensorflow/writers.h"

namespace graphcost::tensorflow {
namespace {

constexpr std::string_view kFilter = "filter_layout=hwio";
constexpr std::string_view kDepthwise = "filter_layout=hwcm";
constexpr std::string_view kReduce = "keep_dims>keepdims keepdims=0 noop_with_empty_axes=1";
constexpr std::string_view kPosition = "keepdims=0 output_type>index_dtype";
constexpr std::string_view kIndices = "out_type>dtype dtype=i32";
constexpr std::string_view kBlocks = "block_size>blocksize";

// A rule's type lists every op that follows it.
// clang-format off
constexpr Rule kRules[] = {
    // Convolutions and products.
    {"Conv2D Conv3D", "conv", kFilter, "", WriteWindowed},
    {"Conv2DBackpropInput Conv3DBackpropInputV2", "conv_transpose", kFilter, "21-0", WriteWindowed},
    {"Conv2DBackpropFilter Conv3DBackpropFilterV2", "conv_filter_gradient", kFilter, "021", WriteWindowed},
    {"DepthwiseConv2dNative", "conv", kDepthwise, "", WriteWindowed},
    {"DepthwiseConv2dNativeBackpropInput", "conv_transpose", kDepthwise, "21-0", WriteWindowed},
    {"DepthwiseConv2dNativeBackpropFilter", "conv_filter_gradient", kDepthwise, "021", WriteWindowed},
    {"MatMul", "matmul"},
    {"BatchMatMul BatchMatMulV2 BatchMatMulV3", "matmul", "adj_x>transpose_a adj_y>transpose_b"},
    {"Einsum XlaEinsum", "einsum"},
    {"BiasAdd BiasAddV1", "bias_add", "", "", WriteBiasAdd},
    {"BiasAddGrad", "bias_gradient", "", "", WriteInLayout},

    // Fused ops.
    {"FusedConv2DBiasActivation", "conv", "activation_mode=Relu", "", WriteConvBiasActivation},
    {"_FusedConv2D _FusedConv3D", "conv", kFilter, "", WriteRemappedConv},
    {"_FusedDepthwiseConv2dNative", "conv", kDepthwise, "", WriteRemappedConv},
    {"_FusedMatMul", "matmul", "", "", WriteRemapped},
    When("is_training=0", {"_FusedBatchNormEx", "batch_norm", "", "", WriteBatchNormEx}),
    {"_FusedBatchNormEx", "batch_norm_training", "", "", WriteBatchNormEx},

    // Pools, norms and losses.
    {"MaxPool MaxPool3D MaxPoolWithArgmax", "max_pool", "", "", WriteWindowed},
    {"AvgPool AvgPool3D", "average_pool", "", "", WriteWindowed},
    {"MaxPoolGrad MaxPool3DGrad", "max_pool_gradient", "", "201", WriteWindowed},
    {"AvgPoolGrad AvgPool3DGrad", "average_pool_gradient", "", "10", WriteWindowed},
    When("is_training=0", {"FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", "batch_norm", "", "", WriteBatchNorm}),
    {"FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", "batch_norm_training", "", "", WriteBatchNormTraining},
    {"FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3", "batch_norm_gradient", "", "01234", WriteInLayout},
    {"LRN", "local_response_norm", "", "", WriteLocalResponseNorm},
    {"Softmax", "softmax"},
    {"LogSoftmax", "log_softmax"},
    {"SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits", "cross_entropy_with_gradient", "", "", WriteAllResults},
    {"L2Loss", "reduce_sum_square", "keepdims=0"},
    {"ResizeNearestNeighbor", "resize", "mode=nearest", "0-1", WriteResize},
    {"ResizeBilinear ResizeArea", "resize", "mode=linear", "0-1", WriteResize},
    {"ResizeBicubic", "resize", "mode=cubic", "0-1", WriteResize},
    {"ResizeNearestNeighborGrad", "resize", "mode=nearest", "0-1", WriteResize},

    // Elementwise.
    {"Abs", "abs"}, {"Neg", "neg"}, {"Sign", "sign"}, {"Ceil", "ceil"}, {"Floor", "floor"},
    {"Round Rint", "round"}, {"LogicalNot", "not"}, {"Invert", "bitwise_not"}, {"Square", "square"},
    {"Reciprocal Inv", "reciprocal"}, {"Sqrt", "sqrt"}, {"Rsqrt", "rsqrt"}, {"Exp", "exp"},
    {"Expm1", "expm1"}, {"Log", "log"}, {"Log1p", "log1p"}, {"Erf Erfc", "erf"}, {"Sin", "sin"},
    {"Cos", "cos"}, {"Tan", "tan"}, {"Asin", "asin"}, {"Acos", "acos"}, {"Atan", "atan"},
    {"Sinh", "sinh"}, {"Cosh", "cosh"}, {"Asinh", "asinh"}, {"Acosh", "acosh"}, {"Atanh", "atanh"},
    {"IsNan", "is_nan"}, {"IsInf", "is_inf"}, {"IsFinite", "is_finite"},
    {"CheckNumerics CheckNumericsV2", "check_numerics"},
    {"Relu", "relu"}, {"Relu6", "relu6"}, {"LeakyRelu", "leaky_relu"}, {"Elu", "elu"},
    {"Selu", "selu"}, {"Sigmoid", "sigmoid"}, {"Tanh", "tanh"}, {"Softplus", "softplus"},
    {"Softsign", "softsign"}, {"ClipByValue", "clip"},
    {"Add AddV2", "add"}, {"Sub", "sub"}, {"Mul MulNoNan", "mul"},
    {"Div RealDiv TruncateDiv DivNoNan Xdivy", "div"}, {"FloorDiv", "floor_div"}, {"FloorMod", "mod"},
    {"Mod TruncateMod", "fmod"}, {"Pow", "pow"}, {"Atan2", "atan2"},
    {"SquaredDifference", "squared_difference"}, {"Minimum", "min"}, {"Maximum", "max"},
    {"AddN AccumulateNV2", "add_n"}, {"Equal", "equal"}, {"NotEqual", "not_equal"}, {"Less", "less"},
    {"LessEqual", "less_equal"}, {"Greater", "greater"}, {"GreaterEqual", "greater_equal"},
    {"LogicalAnd", "and"}, {"LogicalOr", "or"}, {"BitwiseAnd", "bitwise_and"},
    {"BitwiseOr", "bitwise_or"}, {"BitwiseXor", "bitwise_xor"}, {"LeftShift", "shift_left"},
    {"RightShift", "shift_right"}, {"SelectV2", "where"},
    {"Select", "where", "", "", WriteSelect},
    {"Cast", "cast", "DstT>to"},
    {"Bitcast", "bitcast", "type>to"},
    {"Dequantize", "dequantize", "dtype>output_dtype", "02"},
    {"FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel", "round", "", "0"},
    {"QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4", "round", "", "0"},
    {"ReluGrad", "relu_gradient"}, {"Relu6Grad", "relu6_gradient"},
    {"LeakyReluGrad", "leaky_relu_gradient"}, {"EluGrad SeluGrad", "elu_gradient"},
    {"SoftplusGrad", "softplus_gradient"}, {"SoftsignGrad", "softsign_gradient"},
    {"SigmoidGrad", "sigmoid_gradient", "", "10"}, {"TanhGrad", "tanh_gradient", "", "10"},
    {"SqrtGrad", "sqrt_gradient", "", "10"}, {"RsqrtGrad", "rsqrt_gradient", "", "10"},
    {"ReciprocalGrad InvGrad", "reciprocal_gradient", "", "10"},

    // Reductions.
    {"Sum", "reduce_sum", kReduce}, {"Mean", "reduce_mean", kReduce}, {"Prod", "reduce_prod", kReduce},
    {"Max Any", "reduce_max", kReduce}, {"Min All", "reduce_min", kReduce},
    {"EuclideanNorm", "reduce_l2", kReduce},
    {"ArgMax", "arg_max", kPosition}, {"ArgMin", "arg_min", kPosition},
    {"Cumsum", "cumulative_sum"}, {"Cumprod", "cumulative_prod"},
    {"TopK TopKV2", "top_k", "index_type>index_dtype index_dtype=i32"},
    {"SegmentSum SegmentMean SegmentMax SegmentMin SegmentProd", "segment_reduce"},
    {"UnsortedSegmentSum UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd", "segment_reduce"},

    // Shapes.
    {"Identity Snapshot StopGradient PreventGradient GuaranteeConst EnsureShape", "identity"},
    {"PlaceholderWithDefault ReadVariableOp RefIdentity DeepCopy", "identity"},
    {"IdentityN", "identity", "", "", WriteEach},
    {"Shape VariableShape", "shape", kIndices},
    {"ShapeN", "shape", kIndices, "", WriteEach},
    {"Size", "size", kIndices},
    {"Rank", "rank", kIndices},
    {"Reshape", "reshape", "allowzero=1"},
    {"Squeeze", "squeeze", "squeeze_dims>axes"},
    {"ExpandDims", "unsqueeze"},
    {"Transpose", "transpose"},
    {"BroadcastTo", "expand"},
    {"BroadcastArgs", "broadcast_shape"},
    {"BroadcastGradientArgs", "broadcast_axes", "", "", WriteBroadcastAxes},
    {"ConcatOffset", "next_offset", "", "", WriteConcatOffsets},
    {"InvertPermutation", "invert_permutation"},
    {"DynamicStitch", "stitch"},

    // Data movement.
    {"Slice", "slice_sized"},
    {"StridedSlice", "strided_slice"},
    {"StridedSliceGrad", "spread", "", "40"},
    {"ConcatV2", "concat", "", "", WriteWithLastAsAxis},
    {"Split", "split", "", "10", WriteWithLastAsAxis},
    {"SplitV", "split", "", "", WriteWithLastAsAxis},
    {"Pack", "stack"},
    {"Unpack", "unstack"},
    {"Pad PadV2 MirrorPad", "pad", "interleaved=1"},
    {"Tile", "tile"},
    {"ReverseV2", "reverse"},
    {"ReverseSequence", "reverse_sequence", "seq_dim>time_axis batch_dim>batch_axis batch_axis=0"},
    {"Roll", "roll"},
    {"DepthToSpace", "depth_to_space", kBlocks, "", WriteInLayout},
    {"SpaceToDepth", "space_to_depth", kBlocks, "", WriteInLayout},
    {"BatchToSpaceND", "batch_to_space"},
    {"SpaceToBatchND", "space_to_batch"},
    {"MatrixBandPart", "triangle", "", "0"},
    {"Gather ResourceGather", "gather", "", "", WriteBatchedGather},
    {"GatherV2", "gather", "", "", WriteWithLastAsAxis},
    {"GatherNd ResourceGatherNd", "gather_nd"},
    {"ScatterNd", "spread", "", "120"},
    {"TensorScatterUpdate", "scatter_nd"},
    {"TensorScatterAdd TensorScatterSub", "scatter_nd", "reduction=add"},
    {"XlaDynamicUpdateSlice", "update_slice"},
    {"Where", "nonzero", "", "", WriteNonzero},

    // Tensors from a few numbers.
    {"Fill", "fill"},
    {"Range", "range"},
    {"ZerosLike", "fill", "with=0", "", WriteFilledLike},
    {"OnesLike", "fill", "with=1", "", WriteFilledLike},
    {"OneHot", "one_hot", "", "01", WriteOneHot},
    {"RandomUniform RandomStandardNormal TruncatedNormal", "random"},
    {"RandomUniformInt", "random", "Tout>dtype", "0"},
    {"StatelessRandomUniform StatelessRandomNormal StatelessTruncatedNormal", "random", "", "0"},
    {"StatelessRandomUniformV2 StatelessRandomNormalV2 StatelessTruncatedNormalV2", "random", "", "0"},
    {"StatelessRandomUniformInt StatelessRandomUniformIntV2", "random", "", "0"},
    {"StatelessRandomGetKeyCounter", "identity", "words=2", "", WriteRandomState},
    {"RngReadAndSkip", "identity", "words=3", "", WriteRandomState},

    // Lists, held as one tensor.
    {"TensorListFromTensor TensorListStack", "identity", "", "0"},
    {"TensorListReserve EmptyTensorList", "list_reserve", "", "01", WriteListReserve},
    {"TensorListGetItem TensorListGather", "gather", "", "01"},
    {"TensorListSetItem", "list_set", "", "021"},
    {"TensorListPushBack", "list_set"},
    {"TensorListPopBack", "gather", "", "", WriteListPop},
    {"TensorListElementShape", "shape", "start=1 shape_type>dtype"},
    {"TensorListLength", "gather", "", "", WriteListLength},

    // Variables and optimizers.
    {"AssignVariableOp Assign", "assign"},
    {"AssignAddVariableOp AssignSubVariableOp AssignAdd AssignSub", "apply_add"},
    {"ResourceScatterUpdate ResourceScatterAdd ResourceScatterSub", "assign", "", "021"},
    {"ResourceScatterNdUpdate ResourceScatterNdAdd ResourceScatterNdSub", "assign", "", "021"},
    {"ResourceApplyGradientDescent ApplyGradientDescent", "apply_sgd", "", "021"},
    {"ResourceApplyMomentum ResourceApplyKerasMomentum ApplyMomentum", "apply_momentum", "", "03124", WriteAllResults},
    {"ResourceApplyAdagrad ApplyAdagrad", "apply_adagrad", "", "0312", WriteAllResults},
    {"ResourceApplyAdagradV2 ApplyAdagradV2", "apply_adagrad", "", "04123", WriteAllResults},
    {"ResourceApplyRMSProp ApplyRMSProp", "apply_rmsprop", "", "07123456", WriteAllResults},
    {"ResourceApplyAdam ApplyAdam", "apply_adam", "", "0912345678", WriteAllResults},
    {"ResourceApplyAdaMax ApplyAdaMax", "apply_adam", "", "081234567", WriteAllResults},
    {"ResourceApplyAdadelta ApplyAdadelta", "apply_adadelta", "", "0612345", WriteAllResults},
    {"NoOp Assert PrintV2", "no_op", "", "-"},
};
// clang-format on

using Index = absl::flat_hash_map<std::string_view, std::vector<const Rule*>>;

Index MakeIndex() {
  Index index;
  for (const Rule& rule : kRules) {
    for (std::string_view types = rule.type; !types.empty();) {
      index[TakeUntil(types, ' ')].push_back(&rule);
    }
  }
  return index;
}

// The op's definition is not part of TensorFlow 2, so nothing has checked its formats.
bool HasKnownFormats(const Call& fused_conv) {
  constexpr std::string_view kImages[] = {"", "NHWC", "NCHW", "NCHW_VECT_C"};
  constexpr std::string_view kFilters[] = {"", "HWIO", "OIHW", "OHWI", "OIHW_VECT_I"};
  return std::ranges::count(kImages, fused_conv.Text("data_format")) > 0 &&
         std::ranges::count(kFilters, fused_conv.Text("filter_format")) > 0;
}

}  // namespace

std::span<const Rule> Rules() { return kRules; }

const Rule* FindRule(std::string_view type, const Call& call) {
  static const Index index = MakeIndex();
  const auto found = index.find(type);
  if (found == index.end()) return nullptr;
  if (type == "FusedConv2DBiasActivation" && !HasKnownFormats(call)) return nullptr;
  for (const Rule* rule : found->second) {
    if (Holds(rule->when, call)) return rule;
  }
  return nullptr;
}

}  // namespace graphcost::tensorflow
