// Ops that show or copy a tensor's elements in another arrangement.

#include <algorithm>
#include <numeric>

#include "costmodel/importers/torch/writers.h"

namespace graphcost::torch::write {
namespace {

constexpr int64_t kContiguousFormat = 1;

std::vector<TensorId> SliceOperands(Invocation& call, TensorId x, int axis, const Term& start,
                                    const Term& end) {
  return {x, call.List({start}), call.List({end}), call.List({Term::Int(axis)})};
}

}  // namespace

void Alias(Invocation& call) { call.Forward(call.Operand(call.TermOr("self", 0))); }

void Reshape(Invocation& call) {
  if (call.type("self").dtype != call.result().dtype) return Reinterpret(call);
  if (call.type("self").sizes == call.result().sizes) return Alias(call);
  call.YieldReshaped(call.Operand("self"));
}

// Flattening copies a tensor exactly when it is not contiguous, which only the runtime knows.
void Contiguous(Invocation& call) {
  if (call.Integer("memory_format", kContiguousFormat) != kContiguousFormat) return Alias(call);
  call.YieldReshaped(call.Reshaped(call.Operand("self"), {Term::Int(-1)}));
}

void Clone(Invocation& call) {
  if (call.Has("memory_format")) return Contiguous(call);
  call.Yield("tile", {call.Operand("self"), call.List(Terms(call.result().rank(), Term::Int(1)))});
}

void Convert(Invocation& call) {
  if (call.type("self").dtype == call.result().dtype) return Alias(call);
  call.Yield("cast", {call.Operand("self")}, {{"to", std::string(NameOf(call.result().dtype))}});
}

void Reinterpret(Invocation& call) {
  call.Yield("reinterpret", {call.Operand("self"), call.ResultShape()},
             {{"to", std::string(NameOf(call.result().dtype))}});
}

void Swap(Invocation& call) {
  Ints order(call.type("self").rank());
  std::iota(order.begin(), order.end(), 0);
  const bool axes = call.Has("axis0");
  const int first = call.Axis(axes ? "axis0" : "dim0", -2);
  const int second = call.Axis(axes ? "axis1" : "dim1", -1);
  std::swap(order[first], order[second]);
  call.Yield("transpose", {call.Operand("self")}, {ListAttribute("perm", order)});
}

// Each of meshgrid's lists runs along its own axis, but "xy" swaps the first two.
void Broadcast(Invocation& call) {
  const Terms& tensors = call.operation["tensors"].terms;
  const bool swaps = call.operation["indexing"].text == "xy" && tensors.size() > 1;
  for (size_t i = 0; i < tensors.size(); ++i) {
    TensorId source = call.Operand(tensors[i]);
    if (call.operation.type() == "meshgrid") {
      Terms sizes(tensors.size(), Term::Int(1));
      sizes[swaps && i < 2 ? 1 - i : i] = Term::Int(-1);
      source = call.Reshaped(source, sizes);
    }
    call.Emit("expand", {source, call.List(call.result(i).sizes)}, {}, {call.out(i)});
  }
}

void Slice(Invocation& call) {
  const Term start = call.TermOr("start", 0);
  const Term end = call.TermOr("end", INT64_MAX);
  const Term step = call.TermOr("step", 1);
  // Tracing records a slice for each ":" in a subscript.
  if (start.Is(0) && end.Is(INT64_MAX) && step.Is(1)) return Alias(call);
  std::vector<TensorId> operands =
      SliceOperands(call, call.Operand("self"), call.Axis("dim", 0), start, end);
  if (!step.Is(1)) operands.push_back(call.List({step}));
  call.Yield("slice", std::move(operands));
}

// Where it starts costs nothing.
void Narrow(Invocation& call) {
  call.Yield("slice", SliceOperands(call, call.Operand("self"), call.Axis("dim", 0), Term::Int(0),
                                    call.TermOr("length", 0)));
}

void Split(Invocation& call) {
  const int axis = call.Axis("dim", 0);
  Terms sizes;
  for (size_t part = 0; part < call.operation.results.size(); ++part) {
    RequireCovered(axis < call.result(part).rank());
    sizes.push_back(call.result(part).sizes[axis]);
  }
  call.Yield("split", {call.Operand("self"), call.List(sizes)}, {IntAttribute("axis", axis)});
}

void Join(Invocation& call) {
  for (const Term& part : call.operation["tensors"].terms) {
    call.draft.inputs.push_back(call.Converted(part));
  }
  call.Yield();
}

// The shorter of the shape and the repeats gains leading ones.
void Repeat(Invocation& call) {
  const auto padded = [&](Terms terms) {
    const int64_t missing = call.result().rank() - std::ssize(terms);
    terms.insert(terms.begin(), std::max<int64_t>(missing, 0), Term::Int(1));
    return terms;
  };
  const Variable& x = call.type("self");
  const TensorId source = x.rank() == call.result().rank()
                              ? call.Operand("self")
                              : call.Reshaped(call.Operand("self"), padded(x.sizes));
  const Terms& repeats = call.operation[call.Has("dims") ? "dims" : "repeats"].terms;
  call.Yield("tile", {source, call.List(padded(repeats))});
}

void RepeatInterleave(Invocation& call) {
  RequireCovered(call.Has("self") && call.operation.tensor("repeats") == nullptr);
  const int after = call.Axis("dim", -1) + 1;
  Terms sizes = call.type("self").sizes;
  sizes.insert(sizes.begin() + after, Term::Int(1));
  const TensorId spaced = call.Reshaped(call.Operand("self"), sizes);
  sizes[after] = call.TermOr("repeats", 1);
  call.YieldReshaped(call.Emit("expand", {spaced, call.List(sizes)}));
}

// The pairs start at the last axis.
void Pad(Invocation& call) {
  Terms axes;
  while (2 * axes.size() < call.operation["pad"].terms.size()) {
    axes.push_back(Term::Int(-1 - std::ssize(axes)));
  }
  const std::string& given = call.operation["mode"].text;
  const std::string mode = given == "replicate"  ? "edge"
                           : given == "circular" ? "wrap"
                           : given.empty()       ? "constant"
                                                 : given;
  call.Yield("pad",
             {call.Operand("self"), call.Operand("pad"), call.Operand("value"), call.List(axes)},
             {IntAttribute("interleaved", 1), {"mode", mode}});
}

void Difference(Invocation& call) {
  RequireCovered(call.Integer("n", 1) == 1);
  const int axis = call.Axis("dim", -1);
  std::vector<TensorId> parts = {call.Operand("prepend"), call.Operand("self"),
                                 call.Operand("append")};
  std::erase(parts, TensorId());
  const TensorId all = call.Emit("concat", std::move(parts), {IntAttribute("axis", axis)});
  const auto part = [&](int64_t start, int64_t end) {
    return call.Emit("slice", SliceOperands(call, all, axis, Term::Int(start), Term::Int(end)));
  };
  call.Yield("sub", {part(1, INT64_MAX), part(0, -1)});
}

}  // namespace graphcost::torch::write
