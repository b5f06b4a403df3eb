#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <vector>

// Writes GraphDefs in text format. Each function returns fields, which are joined with `+`.

namespace graphcost::tensorflow_writer {

using Text = std::string;
using Names = std::vector<std::string>;
using Sizes = std::vector<int64_t>;

template <typename List>
Text Each(fmt::string_view format, const List& entries) {
  Text text;
  for (const auto& entry : entries) text += fmt::format(fmt::runtime(format), entry);
  return text;
}

inline Text Axes(const Sizes& sizes) { return Each("dim {{ size: {} }} ", sizes); }

// Fields of a node.
inline Text Attr(const Text& name, const Text& value) {
  return fmt::format("attr {{ key: '{}' value {{ {} }} }} ", name, value);
}
inline Text Int(const Text& name, int64_t value) { return Attr(name, fmt::format("i: {}", value)); }
inline Text Str(const Text& name, const Text& value) { return Attr(name, "s: '" + value + "'"); }
inline Text Type(const Text& name, const Text& type) { return Attr(name, "type: DT_" + type); }
inline Text List(const Text& name, const Sizes& values) {
  return Attr(name, "list { " + Each("i: {} ", values) + "}");
}
inline Text Strs(const Text& name, const Names& values) {
  return Attr(name, "list { " + Each("s: '{}' ", values) + "}");
}
inline Text Func(const Text& name, const Text& function) {
  return Attr(name, "func { name: '" + function + "' }");
}
inline Text Typed(const Sizes& sizes, const Text& type = "FLOAT") {
  return Type("dtype", type) + Attr("shape", "shape { " + Axes(sizes) + "}");
}

inline Text Def(const Text& name, const Text& op, const Names& inputs, const Text& more = "") {
  return fmt::format("node {{ name: '{}' op: '{}' {}{}}}\n", name, op, Each("input: '{}' ", inputs),
                     more);
}
inline Text Input(const Text& name, const Sizes& sizes, const Text& type = "FLOAT") {
  return Def(name, "Placeholder", {}, Typed(sizes, type));
}
inline Text Variable(const Text& name, const Sizes& sizes) {
  return Def(name, "VarHandleOp", {}, Typed(sizes));
}
inline Text Const(const Text& name, const Sizes& sizes, const Text& type = "FLOAT",
                  const Text& values = "") {
  return Def(name, "Const", {},
             Attr("value", fmt::format("tensor {{ dtype: DT_{} tensor_shape {{ {}}} {} }}", type,
                                       Axes(sizes), values)));
}
inline Text Indices(const Text& name, const Sizes& values) {
  return Const(name, {std::ssize(values)}, "INT32", Each("int_val: {} ", values));
}
inline Text Index(const Text& name, int64_t value) {
  return Const(name, {}, "INT32", fmt::format("int_val: {}", value));
}

inline Text Function(const Text& name, const Names& arguments, Text nodes, const Names& results) {
  for (size_t at = 0; (at = nodes.find("node {", at)) != Text::npos;) nodes.insert(at += 4, "_def");
  Text outputs;
  for (size_t i = 0; i < results.size(); ++i) {
    outputs += fmt::format("output_arg {{ name: 'r{}' }} ", i);
    nodes += fmt::format("ret {{ key: 'r{}' value: '{}' }} ", i, results[i]);
  }
  return fmt::format("function {{ signature {{ name: '{}' {}{}}} {}}}\n", name,
                     Each("input_arg {{ name: '{}' }} ", arguments), outputs, nodes);
}
inline Text Library(const Text& functions) { return "library { " + functions + "}\n"; }

}  // namespace graphcost::tensorflow_writer
