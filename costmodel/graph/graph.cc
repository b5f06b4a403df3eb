#include "costmodel/graph/graph.h"

#include <algorithm>

#include "base/error.h"

namespace graphcost {

Graph::Graph() : arena_(std::make_shared<Arena>()) { blocks_.Add({}); }

Graph Graph::Derive() const {
  Graph derived;
  derived.name = name;
  derived.source_format = source_format;
  derived.inherited_arenas_ = inherited_arenas_;
  derived.inherited_arenas_.push_back(arena_);
  return derived;
}

NodeId Graph::SoleReader(TensorId id) const {
  if (tensors_[id].reads != 1 || tensors_[id].exports != 0) return {};
  for (const Use& use : uses(id)) {
    if (static_cast<size_t>(use.slot) < nodes_[use.user].inputs.size()) return use.user;
  }
  return {};
}

bool Graph::RunsBefore(NodeId a, NodeId b) const {
  const int32_t position = nodes_[a].position;
  if (position != nodes_[b].position) return position < nodes_[b].position;
  // An inserted node shares the position of its neighbour.
  for (NodeId id = nodes_[a].next; id && nodes_[id].position == position; id = nodes_[id].next) {
    if (id == b) return true;
  }
  return false;
}

std::span<const std::string_view> Graph::MakeNames(std::string_view node_name) {
  return arena_->Copy(absl::Span<const std::string_view>({arena_->Text(node_name)}));
}

void Graph::Reserve(size_t tensors, size_t nodes) {
  tensors_.reserve(tensors);
  nodes_.reserve(nodes);
}

TensorId Graph::AddTensor(const Tensor& tensor) {
  return tensors_.Add({.dtype = tensor.dtype,
                       .shape = tensor.shape,
                       .role = tensor.role,
                       .name = tensor.name,
                       .data = tensor.data,
                       .declared = tensor.declared});
}

TensorId Graph::AddConstant(DType dtype, absl::Span<const Dim> dims,
                            absl::Span<const Scalar> value) {
  const Shape shape(dims, *arena_);
  Require(std::cmp_equal(value.size(), shape.elements()),
          "a constant of shape {} cannot hold {} values", shape, value.size());
  const std::span<Scalar> data = arena_->Copy(value);
  for (Scalar& element : data) element = element.As(dtype);
  return AddTensor({.dtype = dtype, .shape = shape, .role = Role::kConstant, .data = data.data()});
}

TensorId Graph::AddInts(absl::Span<const Dim> values) {
  absl::InlinedVector<Scalar, 8> scalars;
  for (const Dim value : values) scalars.push_back(Scalar::Int(value));
  return AddConstant(DType::kI64, {std::ssize(values)}, scalars);
}

void Graph::AddOutput(TensorId id, std::string_view output_name) {
  AddBodyOutput(kMain, id);
  output_names_.push_back(arena_->Text(output_name));
}

void Graph::AddBodyOutput(BlockId body, TensorId id) {
  blocks_[body].outputs.push_back(id);
  ++tensors_[id].exports;
}

NodeId Graph::Append(const NodeSpec& spec, BlockId block) {
  const NodeId id = Create(spec);
  Link(id, block, blocks_[block].last, {});
  return id;
}

NodeId Graph::InsertBefore(NodeId next, const NodeSpec& spec) {
  const NodeId id = Create(spec);
  Link(id, nodes_[next].block, nodes_[next].previous, next);
  return id;
}

NodeId Graph::InsertAfter(NodeId previous, const NodeSpec& spec) {
  const NodeId id = Create(spec);
  Link(id, nodes_[previous].block, previous, nodes_[previous].next);
  return id;
}

void Graph::MoveBefore(NodeId id, NodeId next) {
  Unlink(id);
  Link(id, nodes_[next].block, nodes_[next].previous, next);
}

void Graph::Remove(NodeId id) {
  for (const BlockId body : nodes_[id].bodies) {
    for (const TensorId output : blocks_[body].outputs) --tensors_[output].exports;
    blocks_[body].outputs.clear();
    while (blocks_[body].last) Remove(blocks_[body].last);
  }
  DetachUses(id);
  Unlink(id);
  for (const TensorId output : nodes_[id].outputs) {
    if (output && tensors_[output].producer == id) tensors_[output].producer = {};
  }
}

void Graph::SetInput(NodeId id, size_t slot, TensorId input) {
  const TensorId old = Operand(id, slot);
  DetachUse(id, slot);
  Operand(id, slot) = input;
  AttachUse(id, slot);
  if (slot >= nodes_[id].inputs.size()) return;
  for (const NodeId member : nodes_[id].members) {
    for (size_t i = 0; i < nodes_[member].inputs.size(); ++i) {
      if (Operand(member, i) == old) Operand(member, i) = input;
    }
  }
}

void Graph::ReplaceUses(TensorId from, TensorId to) {
  if (from == to) return;
  while (const Use* use = tensors_[from].first_use) SetInput(use->user, use->slot, to);
  for (size_t block = 0; tensors_[from].exports > 0; ++block) {
    for (TensorId& output : blocks_[BlockId(block)].outputs) {
      if (output != from) continue;
      output = to;
      ++tensors_[to].exports;
      if (--tensors_[from].exports == 0) return;
    }
  }
}

NodeId Graph::Enclose(absl::Span<const NodeId> members, NodeId at, NodeSpec spec) {
  using TensorList = absl::InlinedVector<TensorId, 8>;
  const int32_t visit = ++visits_;
  const auto collect = [&](std::span<const TensorId> tensors, TensorList& list) {
    for (const TensorId id : tensors) {
      if (id && std::exchange(tensors_[id].last_visit, visit) != visit) list.push_back(id);
    }
  };
  TensorList inputs, results, after;
  absl::InlinedVector<NodeId, 8> flat;
  for (const NodeId member : members) {
    const Node& node = nodes_[member];
    collect(node.inputs, inputs);
    collect(node.outputs, results);
    flat.insert(flat.end(), node.members.begin(), node.members.end());
    if (node.members.empty()) flat.push_back(member);
    DetachUses(member);
  }
  for (const NodeId member : members) collect(nodes_[member].after, after);

  TensorList outputs(spec.outputs.begin(), spec.outputs.end());
  for (const TensorId result : results) {
    const bool read = tensors_[result].reads + tensors_[result].exports > 0;
    if (read && spec.outputs.empty()) outputs.push_back(result);
  }
  if (outputs.empty()) outputs.push_back(results.back());

  spec.inputs = inputs;
  spec.outputs = outputs;
  spec.after = after;
  const NodeId id = InsertBefore(at, spec);
  nodes_[id].members = arena_->Copy(flat);
  for (const NodeId member : members) Unlink(member);
  // What waited for a result that is now hidden waits for the fusion.
  for (const TensorId result : results) {
    if (tensors_[result].producer != id) ReplaceUses(result, outputs.front());
  }
  return id;
}

void Graph::Rollback(Checkpoint checkpoint) {
  for (size_t index = nodes_.size(); index-- > checkpoint.nodes;) {
    if (nodes_[NodeId(index)].block) Remove(NodeId(index));
  }
  nodes_.resize(checkpoint.nodes);
  tensors_.resize(checkpoint.tensors);
}

NodeId Graph::Create(const NodeSpec& spec) {
  if (nodes_.size() >= kMaxNodes) {
    Fail(Error::Code::kResourceExhausted, "the graph has more than {} nodes", kMaxNodes);
  }
  const size_t slots = spec.inputs.size() + spec.after.size();
  const NodeId id = nodes_.Add({.op = spec.op,
                                .attributes = spec.attributes,
                                .inputs = arena_->Copy(spec.inputs),
                                .outputs = arena_->Copy(spec.outputs),
                                .after = arena_->Copy(spec.after),
                                .bodies = arena_->Copy(spec.bodies),
                                .origin = spec.origin,
                                .uses = arena_->Allocate<Use>(slots).data()});
  for (size_t slot = 0; slot < slots; ++slot) AttachUse(id, slot);
  for (const TensorId output : spec.outputs) {
    if (output) tensors_[output].producer = id;
  }
  return id;
}

void Graph::Link(NodeId id, BlockId block, NodeId previous, NodeId next) {
  Node& node = nodes_[id];
  node.block = block;
  node.previous = previous;
  node.next = next;
  node.position = next ? nodes_[next].position : previous ? nodes_[previous].position + 1 : 0;
  (previous ? nodes_[previous].next : blocks_[block].first) = id;
  (next ? nodes_[next].previous : blocks_[block].last) = id;
}

void Graph::Unlink(NodeId id) {
  Node& node = nodes_[id];
  (node.previous ? nodes_[node.previous].next : blocks_[node.block].first) = node.next;
  (node.next ? nodes_[node.next].previous : blocks_[node.block].last) = node.previous;
  node.block = {};
}

void Graph::AttachUse(NodeId id, size_t slot) {
  const TensorId operand = Operand(id, slot);
  if (!operand) return;
  Tensor& tensor = tensors_[operand];
  Use& use = nodes_[id].uses[slot];
  use = {.user = id, .slot = static_cast<int32_t>(slot), .next = tensor.first_use};
  if (use.next != nullptr) use.next->previous = &use;
  tensor.first_use = &use;
  tensor.reads += slot < nodes_[id].inputs.size();
}

void Graph::DetachUse(NodeId id, size_t slot) {
  const TensorId operand = Operand(id, slot);
  if (!operand) return;
  Tensor& tensor = tensors_[operand];
  const Use& use = nodes_[id].uses[slot];
  (use.previous != nullptr ? use.previous->next : tensor.first_use) = use.next;
  if (use.next != nullptr) use.next->previous = use.previous;
  tensor.reads -= slot < nodes_[id].inputs.size();
}

void Graph::DetachUses(NodeId id) {
  const size_t slots = nodes_[id].inputs.size() + nodes_[id].after.size();
  for (size_t slot = 0; slot < slots; ++slot) DetachUse(id, slot);
}

// A node's lists are in this graph's own arena. They are const so that only the graph edits them.
TensorId& Graph::Operand(NodeId id, size_t slot) {
  const Node& node = nodes_[id];
  const size_t inputs = node.inputs.size();
  return const_cast<TensorId&>(slot < inputs ? node.inputs[slot] : node.after[slot - inputs]);
}

}  // namespace graphcost
