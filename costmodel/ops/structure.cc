// Control flow, sequences and optionals, which binding resolves, and the op that stands for any
// unknown one.

#include "costmodel/ops/structure.h"

#include "costmodel/ops/common.h"
#include "costmodel/ops/slicing.h"

namespace graphcost::ops {
namespace {

constexpr Op Structural(std::string_view name, Signature signature, int results = 1,
                        const Attributes& (*defaults)() = Defaults<SequenceAttributes>) {
  return {.name = name,
          .signature = signature,
          .results = results,
          .traits = trait::kStructural,
          .defaults = defaults};
}

void InferStackTrips(Inference& node) {
  Dims dims = node.shape(0).ToDims();
  const int axis = NormalizeAxis(node.attributes<AxisAttributes>().axis, node.shape(0).rank() + 1);
  dims.insert(dims.begin() + axis, node.scalar(1).integer());
  node.Set(0, node.dtype(0), dims);
}

Work UnknownWork(const NodeView& node) {
  const int64_t elements = node.wants(0) ? node.output().elements() : 0;
  return MovementWork(elements, elements);
}

constexpr Op kOps[] = {
    Structural("if", "condition:aux", kAnyNumber, Defaults<NoAttributes>),
    Structural("loop", "trips?:aux condition?:aux carried?...", kAnyNumber, Defaults<NoAttributes>),
    Structural("scan", "operands...", kAnyNumber, Defaults<ScanLoopAttributes>),
    Structural("while", "carried...", kAnyNumber, Defaults<NoAttributes>),
    Structural("sequence_map", "operands...", kAnyNumber),
    Structural("sequence", "elements?..."),
    Structural("sequence_at", "sequence position:host"),
    Structural("sequence_erase", "sequence position?:host"),
    Structural("sequence_insert", "sequence element position?:host"),
    Structural("sequence_join", "sequence"),
    Structural("sequence_length", "sequence"),
    Structural("sequence_split", "x split?:host"),
    Structural("optional", "element?"),
    Structural("optional_get", "optional"),
    Structural("optional_has", "optional?"),
    // Where a value enters or leaves a loop that is priced once. It costs nothing, and keeps
    // rewrites from taking the first trip's operand for every trip's, or the next trip's for
    // unused.
    {.name = "carry",
     .signature = "x",
     .traits = trait::kSideEffect,
     .infer = InferLikeInput,
     .work = CopyWork,
     .passes_through = [](const NodeView&) { return true; }},
    {.name = "stack_trips",
     .signature = "x trips:host",
     .defaults = Defaults<AxisAttributes>,
     .infer = InferStackTrips,
     .work = CopyWork},
    {.name = "unknown",
     .signature = "operands?...",
     .results = kAnyNumber,
     .traits = trait::kRandom,
     .defaults = Defaults<UnknownAttributes>,
     .work = UnknownWork},
};

}  // namespace

std::string_view FileOpName(const Node& node) {
  if (!node.origin.source_op.empty()) return node.origin.source_op;
  return node.Is(kUnknown) ? std::string_view(node.As<UnknownAttributes>().type) : node.op->name;
}

size_t BodyCount(const Op& op) {
  if (&op == &kIf || &op == &kWhile) return 2;
  return &op == &kLoop || &op == &kScanLoop || &op == &kSequenceMap ? 1 : 0;
}

constinit const Op& kIf = Named(kOps, "if");
constinit const Op& kLoop = Named(kOps, "loop");
constinit const Op& kScanLoop = Named(kOps, "scan");
constinit const Op& kWhile = Named(kOps, "while");
constinit const Op& kSequenceMap = Named(kOps, "sequence_map");
constinit const Op& kSequence = Named(kOps, "sequence");
constinit const Op& kSequenceAt = Named(kOps, "sequence_at");
constinit const Op& kSequenceErase = Named(kOps, "sequence_erase");
constinit const Op& kSequenceInsert = Named(kOps, "sequence_insert");
constinit const Op& kSequenceJoin = Named(kOps, "sequence_join");
constinit const Op& kSequenceLength = Named(kOps, "sequence_length");
constinit const Op& kSequenceSplit = Named(kOps, "sequence_split");
constinit const Op& kOptional = Named(kOps, "optional");
constinit const Op& kOptionalGet = Named(kOps, "optional_get");
constinit const Op& kOptionalHas = Named(kOps, "optional_has");
constinit const Op& kStackTrips = Named(kOps, "stack_trips");
constinit const Op& kUnknown = Named(kOps, "unknown");

std::span<const Op> StructureOps() { return kOps; }

}  // namespace graphcost::ops
