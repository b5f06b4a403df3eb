#include "costmodel/importers/tensorflow/plan.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/text.h"
#include "costmodel/importers/common/rule.h"

namespace graphcost::tensorflow {
namespace {

// Functions name a result by its op's output. These are the outputs that do not come first.
struct Outputs {
  std::string_view op_prefix;
  std::string_view names;
};

constexpr std::string_view kBatchNormOutputs =
    "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3";
constexpr Outputs kOutputs[] = {
    {"FusedBatchNormGrad", "x_backprop scale_backprop offset_backprop"},
    {"FusedBatchNorm", kBatchNormOutputs},
    {"_FusedBatchNorm", kBatchNormOutputs},
    {"SoftmaxCrossEntropy", "loss backprop"},
    {"SparseSoftmaxCrossEntropy", "loss backprop"},
    {"BroadcastGradientArgs", "r0 r1"},
    {"TensorListPopBack", "output_handle tensor"},
    {"TopK", "values indices"},
    {"Unique", "y idx count"},
    {"MaxPoolWithArgmax", "output argmax"},
    {"Switch", "output_false output_true"},
    {"StatelessRandomGetKeyCounter", "key counter"},
    {"CombinedNonMaxSuppression", "nmsed_boxes nmsed_scores nmsed_classes valid_detections"},
};

int32_t PositionOf(std::string_view op, std::string_view output) {
  for (const Outputs& known : kOutputs) {
    if (!op.starts_with(known.op_prefix)) continue;
    int32_t position = 0;
    for (std::string_view rest = known.names; !rest.empty(); ++position) {
      if (TakeUntil(rest, ' ') == output) return position;
    }
  }
  return 0;
}

// TensorFlow numbers a name that is taken: "save", "save_1".
bool IsNamed(std::string_view name, std::string_view base) {
  return name.starts_with(base) &&
         name.find_first_not_of("_0123456789", base.size()) == std::string_view::npos;
}

// What a graph holds beside its model, to save, restore and initialize the variables.
bool IsHousekeeping(const NodeDef& node) {
  std::string_view name = node.name();
  const std::string_view op = node.op();
  if (op.ends_with("InitializedOp") || op == "IsVariableInitialized" || op == "SaveV2") return true;
  if (op == "NoOp" && (IsNamed(name, "init") || name == "init_all_tables")) return true;
  if (op.starts_with("Assign") && node.input_size() > 0 && name == node.input(0) + "/Assign") {
    return true;
  }
  if (op == "Identity" && node.input_size() == 1 && name == node.input(0) + "/read") return true;
  const std::string_view scope = TakeUntil(name, '/');
  return !name.empty() &&
         (IsNamed(scope, "save") || IsNamed(scope, "report_uninitialized_variables"));
}

}  // namespace

Plan::Plan(const Nodes& nodes, std::span<const std::string_view> arguments)
    : arguments_(arguments.size()), steps_(arguments.size()) {
  for (size_t index = 0; index < arguments.size(); ++index)
    indices_.emplace(arguments[index], index);
  for (const NodeDef& node : nodes) {
    Require(!node.name().empty() && !node.op().empty(), "a node has no name or no op");
    const auto [entry, added] = indices_.emplace(node.name(), steps_.size());
    if (!added && std::cmp_greater_equal(entry->second, arguments_)) {
      Fail("two nodes are named '{}'", AsUtf8(node.name()));
    }
    if (added) steps_.push_back({&node});
  }
}

void Plan::AddOutput(std::string_view tensor) { outputs_.push_back(Read(tensor)); }
void Plan::AddTarget(std::string_view node) { targets_.push_back(Find(node)); }

void Plan::TargetSinks() {
  const auto for_each_source = [&](size_t index, const auto& visit) {
    for (std::string_view input : steps_[index].node->input()) {
      if (input.starts_with('^')) input.remove_prefix(1);
      const auto found = indices_.find(TakeUntil(input, ':'));
      if (found != indices_.end()) visit(found->second);
    }
  };
  std::vector<int32_t> readers(steps_.size());
  for (size_t index = 0; index < steps_.size(); ++index) {
    for_each_source(index, [&](int32_t source) { ++readers[source]; });
  }
  std::vector<size_t> unread;
  for (size_t index = 0; index < steps_.size(); ++index) {
    const NodeDef& node = *steps_[index].node;
    if (readers[index] == 0) unread.push_back(index);
    if (readers[index] == 0 && !node.input().empty() && !IsHousekeeping(node))
      targets_.push_back(index);
  }
  // A cycle needs no sink. What peeling the sinks away leaves is targeted, for Order to refuse.
  for (size_t next = 0; next < unread.size(); ++next) {
    for_each_source(unread[next], [&](int32_t source) {
      if (--readers[source] == 0) unread.push_back(source);
    });
  }
  for (size_t index = 0; index < steps_.size(); ++index) {
    if (readers[index] > 0) targets_.push_back(index);
  }
}

void Plan::Order() {
  std::vector<int32_t> roots = targets_;
  for (const Edge output : outputs_) roots.push_back(output.step);
  std::vector<int32_t> needed = PostOrder(roots, /*connect=*/true);
  std::ranges::sort(needed);
  order_ = PostOrder(needed, /*connect=*/false);
}

int32_t Plan::Find(std::string_view name) const {
  const auto found = indices_.find(name);
  if (found == indices_.end()) Fail("there is no node '{}'", AsUtf8(name));
  return found->second;
}

Plan::Edge Plan::Read(std::string_view tensor) {
  std::string_view rest = tensor;
  Edge edge{.step = Find(TakeUntil(rest, ':'))};
  Step& step = steps_[edge.step];
  if (rest.find(':') != std::string_view::npos) {
    edge.result = PositionOf(step.node != nullptr ? step.node->op() : "", TakeUntil(rest, ':'));
  }
  uint16_t index = 0;
  const auto [end, error] = std::from_chars(rest.begin(), rest.end(), index);
  if (!rest.empty() && (error != std::errc() || end != rest.end())) {
    Fail("'{}' does not name a result", AsUtf8(tensor));
  }
  edge.result += index;
  step.read_results.push_back(edge.result);
  return edge;
}

void Plan::Connect(int32_t index) {
  Step& step = steps_[index];
  if (step.node->op().ends_with("NextIteration")) {
    Fail(Error::Code::kUnimplemented,
         "it belongs to a loop in TensorFlow 1's form, which is not read. Pass the SavedModel, "
         "freeze with lower_control_flow=False, or build the graph after "
         "tf.compat.v1.enable_control_flow_v2()");
  }
  for (const std::string_view input : step.node->input()) {
    if (input.starts_with('^')) {
      step.controls.push_back(Find(input.substr(1)));
      steps_[step.controls.back()].awaited = true;
    } else {
      step.inputs.push_back(Read(input));
    }
  }
}

// Depth first, with its own stack because chains can be a million nodes long.
std::vector<int32_t> Plan::PostOrder(const std::vector<int32_t>& roots, bool connect) {
  enum class State : uint8_t { kUnseen, kOpen, kPlaced };
  std::vector<State> states(steps_.size());
  std::fill_n(states.begin(), arguments_, State::kPlaced);
  std::vector<int32_t> order;
  std::vector<int32_t> stack(roots.rbegin(), roots.rend());
  const auto push = [&](int32_t index) {
    // Connecting goes on past a cycle, to find a loop that explains it.
    if (states[index] == State::kOpen && !connect) {
      Fail("the graph has a cycle: {} depends on its own result", Describe(*steps_[index].node));
    }
    if (states[index] == State::kUnseen) stack.push_back(index);
  };
  while (!stack.empty()) {
    const int32_t index = stack.back();
    if (states[index] != State::kUnseen) {
      if (std::exchange(states[index], State::kPlaced) == State::kOpen) order.push_back(index);
      stack.pop_back();
      continue;
    }
    states[index] = State::kOpen;
    const Step& step = steps_[index];
    if (connect) InContext([&] { return Describe(*step.node); }, [&] { Connect(index); });
    std::for_each(step.controls.rbegin(), step.controls.rend(), push);
    std::for_each(step.inputs.rbegin(), step.inputs.rend(), [&](Edge edge) { push(edge.step); });
  }
  return order;
}

std::string Describe(const NodeDef& node) {
  return AsUtf8(fmt::format("node '{}' ({})", node.name(), node.op()));
}

}  // namespace graphcost::tensorflow
