#pragma once

#include <optional>

#include "absl/functional/function_ref.h"
#include "costmodel/graph/graph.h"
#include "costmodel/runtimes/kernels.h"
#include "costmodel/runtimes/runtime.h"
#include "costmodel/runtimes/storage.h"
#include "costmodel/timing/kernel.h"

namespace graphcost {

// One kernel of a run, with what the host does around it.
struct Step {
  enum class Kind : uint8_t {
    kNode,
    kCopy,      // Makes an operand of the node contiguous.
    kBias,      // Adds a convolution's bias to its result.
    kReformat,  // Converts a tensor that enters or leaves the node's engine.
    kTransfer,  // Carries an operand or result of a node on the CPU from or to the GPU.
  };

  NodeId node;
  Kind kind = Kind::kNode;
  Kernel kernel;
  double repeats = 1;
  int32_t segment = -1;
  bool enters_engine = false;
  bool on_cpu = false;
  double views = 0;         // Ops since the last kernel that the host ran without a launch.
  bool host_waits = false;  // The host needs its result before it can go on.
  Phase phase = Phase::kForward;
  PhaseBytes live_bytes;  // Allocated while it runs.
  double scratch_bytes = 0;

  double flops() const;
  double bytes() const { return kernel.read_bytes + kernel.written_bytes; }
};

constexpr std::string_view NameOf(Step::Kind kind) {
  constexpr std::string_view kNames[] = {"node", "copy", "bias", "reformat", "transfer"};
  return kNames[static_cast<size_t>(kind)];
}

// What is left when the last kernel has been visited.
struct Residue {
  double views = 0;
  double input_bytes = 0;
  PhaseBytes stored_bytes;
  PhaseBytes live_bytes;   // Inputs and outputs.
  double saved_bytes = 0;  // Live when the backward pass began.
};

// Assigns storage to a bound graph's tensors and visits the kernels that run, in order. The graph
// does not change, and a step lasts only for its visit.
class Lowering {
 public:
  using Visitor = absl::FunctionRef<void(const Step&)>;

  Lowering(const Graph& graph, const Target& target)
      : graph_(graph),
        runtime_(target.runtime),
        backward_alone_(target.options.training.mode == TrainingOptions::Mode::kBackward),
        storage_(graph, target),
        kernels_(graph, target, storage_) {}

  Residue Run(Visitor visit) &&;
  // The kernels of some nodes alone, as if all that they read were dense and in memory. The graph
  // may be edited between calls.
  void Probe(absl::Span<const NodeId> nodes, Visitor visit);

 private:
  void Lower(NodeId id, Visitor visit);
  void View(const Node& node, const Ints& strides);
  void Launch(NodeId id, Visitor visit);
  bool WrittenAsWanted(TensorId operand) const;
  std::optional<Step> SplitOffBias(Step& convolution) const;
  void Store(const Node& node, TensorId output, const Ints& strides);
  void Reformat(NodeId id, std::span<const TensorId> tensors, Visitor visit);
  void Transfer(NodeId id, std::span<const TensorId> tensors, Visitor visit);
  bool OnCpu(const Node& node) const;
  Step CopyOf(NodeId id, TensorId tensor, Step::Kind kind) const;
  void Visit(Step& step, double scratch_bytes, Visitor visit);

  const Graph& graph_;
  const Runtime& runtime_;
  bool backward_alone_;
  Storage storage_;
  KernelBuilder kernels_;
  double views_ = 0;
  double saved_bytes_ = 0;
  int32_t segment_ = -1;                  // Of the last kernel.
  IdMap<TensorId, int32_t> reformatted_;  // One more than the last engine that converted it.
};

// The time of one launch of a step.
KernelTime TimeStep(const Step& step, const Target& target);

}  // namespace graphcost
