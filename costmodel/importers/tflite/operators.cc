#include "costmodel/importers/tflite/operators.h"

#include <algorithm>

#include "costmodel/importers/common/rule.h"
#include "costmodel/importers/common/wire.h"

namespace graphcost::tflite {
namespace {

constexpr std::string_view kActivation = "activation:b";
constexpr std::string_view kPool = "valid:b stride_w:i stride_h:i size_w:i size_h:i activation:b";
constexpr std::string_view kConv3d =
    "valid:b stride_d:i stride_w:i stride_h:i activation:b dilation_d:d dilation_w:d dilation_h:d";
constexpr std::string_view kReduce = "keep_dims:b";

// In the order of their codes.
// clang-format off
constexpr Operator kBuiltins[] = {
    {"ADD", "Add", kActivation}, {"AVERAGE_POOL_2D", "", kPool},
    {"CONCATENATION", "", "axis:i activation:b"},
    {"CONV_2D", "", "valid:b stride_w:i stride_h:i activation:b dilation_w:d dilation_h:d"},
    {"DEPTHWISE_CONV_2D", "", "valid:b stride_w:i stride_h:i _ activation:b dilation_w:d dilation_h:d"},
    {"DEPTH_TO_SPACE", "DepthToSpace", "block_size:i"}, {"DEQUANTIZE"}, {"EMBEDDING_LOOKUP"},
    {"FLOOR", "Floor"}, {"FULLY_CONNECTED", "", "activation:b _ keep_num_dims:b"},
    // 10
    {"HASHTABLE_LOOKUP"}, {"L2_NORMALIZATION"}, {"L2_POOL_2D", "", kPool},
    {"LOCAL_RESPONSE_NORMALIZATION", "LRN", "depth_radius:i"}, {"LOGISTIC", "Sigmoid"},
    {"LSH_PROJECTION"}, {"LSTM"}, {"MAX_POOL_2D", "", kPool}, {"MUL", "Mul", kActivation},
    {"RELU", "Relu"},
    // 20
    {"RELU_N1_TO_1"}, {"RELU6", "Relu6"}, {"RESHAPE", "", "new_shape:l"},
    {"RESIZE_BILINEAR", "ResizeBilinear"}, {"RNN"}, {"SOFTMAX", "Softmax"},
    {"SPACE_TO_DEPTH", "SpaceToDepth", "block_size:i"}, {"SVDF"}, {"TANH", "Tanh"},
    {"CONCAT_EMBEDDINGS"},
    // 30
    {"SKIP_GRAM"}, {"CALL"}, {"CUSTOM"}, {"EMBEDDING_LOOKUP_SPARSE"}, {"PAD", "Pad"},
    {"UNIDIRECTIONAL_SEQUENCE_RNN"}, {"GATHER", "", "axis:i batch_dims:i"},
    {"BATCH_TO_SPACE_ND", "BatchToSpaceND"}, {"SPACE_TO_BATCH_ND", "SpaceToBatchND"},
    {"TRANSPOSE", "Transpose"},
    // 40
    {"MEAN", "Mean", kReduce}, {"SUB", "Sub", kActivation}, {"DIV", "Div", kActivation},
    {"SQUEEZE", "Squeeze", "squeeze_dims:l"}, {"UNIDIRECTIONAL_SEQUENCE_LSTM", "", "_ _ _ time_major:b"},
    {"STRIDED_SLICE", "StridedSlice", "begin_mask:i end_mask:i ellipsis_mask:i new_axis_mask:i shrink_axis_mask:i offset:b"},
    {"BIDIRECTIONAL_SEQUENCE_RNN"}, {"EXP", "Exp"}, {"TOPK_V2", "TopKV2"}, {"SPLIT", "Split"},
    // 50
    {"LOG_SOFTMAX", "LogSoftmax"}, {"DELEGATE"}, {"BIDIRECTIONAL_SEQUENCE_LSTM"}, {"CAST"}, {"PRELU"},
    {"MAXIMUM", "Maximum"}, {"ARG_MAX"}, {"MINIMUM", "Minimum"}, {"LESS", "Less"}, {"NEG", "Neg"},
    // 60
    {"PADV2", "PadV2"}, {"GREATER", "Greater"}, {"GREATER_EQUAL", "GreaterEqual"},
    {"LESS_EQUAL", "LessEqual"}, {"SELECT", "Select"}, {"SLICE", "Slice"}, {"SIN", "Sin"},
    {"TRANSPOSE_CONV", "", "valid:b stride_w:i stride_h:i activation:b"}, {"SPARSE_TO_DENSE"},
    {"TILE", "Tile"},
    // 70
    {"EXPAND_DIMS", "ExpandDims"}, {"EQUAL", "Equal"}, {"NOT_EQUAL", "NotEqual"}, {"LOG", "Log"},
    {"SUM", "Sum", kReduce}, {"SQRT", "Sqrt"}, {"RSQRT", "Rsqrt"}, {"SHAPE"}, {"POW", "Pow"}, {"ARG_MIN"},
    // 80
    {"FAKE_QUANT", "FakeQuantWithMinMaxArgs"}, {"REDUCE_PROD", "Prod", kReduce},
    {"REDUCE_MAX", "Max", kReduce}, {"PACK", "Pack", "_ axis:i"}, {"LOGICAL_OR", "LogicalOr"},
    {"ONE_HOT", "OneHot", "axis:i"}, {"LOGICAL_AND", "LogicalAnd"}, {"LOGICAL_NOT", "LogicalNot"},
    {"UNPACK", "Unpack", "_ axis:i"}, {"REDUCE_MIN", "Min", kReduce},
    // 90
    {"FLOOR_DIV", "FloorDiv"}, {"REDUCE_ANY", "Any", kReduce}, {"SQUARE", "Square"},
    {"ZEROS_LIKE", "ZerosLike"}, {"FILL", "Fill"}, {"FLOOR_MOD", "FloorMod"}, {"RANGE", "Range"},
    {"RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor"}, {"LEAKY_RELU", "LeakyRelu", "alpha:f"},
    {"SQUARED_DIFFERENCE", "SquaredDifference"},
    // 100
    {"MIRROR_PAD", "", "symmetric:b"}, {"ABS", "Abs"}, {"SPLIT_V", "SplitV"}, {"UNIQUE"},
    {"CEIL", "Ceil"}, {"REVERSE_V2", "ReverseV2"}, {"ADD_N", "AddN"}, {"GATHER_ND", "GatherNd"},
    {"COS", "Cos"}, {"WHERE", "Where"},
    // 110
    {"RANK", "Rank"}, {"ELU", "Elu"}, {"REVERSE_SEQUENCE", "ReverseSequence", "seq_dim:i batch_dim:i"},
    {"MATRIX_DIAG"}, {"QUANTIZE"}, {"MATRIX_SET_DIAG"}, {"ROUND", "Round"}, {"HARD_SWISH"},
    {"IF", "", "first:i second:i"}, {"WHILE", "", "first:i second:i"},
    // 120
    {"NON_MAX_SUPPRESSION_V4"}, {"NON_MAX_SUPPRESSION_V5"}, {"SCATTER_ND", "ScatterNd"},
    {"SELECT_V2", "SelectV2"}, {"DENSIFY"}, {"SEGMENT_SUM", "SegmentSum"},
    {"BATCH_MATMUL", "BatchMatMulV2", "adj_x:b adj_y:b"}, {},
    {"CUMSUM", "Cumsum", "exclusive:b reverse:b"}, {"CALL_ONCE"},
    // 130
    {"BROADCAST_TO", "BroadcastTo"}, {"RFFT2D"}, {"CONV_3D", "", kConv3d}, {"IMAG"}, {"REAL"},
    {"COMPLEX_ABS"}, {"HASHTABLE"}, {"HASHTABLE_FIND"}, {"HASHTABLE_IMPORT"}, {"HASHTABLE_SIZE"},
    // 140
    {"REDUCE_ALL", "All", kReduce}, {"CONV_3D_TRANSPOSE", "", kConv3d}, {"VAR_HANDLE"},
    {"READ_VARIABLE"}, {"ASSIGN_VARIABLE", "AssignVariableOp"}, {"BROADCAST_ARGS", "BroadcastArgs"},
    {"RANDOM_STANDARD_NORMAL", "RandomStandardNormal"}, {"BUCKETIZE"},
    {"RANDOM_UNIFORM", "RandomUniform"}, {"MULTINOMIAL"},
    // 150
    {"GELU", "", "approximate:b"}, {"DYNAMIC_UPDATE_SLICE", "XlaDynamicUpdateSlice"}, {"RELU_0_TO_1"},
    {"UNSORTED_SEGMENT_PROD", "UnsortedSegmentProd"}, {"UNSORTED_SEGMENT_MAX", "UnsortedSegmentMax"},
    {"UNSORTED_SEGMENT_SUM", "UnsortedSegmentSum"}, {"ATAN2", "Atan2"},
    {"UNSORTED_SEGMENT_MIN", "UnsortedSegmentMin"}, {"SIGN", "Sign"}, {"BITCAST"},
    // 160
    {"BITWISE_XOR", "BitwiseXor"}, {"RIGHT_SHIFT", "RightShift"},
};

constexpr int32_t kCompositeCode = 206;
constexpr Operator kComposite = {"STABLEHLO_COMPOSITE", "", "_ first:i"};

constexpr std::string_view kCustomPool = "padding:i stride_w:i stride_h:i size_w:i size_h:i";
constexpr Operator kCustoms[] = {
    {"Convolution2DTransposeBias", "", "padding:i stride_w:i stride_h:i"},
    {"MaxPoolingWithArgmax2D", "", kCustomPool},
    {"MaxUnpooling2D", "", kCustomPool},
};
// clang-format on
static_assert(kBuiltins[kCustomCode].name == "CUSTOM" && std::size(kBuiltins) == 162);

Attribute::Value ReadOption(const Table& options, int id, char kind) {
  if (kind == 'b') return Scalar::Int(options.Number<int8_t>(id));
  if (kind == 'f') return Scalar::Real(options.Number<float>(id));
  if (kind != 'l') return Scalar::Int(options.Number<int32_t>(id, kind == 'd'));
  std::vector<Scalar> list;
  for (const int32_t number : options.List<int32_t>(id)) list.push_back(Scalar::Int(number));
  return list;
}

}  // namespace

Operator BuiltinOperator(int32_t code) {
  if (code == kCompositeCode) return kComposite;
  return code >= 0 && code < std::ssize(kBuiltins) ? kBuiltins[code] : Operator();
}

Operator CustomOperator(std::string_view name) {
  const auto* found = std::ranges::find(kCustoms, name, &Operator::name);
  return found != std::end(kCustoms) ? *found : Operator{name};
}

AttributeList ReadOptions(const Operator& type, const Table& options) {
  AttributeList attributes;
  int id = 0;
  for (std::string_view rest = type.options; !rest.empty(); ++id) {
    std::string_view option = TakeUntil(rest, ' ');
    const std::string_view name = TakeUntil(option, ':');
    if (name != "_") attributes.push_back({std::string(name), ReadOption(options, id, option[0])});
  }
  return attributes;
}

AttributeList ReadCustomOptions(const Operator& type, std::string_view bytes) {
  constexpr int32_t kValidPadding = 2;
  AttributeList attributes;
  for (std::string_view rest = type.options; !rest.empty();) {
    std::string_view option = TakeUntil(rest, ' ');
    const std::string name(TakeUntil(option, ':'));
    const auto value = static_cast<int32_t>(TakeLittleEndian(bytes, sizeof(int32_t)));
    attributes.push_back(name == "padding" ? IntAttribute("valid", value == kValidPadding)
                                           : IntAttribute(name, value));
  }
  return attributes;
}

}  // namespace graphcost::tflite
