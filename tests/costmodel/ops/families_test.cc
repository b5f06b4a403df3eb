// Each row is a graph in the text form and what must come of it. An operand may be written as its
// type, as in `relu(f32[2, 3])`, and becomes an input.

#include <gmock/gmock.h>

#include <regex>

#include "costmodel/ops/node_view.h"
#include "costmodel/ops/traffic.h"
#include "tests/support/graph_text.h"

namespace graphcost {
namespace {

using ::testing::HasSubstr;

BoundGraph BindRow(std::string row) {
  static const std::regex operand(R"(([(,] ?)([a-z]+[0-9]*\[[0-9, ]*\]))");
  std::string inputs;
  for (std::smatch match; std::regex_search(row, match, operand);) {
    const std::string name = fmt::format("in{}", inputs.size());
    inputs += fmt::format("input {}: {}\n", name, match.str(2));
    row = match.prefix().str() + match.str(1) + name + match.suffix().str();
  }
  return BindText(inputs + (row.find(" = ") == std::string::npos ? "y = " : "") + row);
}

struct Row {
  const char* graph;
  const char* expected;
};

void ExpectResults(std::initializer_list<Row> rows) {
  for (const auto& [graph, expected] : rows) {
    std::string found;
    const std::string error = ErrorOf([&] { found = OutputTypes(BindRow(graph).graph); });
    EXPECT_EQ(found.empty() ? error : found, expected) << graph;
  }
}

template <typename Measure>
double OfLastNode(const char* row, Measure measure) {
  const Graph graph = BindRow(row).graph;
  return measure(NodeView(graph, graph[Graph::kMain].last));
}

TEST(Shapes, ElementwiseOpsBroadcastAndPromote) {
  ExpectResults({
      {"relu(f16[2, 3])", "f16[2, 3]"},
      {"is_nan(f32[2])", "bool[2]"},
      {"add(f32[4, 1, 3], f32[2, 1])", "f32[4, 2, 3]"},
      {"mul(f16[4], 0.5)", "f16[4]"},
      {"add(i64[4], f32[])", "f32[4]"},
      {"max(f32[1], f32[3, 1], f32[0])", "f32[3, 0]"},
      {"less(f32[2, 1], f32[3])", "bool[2, 3]"},
      {"where(bool[5, 1], f16[3], f16[])", "f16[5, 3]"},
      {"cast(f32[2], to=i8)", "i8[2]"},
      {"cast_like(f32[2], bf16[7])", "bf16[2]"},
      {"bitcast(f32[2], to=u8)", "u8[2, 4]"},
      {"reinterpret(u8[3, 8], to=u4)", "u4[3, 16]"},
      {"y, mask = dropout(f32[2, 3])", "f32[2, 3]; bool[2, 3]"},
  });
}

TEST(Shapes, Movement) {
  ExpectResults({
      {"reshape(f32[2, 3, 4], [0, -1])", "f32[2, 12]"},
      {"reshape(f32[0, 3], [3, 0], allowzero=true)", "f32[3, 0]"},
      {"flatten(f32[2, 3, 4], axis=-1)", "f32[6, 4]"},
      {"squeeze(f32[1, 3, 1])", "f32[3]"},
      {"unsqueeze(f32[3], [0, -1])", "f32[1, 3, 1]"},
      {"align(f32[3], f32[2, 3, 4, 5])", "f32[3, 1, 1]"},
      {"align(f32[2, 5], f32[2, 3, 4, 5], axis=0, keep_last=true)", "f32[2, 1, 1, 5]"},
      {"transpose(f32[2, 3, 4])", "f32[4, 3, 2]"},
      {"move_axis(f32[2, 3, 4, 5], destination=-2)", "f32[3, 4, 2, 5]"},
      {"expand(f32[3, 1], [2, 1, 6])", "f32[2, 3, 6]"},
      {"slice(f32[10, 8], [-1], [-100], [1], [-3])", "f32[10, 3]"},
      {"a, b, c = split(f32[7])", "f32[3]; f32[3]; f32[1]"},
      {"a, b = unstack(f32[3, 2], axis=1)", "f32[3]; f32[3]"},
      {"concat(f32[2, 3], f32[2, 1], axis=-1)", "f32[2, 4]"},
      {"stack(f32[2], f32[2], f32[2], axis=1)", "f32[2, 3]"},
      {"pad(f32[2, 3], [1, -1], _, [1])", "f32[2, 3]"},
      {"tile(f32[2, 3], [2, 3])", "f32[4, 9]"},
      {"depth_to_space(f32[1, 8, 2, 3], blocksize=2)", "f32[1, 2, 4, 6]"},
      {"space_to_depth(f32[1, 4, 6, 2], blocksize=2, layout=nhwc)", "f32[1, 2, 3, 8]"},
      {"space_to_batch(f32[1, 5, 4, 3], [2, 2], [1, 0, 0, 0])", "f32[4, 3, 2, 3]"},
      {"batch_to_space(f32[4, 3, 2, 3], [2, 2], [1, 0, 0, 0])", "f32[1, 5, 4, 3]"},
      {"roll(f32[4, 3], [1], [0])", "f32[4, 3]"},
      {"center_crop_pad(f32[20, 8, 3], [10, 9], [0, -2])", "f32[10, 9, 3]"},
      {"col2im(f32[1, 8, 9], [4, 4], [2, 2])", "f32[1, 2, 4, 4]"},
  });
}

TEST(Shapes, Indexing) {
  ExpectResults({
      {"gather(f32[5, 6, 7], i64[2, 3], axis=1)", "f32[5, 2, 3, 7]"},
      {"gather(f32[5, 6, 7], i64[5, 3], axis=1, batch_dims=1)", "f32[5, 3, 7]"},
      {"gather_elements(f32[3, 4], i64[3, 9], axis=1)", "f32[3, 9]"},
      {"gather_nd(f32[2, 5, 6], i64[2, 4, 1], batch_dims=1)", "f32[2, 4, 6]"},
      {"scatter_nd(f32[4, 5], i64[2, 1], f32[2, 5])", "f32[4, 5]"},
      {"update_cache(f16[2, 4, 99, 8], f16[2, 4, 1, 8], i64[2])", "f16[2, 4, 99, 8]"},
      {"one_hot(i64[2, 3], 10, axis=1)", "f32[2, 10, 3]"},
  });
}

TEST(Shapes, ProductsAndWindows) {
  ExpectResults({
      {"matmul(f32[2, 1, 3, 4], f32[5, 4, 6])", "f32[2, 5, 3, 6]"},
      {"matmul(f32[4], f32[2, 4, 6])", "f32[2, 6]"},
      {"matmul(u8[3, 4], i8[6, 4], transpose_b=true, output_dtype=i32)", "i32[3, 6]"},
      {"grouped_matmul(f32[3, 4], f32[8, 4, 5], i64[3, 2])", "f32[3, 2, 5]"},
      {"einsum(f32[7, 1, 2, 3], f32[5, 3, 4], equation=\"...ij, ...jk\")", "f32[7, 5, 2, 4]"},
      {"einsum(f32[2, 3], equation=ba)", "f32[3, 2]"},
      {"einsum(f32[4, 3, 3], equation=\"...ii->i...\")", "f32[3, 4]"},
      {"determinant(f32[5, 3, 3])", "f32[5]"},
      {"conv(f32[1, 4, 9, 9], f32[6, 2, 3, 3], strides=[2, 1], dilations=[1, 2])",
       "f32[1, 6, 4, 5]"},
      {"conv(f32[1, 9, 4], f32[3, 4, 6], layout=nhwc, filter_layout=hwio, strides=[2], "
       "auto_pad=same_upper)",
       "f32[1, 5, 6]"},
      {"conv_transpose(f32[1, 4, 5], f32[4, 3, 3], strides=[2], output_padding=[1], group=2)",
       "f32[1, 6, 12]"},
      {"deform_conv(f32[1, 2, 4, 4], f32[5, 2, 2, 2], _, f32[1, 16, 3, 3])", "f32[1, 5, 3, 3]"},
      {"y, s = causal_conv(f32[2, 8, 5], f32[8, 1, 4], dilation=2)", "f32[2, 8, 5]; f32[2, 8, 6]"},
      {"max_pool(f32[1, 2, 6], kernel_shape=[3], strides=[2], ceil_mode=true)", "f32[1, 2, 3]"},
      {"max_unpool(f32[1, 2, 3], i64[1, 2, 3], kernel_shape=[2], strides=[2])", "f32[1, 2, 6]"},
      {"global_average_pool(f32[2, 7, 7, 3], layout=nhwc)", "f32[2, 1, 1, 3]"},
  });
}

TEST(Shapes, Resampling) {
  ExpectResults({
      {"resize(f32[1, 3, 10, 5], [1.0, 1.0, 0.7, 1.5])", "f32[1, 3, 7, 7]"},
      {"resize(f32[1, 10, 5, 3], _, [4, 4], [1, 2])", "f32[1, 4, 4, 3]"},
      {"resize(f32[10, 5], _, [4, 4], keep_aspect_ratio_policy=not_larger)", "f32[4, 2]"},
      {"grid_sample(f32[2, 3, 8, 8], f32[2, 5, 6, 2])", "f32[2, 3, 5, 6]"},
      {"affine_grid(f32[2, 2, 3], [2, 3, 5, 6])", "f32[2, 5, 6, 2]"},
      {"roi_align(f32[1, 8, 9, 9], f32[5, 4], i64[5], output_height=7, output_width=6)",
       "f32[5, 8, 7, 6]"},
  });
}

TEST(Shapes, Sequences) {
  ExpectResults({
      {"y, k = attention(f16[2, 1, 64], f16[2, 1, 16], f16[2, 1, 16], _, f16[2, 2, 9, 8], "
       "f16[2, 2, 9, 8], q_num_heads=8, kv_num_heads=2)",
       "f16[2, 1, 64]; f16[2, 2, 10, 8]"},
      {"y, h = gru(f32[7, 3, 5], f32[2, 12, 5], f32[2, 12, 4], direction=bidirectional)",
       "f32[7, 2, 3, 4]; f32[2, 3, 4]"},
      {"y, h = rnn(f32[3, 7, 5], f32[1, 4, 5], f32[1, 4, 4], batch_first=true)",
       "f32[3, 7, 1, 4]; f32[3, 1, 4]"},
      {"y, s = linear_attention(f32[2, 5, 32], f32[2, 5, 16], f32[2, 5, 6], q_num_heads=4, "
       "kv_num_heads=2)",
       "f32[2, 5, 12]; f32[2, 2, 8, 3]"},
      {"dft(f32[2, 10, 1], onesided=true)", "f32[2, 6, 2]"},
      {"dft(f32[2, 6, 2], onesided=true, inverse=true)", "f32[2, 10, 1]"},
      {"stft(f32[1, 128, 1], 8, f32[16])", "f32[1, 15, 9, 2]"},
  });
}

TEST(Shapes, Statistics) {
  ExpectResults({
      {"reduce_mean(f32[2, 3, 4], [0, -1], keepdims=false)", "f32[3]"},
      {"reduce_sum(f32[2, 3], noop_with_empty_axes=true)", "f32[2, 3]"},
      {"arg_max(f32[2, 3], [1])", "i64[2, 1]"},
      {"y, mean = layer_norm(f16[2, 3, 4], f16[3, 4], axis=1)", "f16[2, 3, 4]; f32[2, 1, 1]"},
      {"cross_entropy(f32[4, 10, 3], i64[4, 3])", "f32[]"},
      {"nll_loss(f32[4, 10, 3], i64[4, 3], reduction=none)", "f32[4, 3]"},
      {"multinomial(f32[4, 10], sample_size=3)", "i32[4, 3]"},
  });
}

TEST(Shapes, Quantization) {
  ExpectResults({
      {"quantize(f32[4], f32[])", "u8[4]"},
      {"quantize(f32[4], f32[], i4[])", "i4[4]"},
      {"dequantize(i4[4], f16[])", "f16[4]"},
      {"y, s, z = dynamic_quantize(f32[4])", "u8[4]; f32[]; u8[]"},
      {"pack_bits(u8[2, 8], bits=3)", "u8[2, 3]"},
      {"unpack_bits(u8[2], 10, radix=3, group_size=5)", "u8[10]"},
  });
}

TEST(Shapes, SizesThatDataDecideTakeTheirUpperBound) {
  ExpectResults({
      {"v, i = top_k(f32[2, 9], 4)", "f32[2, 4]; i64[2, 4]"},
      {"top_k(f32[2, 9], i64[1])", "f32[2, 9]"},
      {"nonzero(bool[3, 4])", "i64[2, 12]"},
      {"compress(f32[3, 4], bool[2], axis=1)", "f32[3, 2]"},
      {"compress(f32[3, 4], [1, 0, 1])", "f32[2]"},
      {"y, first, inverse = unique(f32[3, 4])", "f32[12]; i64[12]; i64[12]"},
      {"non_max_suppression(f32[2, 50, 4], f32[2, 3, 50], 10)", "i64[60, 3]"},
      {"non_max_suppression(f32[1, 50, 4], f32[1, 1, 50], 9223372036854775807)", "i64[50, 3]"},
  });
}

TEST(Folding, EvaluatesShapeArithmetic) {
  ExpectResults({
      {"shape(f32[2, 3, 4], start=-2)", "i64[2] = 3 4"},
      {"size(f32[2, 3])", "i64[] = 6"},
      {"div([7, -7], 2)", "i64[2] = 3 -3"},
      {"floor_div([7, -7], 2)", "i64[2] = 3 -4"},
      {"mod([7, -7], 3)", "i64[2] = 1 2"},
      {"where([1, 0], [5, 6], -1)", "i64[2] = 5 -1"},
      {"cast([2.9, -2.9], to=i32)", "i32[2] = 2 -2"},
      {"clip([1, 9], 2, 5)", "i64[2] = 2 5"},
      {"range(10, 3, -3)", "i64[3] = 10 7 4"},
      {"fill([2], 7)", "i64[2] = 7 7"},
      {"slice([1, 2, 3, 4], [-1], [-9], _, [-2])", "i64[2] = 4 2"},
      {"concat([1], [2, 3])", "i64[3] = 1 2 3"},
      {"tile([1, 2], [2])", "i64[4] = 1 2 1 2"},
      {"reverse([1, 2, 3], [0])", "i64[3] = 3 2 1"},
      {"reduce_prod([2, 3, 4], keepdims=false)", "i64[] = 24"},
      {"cumulative_sum([1, 2, 3], 0, exclusive=true, reverse=true)", "i64[3] = 5 3 0"},
      {"gather([5, 6, 7], [-1, 0])", "i64[2] = 7 5"},
      {"scatter_elements([1, 2, 3], [2, 2], [4, 5], reduction=add)", "i64[3] = 1 2 12"},
      {"scatter_elements([1, 2, 3], [2, 2], [4, -9], reduction=mean)", "i64[3] = 1 2 -1"},
      {"m = reshape([1, 2, 3, 4, 5, 6], [2, 3]) y = transpose(m)", "i64[3, 2] = 1 4 2 5 3 6"},
      {"m = reshape([0, 7, 7, 0], [2, 2]) y = nonzero(m)", "i64[2, 2] = 0 1 1 0"},
      {"m = reshape([1, 2, 3, 4], [2, 2]) i = reshape([1, 0], [2, 1]) "
       "a = gather_elements(m, i, axis=1) b = gather_nd(m, i) c = gather_nd(m, i, batch_dims=1)",
       "i64[2, 1] = 2 3; i64[2, 2] = 3 4 1 2; i64[2] = 2 3"},
      {"i = reshape([3, 0], [2, 1]) y = scatter_nd([1, 2, 3, 4], i, [8, 9])", "i64[4] = 9 2 3 8"},
  });
}

TEST(Work, CountsMultiplications) {
  const std::pair<const char*, double> rows[] = {
      {"matmul(f32[2, 1, 3, 4], f32[5, 4, 6], f32[6])", 10 * 3 * 4 * 6},
      {"conv(f32[1, 4, 9, 9], f32[6, 2, 3, 3], pads=[1, 1, 1, 1])", 6 * 81 * 2 * 9},
      {"conv_transpose(f32[1, 4, 5], f32[4, 3, 3], strides=[2], group=2)", 5 * 4 * 3 * 3},
      {"deform_conv(f32[1, 2, 4, 4], f32[5, 2, 2, 2], _, f32[1, 8, 3, 3])", 5 * 9 * 2 * 4},
      {"causal_conv(f32[2, 8, 5], f32[8, 1, 4])", 2 * 8 * 5 * 4},
      {"attention(f32[2, 8, 3, 16], f32[2, 2, 5, 16], f32[2, 2, 5, 4], is_causal=true)",
       2 * 8 * 3 * 5 * (16 + 4)},
      {"lstm(f32[11, 3, 5], f32[2, 24, 5], f32[2, 24, 6], direction=bidirectional)",
       11 * 3 * 2 * 24 * (5 + 6)},
      {"linear_attention(f32[2, 5, 32], f32[2, 5, 16], f32[2, 5, 6], q_num_heads=4, "
       "kv_num_heads=2, update_rule=delta)",
       2 * 5 * 8 * 3 * (4 + 2 + 2)},
      {"grouped_matmul(f32[7, 4], f32[3, 4, 5], i64[7, 2])", 7 * 2 * 4 * 5},
      {"einsum(f32[2, 3, 4], f32[2, 5, 4], equation=\"bik,bjk->bij\")", 2 * 3 * 4 * 5},
      // The matrix meets the vector first.
      {"einsum(f32[30, 40], f32[40, 50], f32[50], equation=\"ij,jk,k->i\")", 40 * 50 + 30 * 40},
      // An axis of one operand alone is summed before the product.
      {"einsum(f32[9, 3, 4], f32[4, 5], equation=\"sik,kj->ij\")", 3 * 4 * 5},
      {"einsum(f32[3], f32[4], equation=\"i,j->ij\")", 0},
      {"softmax(f32[3, 4])", 0},
  };
  for (const auto& [row, macs] : rows) {
    EXPECT_EQ(OfLastNode(row, [](const NodeView& node) { return node.op().work(node).macs; }), macs)
        << row;
  }
}

TEST(Work, CountsOtherArithmetic) {
  const std::pair<const char*, double> rows[] = {
      {"add_n(f32[6], f32[6], f32[1])", 2 * 6},
      {"matmul(f32[3, 4], f32[4, 5], f32[5])", 3 * 5},
      {"max_pool(f32[1, 2, 4, 4], kernel_shape=[2, 2])", 2 * 9 * 4},
      {"reduce_sum(f32[3, 4], [1])", 12},
      {"transpose(f32[3, 4])", 0},
      {"resize(f32[1, 1, 2, 2], _, [1, 1, 4, 4])", 0},
      {"resize(f32[1, 1, 2, 2], _, [1, 1, 4, 4], mode=linear)", 16 * 4 * 2},
      {"dft(f32[3, 8, 2])", 3 * 5 * 8 * 3},
      {"dropout(f32[8], 0.5, 0)", 0},
  };
  for (const auto& [row, ops] : rows) {
    EXPECT_EQ(OfLastNode(row, [](const NodeView& node) { return node.op().work(node).vector_ops; }),
              ops)
        << row;
  }
}

TEST(Work, LookupsMoveOnlyWhatTheyTouch) {
  const std::pair<const char*, double> rows[] = {
      {"gather(u8[1000, 16], u8[3])", 48 + 3 + 48},
      {"update_cache(u8[1, 1000, 16], u8[1, 2, 16])", 32 + 32},
      {"rotary_embedding(u8[1, 2, 64], u8[1000, 8], u8[1000, 8])", 128 + 2 * 16 + 128},
      {"grouped_matmul(u8[1, 4], u8[64, 4, 5], u8[1, 2])", 4 + 2 * 20 + 2 + 10},
  };
  for (const auto& [row, bytes] : rows) EXPECT_EQ(OfLastNode(row, BytesMoved), bytes) << row;
}

TEST(Dropout, PassesThroughUnlessItTrainsOrItsMaskIsRead) {
  const auto passes = [](const NodeView& node) { return node.op().passes_through(node); };
  EXPECT_TRUE(OfLastNode("dropout(f32[8], 0.5)", passes));
  EXPECT_TRUE(OfLastNode("dropout(f32[8], 0.0, 1)", passes));
  EXPECT_FALSE(OfLastNode("dropout(f32[8], 0.5, 1)", passes));
  EXPECT_FALSE(OfLastNode("y, mask = dropout(f32[8])", passes));
}

TEST(Refusals, NameTheCause) {
  const Row rows[] = {
      {"add(f32[2], f32[3])", "[2] and [3] do not broadcast"},
      {"reshape(f32[2, 3], [4, -1])", "cannot be reshaped"},
      {"transpose(f32[2, 3], [0, 0])", "axis 0 is named twice"},
      {"slice(f32[4], [0], [4], [0], [0])", "step is 0"},
      {"concat(f32[2, 3], f32[3, 3], axis=1)", "cannot be joined"},
      {"tile(f32[4], [9223372036854775807])", "overflows"},
      {"softmax(f32[4], axis=1)", "axis 1 is out of range"},
      {"gather([1, 2], 2)", "index 2 is out of range"},
      {"gather_nd(f32[4], i64[3, 2])", "do not suit"},
      {"scatter_elements(f32[4], i64[2], f32[3])", "'updates' has the shape [3], but needs [2]"},
      {"matmul(f32[2, 3], f32[4, 5])", "inner sizes are 3 and 4"},
      {"conv(f32[1, 3, 8], f32[4, 2, 3])", "the image has 3 channels"},
      {"conv(f32[1, 2, 2], f32[4, 2, 3])", "larger than the padded image"},
      {"group_norm(f32[1, 6, 4], num_groups=4)", "do not divide into 4 groups"},
      {"attention(f32[1, 3, 4, 8], f32[1, 2, 4, 8], f32[1, 2, 4, 8])", "3 query heads"},
      {"lstm(f32[7, 3, 5], f32[1, 12, 5], f32[1, 16, 4])", "but needs [1, 16, 5]"},
      {"einsum(f32[2, 3], f32[4], equation=\"ij,j\")", "must have the size 3"},
      {"einsum(f32[2, 3], equation=\"ij->k\")", "new or repeated letter"},
      {"einsum(f32[2, 3], equation=\"i.j\")", "only letters and one ellipsis"},
      {"depth_to_space(f32[1, 6, 2, 2], blocksize=2)", "does not divide"},
      {"resize(f32[2, 2])", "needs scales or sizes"},
      {"top_k(f32[3], 4)", "k is 4"},
      {"reinterpret(u8[4], [3, 3], to=u4)", "too small"},
  };
  for (const auto& [graph, cause] : rows) {
    EXPECT_THAT(ErrorOf([&] { BindRow(graph); }), HasSubstr(cause)) << graph;
  }
}

}  // namespace
}  // namespace graphcost
