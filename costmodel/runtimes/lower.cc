#include "costmodel/runtimes/lower.h"

#include "costmodel/ops/common.h"
#include "costmodel/ops/fusion.h"
#include "costmodel/runtimes/kernels.h"
#include "costmodel/runtimes/layouts.h"
#include "costmodel/runtimes/storage.h"
#include "costmodel/runtimes/strides.h"
#include "costmodel/timing/timing.h"

namespace graphcost {
namespace {

class Lowering {
 public:
  Lowering(const Graph& graph, const Target& target, absl::FunctionRef<void(const Step&)> visit)
      : graph_(graph),
        storage_(graph, target.runtime.storage),
        kernels_(graph, target, storage_),
        visit_(visit) {}

  Residue Run() && {
    for (const NodeId id : graph_.nodes()) {
      const Node& node = graph_[id];
      if (Ints strides; IsView(graph_, node, storage_, strides)) {
        View(node, strides);
      } else {
        Launch(id);
      }
      for (const TensorId input : node.inputs) {
        if (input) storage_.Release(input);
      }
    }
    return {.views = views_,
            .weight_bytes = storage_.weight_bytes(),
            .activation_bytes = storage_.activation_bytes()};
  }

 private:
  void View(const Node& node, const Ints& strides) {
    for (const TensorId output : node.outputs) {
      if (output)
        storage_.Alias(output, node.inputs.front(),
                       graph_[output].shape.rank() == std::ssize(strides) ? strides : Ints());
    }
    views_ += node.origin.repeats;
  }

  void Launch(NodeId id) {
    const Node& node = graph_[id];
    Step step{.node = id, .repeats = node.origin.repeats};
    for (const NodeId component : ops::Components(graph_, id))
      step.host_waits |= graph_[component].op->Has(trait::kDataDependent);
    kernels_.Describe(ops::Components(graph_, id), node.outputs, step.kernel);
    const LayoutChoice layouts = ChooseLayouts(graph_, node, storage_, step.kernel);
    double scratch_bytes = 0;
    for (size_t slot = 0; (layouts.copied_operands >> slot) != 0; ++slot) {
      if (((layouts.copied_operands >> slot) & 1) == 0) continue;
      scratch_bytes += graph_[node.inputs[slot]].bytes();
      Copy(id, node.inputs[slot], scratch_bytes, step.kernel);
    }
    storage_.Tick();
    for (const TensorId output : node.outputs) {
      if (output) Store(node, output, layouts.result_strides);
    }
    Visit(step, scratch_bytes);
    for (const TensorId output : node.outputs) {
      if (output && !UpdatesInPlace(node, output)) storage_.Release(output);
    }
  }

  static bool UpdatesInPlace(const Node& node, TensorId output) {
    return output == node.output() && node.op->Has(trait::kUpdatesInPlace);
  }

  void Store(const Node& node, TensorId output, const Ints& strides) {
    if (UpdatesInPlace(node, output)) return storage_.Alias(output, node.inputs.front());
    storage_.Allocate(output, output == node.output() ? strides : Ints());
  }

  // Makes `operand` contiguous for `reader`, which then reads the copy.
  void Copy(NodeId id, TensorId operand, double scratch_bytes, Kernel& reader) {
    const Tensor& tensor = graph_[operand];
    const double read_bytes = storage_.bytes(operand);
    Step step{
        .node = id,
        .is_copy = true,
        .kernel = {.components = {ops::MovementWork(
                       tensor.elements(), ContiguousRun(tensor.shape, storage_.strides(operand)))},
                   .storage = tensor.dtype,
                   .read_bytes = read_bytes,
                   .written_bytes = tensor.bytes(),
                   .fresh_bytes = storage_.fresh(operand) ? read_bytes : 0,
                   .strided = true},
        .repeats = graph_[id].origin.repeats};
    Visit(step, scratch_bytes);
    reader.read_bytes += tensor.bytes() - read_bytes;
    reader.fresh_bytes = tensor.bytes();
  }

  void Visit(Step& step, double scratch_bytes) {
    // Frameworks launch nothing for an empty result.
    if (step.repeats == 0 || step.kernel.written_bytes == 0) return;
    step.views = std::exchange(views_, 0);
    step.activation_bytes = storage_.activation_bytes() + scratch_bytes;
    visit_(step);
  }

  const Graph& graph_;
  Storage storage_;
  KernelBuilder kernels_;
  absl::FunctionRef<void(const Step&)> visit_;
  double views_ = 0;
};

KernelTime RooflineTime(const Step& step, const Target& target) {
  KernelTime time{
      .compute_us = step.flops() / PeakFlops(target.device, step.kernel.arithmetic) * 1e6,
      .memory_us = step.bytes() / target.device.dram_bytes_per_s * 1e6};
  time.time_us = target.options.overlap ? std::max(time.compute_us, time.memory_us)
                                        : time.compute_us + time.memory_us;
  time.bound = time.compute_us > time.memory_us ? Bound::kCompute : Bound::kMemory;
  return time;
}

}  // namespace

double Step::flops() const {
  double flops = 0;
  for (const Work& work : kernel.components) flops += work.flops();
  return flops;
}

Residue Lower(const Graph& graph, const Target& target,
              absl::FunctionRef<void(const Step&)> visit) {
  return Lowering(graph, target, visit).Run();
}

KernelTime TimeStep(const Step& step, const Target& target) {
  return target.runtime.roofline ? RooflineTime(step, target)
                                 : TimeKernel(step.kernel, target.device, target.costs);
}

}  // namespace graphcost
