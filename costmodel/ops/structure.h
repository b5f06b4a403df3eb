#pragma once

#include <span>

#include "costmodel/graph/node.h"
#include "costmodel/ops/op.h"

namespace graphcost::ops {

struct ScanLoopAttributes {
  int64_t num_scan_inputs = 1;
  Ints scan_input_axes;
  Ints scan_output_axes;

  void Describe(Fields& field) {
    field("num_scan_inputs", num_scan_inputs);
    field("scan_input_axes", scan_input_axes);
    field("scan_output_axes", scan_output_axes);
  }
};

struct SequenceAttributes {
  int64_t axis = 0;
  bool new_axis = false;  // Joining stacks.
  bool keepdims = true;   // Splitting into single positions keeps the axis.

  void Describe(Fields& field) {
    field("axis", axis);
    field("new_axis", new_axis);
    field("keepdims", keepdims);
  }
};

struct UnknownAttributes {
  std::string type;   // The op's name in its file.
  std::string cause;  // For a known op: why its results' shapes could not be inferred.

  void Describe(Fields& field) {
    field("type", type);
    field("cause", cause);
  }
};

// What its file calls a node's op, or else what the graph does.
std::string_view FileOpName(const Node& node);

// How many bodies a node of this op has.
size_t BodyCount(const Op& op);

extern const Op& kIf;  // Bodies: then, else.
extern const Op&
    kLoop;  // Body: (trip, condition, carried...) to (condition, carried..., stacked...).
extern const Op& kScanLoop;  // Body: (carried..., slices...) to (carried..., stacked...).
extern const Op& kWhile;     // Bodies: (carried...) to (condition), (carried...) to (carried...).
extern const Op& kSequenceMap;  // Body: one element of each operand to one of each result.
extern const Op& kSequence;
extern const Op& kSequenceAt;
extern const Op& kSequenceErase;
extern const Op& kSequenceInsert;
extern const Op& kSequenceJoin;
extern const Op& kSequenceLength;
extern const Op& kSequenceSplit;
extern const Op& kOptional;
extern const Op& kOptionalGet;
extern const Op& kOptionalHas;
// What a loop that is priced once leaves in a bound graph: its operand, once for each trip, along
// a new axis.
extern const Op& kStackTrips;
// An op that no family has. Its results take their declared types, and it is priced by its bytes.
extern const Op& kUnknown;

std::span<const Op> StructureOps();

}  // namespace graphcost::ops
