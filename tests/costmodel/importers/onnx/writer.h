#pragma once

#include <cstdint>
#include <string>
#include <vector>

// Writes ONNX files. Each function returns fields, which are joined with `+`.

namespace graphcost::onnx_writer {

using Bytes = std::string;
using Names = std::vector<std::string>;
using Sizes = std::vector<int64_t>;

enum Type { kFloat = 1, kUint8, kInt8, kInt32 = 6, kInt64, kBool = 9, kHalf };

inline Bytes Varint(uint64_t value) {
  return value < 0x80 ? Bytes(1, static_cast<char>(value))
                      : static_cast<char>(value | 0x80) + Varint(value >> 7);
}
inline Bytes Number(int field, int64_t value) { return Varint(field << 3) + Varint(value); }
inline Bytes Header(int field, uint64_t size) { return Varint(field << 3 | 2) + Varint(size); }
inline Bytes Nested(int field, const Bytes& bytes) { return Header(field, bytes.size()) + bytes; }

inline Bytes Numbers(int field, const Sizes& values) {
  Bytes bytes;
  for (const int64_t value : values) bytes += Number(field, value);
  return bytes;
}
inline Bytes Texts(int field, const Names& names) {
  Bytes bytes;
  for (const std::string& name : names) bytes += Nested(field, name);
  return bytes;
}

inline Bytes TensorFields(const std::string& name, const Sizes& dims, Type type) {
  return Numbers(1, dims) + Number(2, type) + Nested(8, name);
}

// Fields of a node.
inline Bytes Attr(const std::string& name, const Bytes& value) {
  return Nested(5, Nested(1, name) + value);
}
inline Bytes Int(const std::string& name, int64_t value) {
  return Attr(name, Number(3, value) + Number(20, 2));
}
inline Bytes IntList(const std::string& name, const Sizes& values) {
  return Attr(name, Numbers(8, values) + Number(20, 7));
}
inline Bytes Text(const std::string& name, const std::string& text) {
  return Attr(name, Nested(4, text));
}
inline Bytes Body(const std::string& name, const Bytes& graph) {
  return Attr(name, Nested(6, graph));
}
inline Bytes Domain(const std::string& name) { return Nested(7, name); }

inline Bytes NodeFields(const std::string& type, const Names& inputs, const Names& outputs,
                        const Bytes& more = "") {
  return Texts(1, inputs) + Texts(2, outputs) + Nested(4, type) + more;
}

// Fields of a graph.
inline Bytes Apply(const std::string& type, const Names& inputs, const Names& outputs = {"y"},
                   const Bytes& more = "") {
  return Nested(1, NodeFields(type, inputs, outputs, more));
}
inline Bytes Weight(const std::string& name, const Sizes& dims, Type type = kFloat,
                    const Bytes& data = "") {
  return Nested(5, TensorFields(name, dims, type) + data);
}
inline Bytes Constant(const std::string& name, const Sizes& dims, const Sizes& values) {
  return Weight(name, dims, kInt64, Numbers(7, values));
}
// A negative size is the dimension "n".
inline Bytes Typed(int field, const std::string& name, const Sizes& dims, Type type) {
  Bytes shape;
  for (const int64_t size : dims) shape += Nested(1, size < 0 ? Nested(2, "n") : Number(1, size));
  return Nested(field, Nested(1, name) + Nested(2, Nested(1, Number(1, type) + Nested(2, shape))));
}
inline Bytes Input(const std::string& name, const Sizes& dims, Type type = kFloat) {
  return Typed(11, name, dims, type);
}
inline Bytes Declare(const std::string& name, const Sizes& dims) {
  return Typed(13, name, dims, kFloat);
}
inline Bytes Output(const std::string& name = "y") { return Nested(12, Nested(1, name)); }

// Fields of a model.
inline Bytes Opset(int version) { return Nested(8, Number(2, version)); }
inline Bytes Model(const Bytes& graph, int opset = 21) {
  return Number(1, 10) + Nested(7, graph) + Opset(opset);
}
inline Bytes Function(const std::string& name, const Names& inputs, const Names& outputs,
                      const std::vector<Bytes>& nodes, const Bytes& more = "") {
  return Nested(25,
                Nested(1, name) + Texts(4, inputs) + Texts(5, outputs) + Texts(7, nodes) + more);
}

}  // namespace graphcost::onnx_writer
