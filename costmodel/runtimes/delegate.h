#pragma once

#include <span>

#include "costmodel/ops/node_view.h"
#include "costmodel/runtimes/lower.h"
#include "costmodel/transforms/findings.h"

// How LiteRT runs a graph with its GPU delegate, beyond the stages.

namespace graphcost {

// Places on the CPU the nodes that the delegate does not get, and warns of them. By default it gets
// only the largest of the parts that its refusals leave.
void PartitionForDelegate(Graph& graph, const Target& target, Findings& findings);

// Whether a tensor is written on the CPU and read on the GPU, or the reverse.
bool LeavesDelegate(const Graph& graph, TensorId id);

KernelTime CpuTime(const Step& step, const DeviceProfile& device);
KernelTime TransferTime(const Step& step, const Target& target);

// Whether it transposes between channels first and last, in a graph that once converted has them
// last throughout.
bool OnlyMovesChannels(const NodeView& node, const Storage& storage);

// Completes the description of the kernel that computes `components`.
void AdaptToDelegate(const Graph& graph, std::span<const NodeId> components, const Storage& storage,
                     const Target& target, Kernel& kernel);

}  // namespace graphcost
