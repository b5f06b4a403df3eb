#pragma once

#include <string_view>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "costmodel/importers/onnx/model.h"

namespace graphcost::onnx {

// A model's local functions.
class Functions {
 public:
  // Refuses a model whose calls recurse, nest too deeply or expand too far, before any is inlined.
  explicit Functions(const ModelProto& model);

  // Null if the node is not a call.
  const FunctionProto* CalledBy(const NodeProto& node) const;

 private:
  // What inlining gives. Each operand, attribute entry and letter of a name adds to the size.
  struct Extent {
    double size = 0;
    double nodes = 0;
    int depth = 0;
  };
  struct Entry {
    const FunctionProto* function;
    enum { kUnseen, kMeasuring, kMeasured } state = kUnseen;
    Extent extent;
  };
  using Key = std::tuple<std::string_view, std::string_view, std::string_view>;

  Extent Measure(const GraphProto& graph, int depth);
  Extent Measure(Entry& entry, int depth);

  absl::flat_hash_map<Key, Entry> entries_;
};

}  // namespace graphcost::onnx
