#include "costmodel/ops/registry.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <random>

#include "costmodel/ops/builder.h"
#include "costmodel/ops/common.h"
#include "costmodel/ops/traffic.h"

namespace graphcost {
namespace {

std::string ManualRow(const Op& op) {
  std::string operands, attributes;
  for (const Operand& operand : op.signature.operands()) {
    const bool host = operand.kind == Operand::Kind::kHost;
    operands += fmt::format(" {0}{1}{0}{2}{3}", host ? "*" : "", operand.name,
                            operand.optional ? "?" : "", operand.variadic ? "…" : "");
  }
  for (const Attribute& field : op.defaults().ToList()) attributes += " " + field.name;
  return fmt::format("| `{}` |{} |{} | {} |", op.name, operands, attributes,
                     op.results == kAnyNumber ? "any" : std::to_string(op.results));
}

TEST(Registry, IsWhatTheManualLists) {
  std::vector<std::string> listed;
  std::ifstream manual("docs/ops.md");
  std::string line;
  while (std::getline(manual, line) && line != "## The ops") continue;
  while (std::getline(manual, line)) {
    if (line.starts_with("| `")) listed.push_back(line);
  }
  for (const Op* op : ops::All()) {
    EXPECT_EQ(std::erase(listed, ManualRow(*op)), 1) << "docs/ops.md needs\n" << ManualRow(*op);
  }
  EXPECT_THAT(listed, testing::IsEmpty());
}

TEST(Registry, HasNoNameTwice) {
  for (const Op* op : ops::All()) EXPECT_EQ(ops::Find(op->name), op) << op->name;
}

// Nodes with small and awkward operands and attributes, most of them wrong.
class RandomNodes {
 public:
  NodeId Add(Graph& graph, const Op& op) {
    NodeDraft draft{.op = &op};
    rank_ = Below(5);
    size_ = 1 + Below(4);
    for (const Operand& operand : op.signature.operands()) {
      for (int copies = operand.variadic ? 1 + Below(2) : 1; copies > 0; --copies) {
        const bool skipped = operand.optional && Below(3) != 0;
        draft.inputs.push_back(skipped ? TensorId() : Constant(graph, operand.kind));
      }
    }
    for (int count = 1 + Below(std::min(op.results, 3)); count > 0; --count) {
      draft.outputs.push_back(graph.AddTensor());
    }
    for (Attribute& field : op.defaults().ToList()) {
      if (Below(2) == 0 && Vary(field)) draft.attributes.push_back(field);
    }
    return AppendDraft(graph, draft);
  }

 private:
  int Below(int limit) { return static_cast<int>(random_() % limit); }

  Scalar Number() {
    constexpr int64_t kAwkward[] = {-1, -2, 0, 0, 1, 2, 3, INT32_MAX, INT64_MAX, INT64_MIN};
    return Scalar::Int(Below(2) == 0 ? size_ : kAwkward[Below(std::size(kAwkward))]);
  }

  std::vector<Scalar> Numbers(int64_t count) {
    std::vector<Scalar> numbers(count);
    std::ranges::generate(numbers, [&] { return Number(); });
    return numbers;
  }

  TensorId Constant(Graph& graph, Operand::Kind kind) {
    Dims dims(kind == Operand::Kind::kHost ? Below(2) : Below(3) == 0 ? Below(5) : rank_);
    for (Dim& size : dims) size = Below(3) == 0 ? Below(5) : size_;
    return graph.AddConstant(Below(2) == 0 ? DType::kI64 : DType::kF32, dims,
                             Numbers(Product(dims)));
  }

  bool Vary(Attribute& field) {
    const char* const equations[] = {"ij,jk", "...i,...i->...", "ii", "i...,j", "ijk->kj", ","};
    if (field.name == "to") field.value = Below(2) == 0 ? "u8" : "f64";
    if (field.name == "equation") field.value = equations[Below(std::size(equations))];
    if (field.name == "layout") field.value = Below(2) == 0 ? "nhwc" : "nchw_vect_c";
    if (std::holds_alternative<Scalar>(field.value)) field.value = Number();
    if (std::holds_alternative<std::vector<Scalar>>(field.value)) field.value = Numbers(Below(3));
    return field.value != Attribute::Value("");
  }

  std::mt19937 random_{7};
  int rank_ = 0;
  int size_ = 0;
};

// Throws if the op refuses the node.
void InferAndUse(Graph& graph, NodeId id) {
  const Node& node = graph[id];
  const Op& op = *node.op;
  const NodeSpec spec{node.op, node.attributes, node.inputs, node.outputs};
  Inference inference(graph, spec);
  op.infer(inference);
  const Work work = op.work(inference);
  for (const double count : {work.macs, work.vector_ops, work.special_ops, BytesMoved(inference)}) {
    ASSERT_TRUE(std::isfinite(count) && count >= 0) << op.name << " counts " << count;
  }
  Ints strides = op.view != nullptr ? ops::DenseStrides(inference.shape(0)) : Ints();
  if (op.view != nullptr && op.view(inference, strides)) {
    ASSERT_EQ(strides.size(), inference.output().shape.rank()) << op.name;
  }
  if (op.passes_through != nullptr && op.passes_through(inference)) {
    ASSERT_EQ(inference.output().shape, inference.shape(0)) << op.name;
  }
  const auto small = [&](TensorId result) { return graph[result].elements() <= 256; };
  Folding folding(graph, spec);
  if (op.fold != nullptr && std::ranges::all_of(node.outputs, small)) op.fold(folding);
}

TEST(EveryOp, RefusesARandomNodeOrGivesItSaneWork) {
  RandomNodes nodes;
  std::vector<std::string_view> never_accepted;
  for (const Op* op : ops::All()) {
    if (op->infer == nullptr) continue;
    // Ops with many constraints accept few random nodes, so they get more tries.
    int accepted = 0;
    for (int tries = 0; tries < 1500 && accepted < 100; ++tries) {
      Graph graph;
      try {
        InferAndUse(graph, nodes.Add(graph, *op));
        ++accepted;
      } catch (const Error&) {
        continue;
      }
    }
    if (accepted == 0) never_accepted.push_back(op->name);
  }
  EXPECT_THAT(never_accepted, testing::SizeIs(testing::Lt(ops::All().size() / 10)));
}

}  // namespace
}  // namespace graphcost
