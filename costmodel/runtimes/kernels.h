#pragma once

#include "absl/types/span.h"
#include "costmodel/graph/graph.h"
#include "costmodel/runtimes/storage.h"
#include "costmodel/timing/kernel.h"

namespace graphcost {

// The arithmetic that operands of this type get.
Arithmetic ArithmeticOf(DType dtype, const Precision& precision);

// Describes the kernel that computes a group of nodes. Its work is the sum of theirs, and its bytes
// are those that cross the group's boundary. A plain node is a group of one.
class KernelBuilder {
 public:
  KernelBuilder(const Graph& graph, const Target& target, const Storage& storage)
      : graph_(graph), target_(target), storage_(storage) {}

  // `components` are in execution order and hold no fusion.
  void Describe(std::span<const NodeId> components, std::span<const TensorId> outputs,
                Kernel& kernel);

 private:
  struct Reading {
    TensorId tensor;
    double bytes;
  };

  void AddReadings(const Node& node);
  void AddTraffic(std::span<const NodeId> components, Kernel& kernel);

  const Graph& graph_;
  const Target& target_;
  const Storage& storage_;
  std::vector<Reading> readings_;
  std::vector<TensorId> intermediates_;
};

}  // namespace graphcost
