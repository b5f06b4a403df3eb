#pragma once

#include "absl/types/span.h"
#include "costmodel/graph/graph.h"
#include "costmodel/runtimes/storage.h"
#include "costmodel/timing/kernel.h"

namespace graphcost {

// The arithmetic that operands of this type get.
Arithmetic ArithmeticOf(DType dtype, const Precision& precision);

// Describes the kernel that computes a node. A fusion's work is the sum of its members', and its
// bytes are those of its own operands and results.
class KernelBuilder {
 public:
  KernelBuilder(const Graph& graph, const Target& target, const Storage& storage)
      : graph_(graph), target_(target), storage_(storage) {}

  void Describe(NodeId id, Kernel& kernel);

 private:
  struct Reading {
    TensorId tensor;
    double bytes;
  };

  void AddReadings(const Node& node, const Work& work);
  void AddTraffic(std::span<const NodeId> components, Kernel& kernel);

  const Graph& graph_;
  const Target& target_;
  const Storage& storage_;
  std::vector<Reading> readings_;
  std::vector<TensorId> intermediates_;
};

}  // namespace graphcost
