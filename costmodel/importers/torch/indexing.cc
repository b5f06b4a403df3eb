// Ops that make tensors, and those that read or write at positions.

#include <algorithm>

#include "costmodel/importers/torch/rules.h"
#include "costmodel/importers/torch/writers.h"

namespace graphcost::torch::write {
namespace {

// A subscript's tensors, and the axes that they index and leave.
struct Subscript {
  explicit Subscript(Invocation& call) {
    const int rank = call.type("self").rank();
    int axis = 0;
    for (const Term& index : call.operation["indices"].terms) {
      if (index.tensor == nullptr) {
        left.push_back(axis++);
        continue;
      }
      tensors.push_back(call.Operand(index));
      masks |= index.tensor->dtype == DType::kBool;
      const int covered = index.tensor->dtype == DType::kBool ? index.tensor->rank() : 1;
      for (int i = 0; i < covered; ++i) indexed.push_back(axis++);
    }
    RequireCovered(!indexed.empty() && axis <= rank && (!masks || tensors.size() == 1));
    while (axis < rank) left.push_back(axis++);
  }

  bool adjacent() const { return indexed.back() - indexed.front() + 1 == std::ssize(indexed); }

  std::vector<TensorId> tensors;
  bool masks = false;
  Ints indexed;
  Ints left;
};

TensorId Expanded(Invocation& call, TensorId tensor, const Variable& like) {
  return call.Emit("expand", {tensor, call.List(like.sizes)});
}

}  // namespace

void Fill(Invocation& call) {
  const bool ones = IsAmong(call.operation.type(), "ones new_ones ones_like");
  const Term value = call.TermOr(call.Has("s") ? "s" : "fill_value", ones ? 1 : 0);
  call.Yield("fill", {call.ResultShape(), call.Converted(value)});
}

void Range(Invocation& call) {
  call.Yield("range", {call.Converted(call.TermOr("start", 0)), call.Operand("end"),
                       call.Operand(call.TermOr("step", 1))});
}

// Later operations name the tensor that a slice was taken from, and must see what was written.
void Overwrite(Invocation& call) {
  const Variable& target = call.type("self");
  const Variable& base = BaseOf(target);
  const TensorId update =
      Expanded(call, call.Operand(call.TermOr(call.Has("src") ? "src" : "value", 0)), target);
  if (&base == &target) return call.Yield("update_slice", {call.Operand("self"), update});
  const TensorId whole = call.Emit("update_slice", {call.scope.TensorOf(base), update});
  if (call.scope.block == Graph::kMain) call.scope.tensors[base.index] = whole;
  call.Forward(update);
}

// The indexed axes become one. Adding the indices gives their common shape, and stays in range.
void Index(Invocation& call) {
  const Subscript subscript(call);
  const Variable& x = call.type("self");
  const int64_t axis = subscript.adjacent() ? subscript.indexed.front() : 0;
  TensorId table = call.Operand("self");
  if (!subscript.adjacent()) {
    Ints order = subscript.indexed;
    order.insert(order.end(), subscript.left.begin(), subscript.left.end());
    table = call.Emit("transpose", {table}, {ListAttribute("perm", order)});
  }
  if (subscript.indexed.size() > 1) {
    Terms sizes;
    for (const int64_t other : subscript.left) sizes.push_back(x.sizes[other]);
    sizes.insert(sizes.begin() + axis, Term::Int(-1));
    table = call.Reshaped(table, sizes);
  }
  const TensorId indices = subscript.masks
                               ? call.Reshaped(subscript.tensors.front(), {Term::Int(-1)})
                               : call.Sum(subscript.tensors);
  call.Yield(subscript.masks ? "compress" : "gather", {table, indices},
             {IntAttribute("axis", axis)});
}

void IndexPut(Invocation& call) {
  const Subscript subscript(call);
  const TensorId x = call.Operand("self");
  const TensorId indices = call.Sum(subscript.tensors);
  if (subscript.masks && call.type("values").rank() == 0) {
    const TensorId mask =
        call.Emit("align", {indices, x}, {IntAttribute("axis", subscript.indexed.front())});
    return call.Yield("where", {mask, call.Operand("values"), x});
  }
  call.Yield("update_slice", {x, call.Operand("values"), indices});
}

void IndexCopy(Invocation& call) {
  const TensorId source = call.Operand("source");
  const TensorId along = call.Emit("align", {call.Operand("index"), source},
                                   {IntAttribute("axis", call.Axis("dim", 0))});
  call.draft.inputs = {call.Operand("self"), Expanded(call, along, call.type("source")), source};
  call.Yield();
}

// Only as much of the source as there are indices is read.
void Scatter(Invocation& call) {
  const Variable& index = call.type("index");
  TensorId& updates = call.draft.inputs[2];
  if (!updates) {
    updates = Expanded(call, call.Converted(call.TermOr("value", 0)), index);
  } else if (call.type("src").sizes != index.sizes) {
    updates = call.Emit(
        "slice", {updates, call.List(Terms(index.rank(), Term::Int(0))), call.List(index.sizes)});
  }
  call.Yield();
}

void OneHot(Invocation& call) {
  RequireCovered(call.result().rank() > 0 && call.Has("num_classes"));
  call.Yield("one_hot", {call.Operand("self"), call.Operand("num_classes"),
                         call.List({Term::Int(0), Term::Int(1)})});
}

// Also torch.where with its condition alone, which gives a list for each axis.
void NonZero(Invocation& call) {
  if (call.Has("other")) return call.Yield();
  const TensorId positions = call.Emit("nonzero", {call.Operand("self")});
  call.Yield(call.operation.type() == "nonzero" ? "transpose" : "unstack", {positions});
}

void ArgSort(Invocation& call) { call.EmitOwn(call.draft.inputs, {{}, call.out()}); }

}  // namespace graphcost::torch::write
