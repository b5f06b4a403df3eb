#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "costmodel/graph/graph.h"
#include "costmodel/transforms/bind/bind.h"

// A text form of graphs, so that a test reads as input, action and expectation:
//
//   input x: f32[batch, 3, 8, 8]           # `?` is an open axis without a name
//   parameter w: f32[4, 3, 3, 3]           # also `state` and `declared`
//   constant half: f32[] = 0.5             # the value may be left out
//   y = conv(x, w, strides=[2, 2], auto_pad=valid)
//   z = reshape(y, [0, -1]) @cpu ^y        # literal operands; placement; a control edge
//   a, b = split(z, _, axis=1)             # `_` skips an operand or result
//   r = loop(5, _, a) { (i, c, v) next = relu(v) output c, next }
//   output r                               # by default, every result that nothing reads
//
// A node is named after its first result.

namespace graphcost {

namespace v1 {
class Graph;
}

v1::Graph ParseGraphMessage(std::string_view text);
Graph ParseGraph(std::string_view text);
// Parses, binds and verifies.
BoundGraph BindText(std::string_view text, const Bindings& bindings = {});

// As in "f32[2, 3]", and with " = 1 2 3" when the value is known.
std::string TypeOf(const Graph& graph, TensorId id);
// The outputs' types, joined by "; ".
std::string OutputTypes(const Graph& graph);
// The ops in order, as in "conv+relu transpose 5*matmul": a fusion's members are joined by "+", and
// a node that repeats has its count.
std::string OpsOf(const Graph& graph);
TensorId TensorNamed(const Graph& graph, std::string_view name);

// The message of the Error that `action` throws, or "no error".
std::string ErrorOf(const std::function<void()>& action);

}  // namespace graphcost
