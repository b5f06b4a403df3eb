#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "costmodel/importers/tensorflow/schema.pb.h"

namespace graphcost::tensorflow {

// Which nodes of a graph or function run, in what order, and what each one reads.
class Plan {
 public:
  using Nodes = google::protobuf::RepeatedPtrField<NodeDef>;

  struct Edge {
    int32_t step;
    int32_t result;
  };

  // The first steps are the arguments, which have no node.
  struct Step {
    const NodeDef* node = nullptr;
    absl::InlinedVector<Edge, 4> inputs;
    std::vector<int32_t> controls;
    absl::InlinedVector<int32_t, 2> read_results;  // May repeat.
    bool awaited = false;
  };

  // An argument hides the node of the same name, as a fed tensor does.
  Plan(const Nodes& nodes, std::span<const std::string_view> arguments);

  // Takes "node", "node:1", or in a function "node:output_name:1".
  void AddOutput(std::string_view tensor);
  void AddTarget(std::string_view node);
  // Makes a target of each node that nothing reads, unless it only saves or initializes. For a plan
  // without arguments.
  void TargetSinks();
  // Keeps what the outputs and targets need, in the file's order as far as their edges allow.
  void Order();

  const std::vector<Step>& steps() const { return steps_; }
  const std::vector<int32_t>& order() const { return order_; }
  const std::vector<Edge>& outputs() const { return outputs_; }
  const std::vector<int32_t>& targets() const { return targets_; }
  size_t arguments() const { return arguments_; }

 private:
  int32_t Find(std::string_view name) const;
  Edge Read(std::string_view tensor);
  void Connect(int32_t index);
  std::vector<int32_t> PostOrder(const std::vector<int32_t>& roots, bool connect);

  size_t arguments_;
  std::vector<Step> steps_;
  absl::flat_hash_map<std::string_view, int32_t> indices_;
  std::vector<Edge> outputs_;
  std::vector<int32_t> targets_;
  std::vector<int32_t> order_;
};

// As in "node 'conv1' (Conv2D)", for messages.
std::string Describe(const NodeDef& node);

}  // namespace graphcost::tensorflow
