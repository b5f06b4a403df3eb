#include "costmodel/ops/random.h"

#include "costmodel/ops/common.h"

namespace graphcost::ops {
namespace {

// Philox takes ten rounds of four operations to make four numbers.
constexpr float kDrawOps = 10;

struct RandomAttributes {
  std::optional<DType> dtype;
  int64_t sample_size = 1;  // Of multinomial.

  void Describe(Fields& field) {
    field("dtype", dtype);
    field("sample_size", sample_size);
  }
};

DType ResultType(const NodeView& node, DType fallback) {
  return node.attributes<RandomAttributes>().dtype.value_or(fallback);
}

void InferRandom(Inference& node) { node.Set(0, ResultType(node, DType::kF32), node.ints(0)); }
void InferRandomLike(Inference& node) {
  node.Set(0, ResultType(node, node.dtype(0)), node.shape(0));
}

Work DrawWork(const NodeView& node) {
  const int64_t elements = node.output().elements();
  return {.form = form::Elementwise{.elements = elements},
          .vector_ops = static_cast<double>(elements) * node.op().scalar.ops};
}

void InferMultinomial(Inference& node) {
  node.Set(0, ResultType(node, DType::kI32),
           {node.shape(0, 2, 2)[0], node.attributes<RandomAttributes>().sample_size});
}

Work MultinomialWork(const NodeView& node) {
  Work work =
      ReductionWork(form::Reduction::Kind::kScan, node.shape(0), AxisSet::Range(1, 2), 4, 1);
  work.vector_ops += DrawWork(node).vector_ops;
  return work;
}

enum DropoutSlot : size_t { kRatio = 1, kTraining };

void InferDropout(Inference& node) {
  RequireElements(node, kRatio, 1);
  RequireElements(node, kTraining, 1);
  node.SetLike(0, 0);
  node.Set(1, DType::kBool, node.shape(0));
}

// A flag that only the caller knows is taken to be set.
bool Drops(const NodeView& node) {
  const auto is_zero = [&](size_t slot) {
    return node.has(slot) && node.input(slot).has_value() && !node.scalar(slot).truth();
  };
  return node.has(kTraining) && !is_zero(kTraining) && !is_zero(kRatio);
}

bool DropsNothing(const NodeView& node) {
  return !Drops(node) && !(node.wants(1) && node.output(1).used());
}

Work DropoutWork(const NodeView& node) { return Drops(node) ? DrawWork(node) : CopyWork(node); }

constexpr Op Sampler(std::string_view name, Signature signature, void (*infer)(Inference&),
                     Work (*work)(const NodeView&) = DrawWork) {
  return {.name = name,
          .signature = signature,
          .traits = trait::kRandom,
          .defaults = Defaults<RandomAttributes>,
          .infer = infer,
          .work = work,
          .scalar = {kDrawOps + 2}};
}

constexpr Op kOps[] = {
    Sampler("random", "shape:host", InferRandom),
    Sampler("random_like", "like:type", InferRandomLike),
    Sampler("bernoulli", "probabilities:aux", InferRandomLike),
    Sampler("multinomial", "logits", InferMultinomial, MultinomialWork),
    {.name = "dropout",
     .signature = "x ratio?:host training?:host",
     .results = 2,
     .traits = trait::kRandom,
     .infer = InferDropout,
     .work = DropoutWork,
     .passes_through = DropsNothing,
     .scalar = {kDrawOps + 3}},
};

}  // namespace

constinit const Op& kDropout = Named(kOps, "dropout");

std::span<const Op> RandomOps() { return kOps; }

}  // namespace graphcost::ops
