#include <fmt/format.h>

#include <algorithm>

#include "costmodel/runtimes/delegate.h"
#include "costmodel/stages/constants.h"
#include "costmodel/timing/timing.h"

namespace graphcost {
namespace {

constexpr int32_t kFolded = -1;

// LiteRT cuts the graph into parts that run in turn, each as large as it can be. Here the
// delegate's have even numbers. Returns each node's.
IdMap<NodeId, int32_t> CutIntoParts(const Graph& graph, std::span<const NodeSupport> verdicts) {
  const IdMap<TensorId, bool> constants = FindConstants(graph);
  IdMap<NodeId, int32_t> parts(graph.node_ids(), kFolded);
  IdMap<TensorId, int32_t> ready_in(graph.tensor_ids(), 0);
  for (const NodeSupport& verdict : verdicts) {
    const Node& node = graph[verdict.node];
    if (constants[node.output()]) continue;
    int32_t part = 0;
    for (const TensorId input : node.inputs) {
      if (input) part = std::max(part, ready_in[input]);
    }
    if ((part % 2 == 0) != verdict.supported) ++part;
    parts[verdict.node] = part;
    for (const TensorId output : node.outputs) {
      if (output) ready_in[output] = part;
    }
  }
  return parts;
}

// By its number of nodes, whatever their work.
int32_t LargestDelegatedPart(const Graph& graph, const IdMap<NodeId, int32_t>& parts) {
  std::vector<int32_t> sizes(graph.node_ids() / 2 + 2);
  for (const NodeId id : graph.nodes()) {
    if (parts[id] % 2 == 0) ++sizes[parts[id] / 2];
  }
  return 2 * static_cast<int32_t>(std::ranges::max_element(sizes) - sizes.begin());
}

std::string Warning(const Graph& graph, std::span<const NodeSupport> verdicts, size_t on_cpu,
                    size_t all) {
  constexpr size_t kMostNamed = 3;
  std::vector<std::string> named;
  size_t refused = 0;
  for (const NodeSupport& verdict : verdicts) {
    if (!verdict.supported && ++refused <= kMostNamed)
      named.push_back(fmt::format("'{}' ({})", graph[verdict.node].name(), verdict.reason.Text()));
  }
  if (refused > kMostNamed)
    named.push_back(fmt::format("and {} more that `graphcost check` lists", refused - kMostNamed));
  return fmt::format(
      "the delegate refuses {}. That splits the graph, and it takes only the largest part: {} of "
      "{} "
      "nodes run on the CPU, at an assumed speed (--set cpu.gflops=N)",
      fmt::join(named, ", "), on_cpu, all);
}

// The CPU keeps floats in f32.
double HostBytes(const Kernel& kernel, double bytes) {
  return IsFloat(kernel.storage) ? bytes * BytesOf(DType::kF32) / BytesOf(kernel.storage) : bytes;
}

}  // namespace

void PartitionForDelegate(Graph& graph, const Target& target, Findings& findings) {
  const std::vector<NodeSupport> verdicts = CheckDelegate(graph, target);
  // Conversion forgets the devices that a file names.
  for (const NodeId id : graph.nodes()) {
    if (graph[id].origin.placement != Placement::kUnplaced)
      graph.EditOrigin(id).placement = Placement::kUnplaced;
  }
  if (std::ranges::all_of(verdicts, &NodeSupport::supported)) return;

  const IdMap<NodeId, int32_t> parts = CutIntoParts(graph, verdicts);
  const int32_t delegated = LargestDelegatedPart(graph, parts);
  size_t all = 0;
  size_t on_cpu = 0;
  for (const NodeId id : graph.nodes()) {
    all += parts[id] != kFolded;
    if (parts[id] == kFolded || parts[id] == delegated) continue;
    graph.EditOrigin(id).placement = Placement::kCpu;
    ++on_cpu;
  }
  findings.warnings.push_back(Warning(graph, verdicts, on_cpu, all));
}

bool LeavesDelegate(const Graph& graph, TensorId id) {
  const NodeId writer = graph[id].producer;
  if (!writer) return false;
  for (const Use& use : graph.uses(id)) {
    if (graph[use.user].origin.placement != graph[writer].origin.placement) return true;
  }
  return false;
}

KernelTime CpuTime(const Step& step, const DeviceProfile& device) {
  const double compute_us = step.flops() / (device.cpu.gflops * 1e3);
  const double memory_us = HostBytes(step.kernel, step.bytes()) / (device.cpu.bandwidth_gb_s * 1e3);
  return {.time_us = device.cpu.op_us + std::max(compute_us, memory_us),
          .compute_us = compute_us,
          .memory_us = memory_us,
          .bound = Bound::kCpu};
}

// A kernel converts between slices and a plain array, which the host copies. The delegate is
// entered and awaited once however the graph is cut, and that is the run's fixed cost.
KernelTime TransferTime(const Step& step, const Target& target) {
  KernelTime time = TimeKernel(step.kernel, target.device, target.costs);
  time.time_us +=
      HostBytes(step.kernel, step.kernel.written_bytes) / target.device.host_bytes_per_s * 1e6;
  time.bound = Bound::kLink;
  return time;
}

}  // namespace graphcost
