#pragma once

#include <fmt/format.h>
#include <zip.h>

#include <string>
#include <utility>
#include <vector>

// Writes programs as torch.export.save does.

namespace graphcost {

using Text = std::string;
using Texts = std::vector<Text>;

inline Text Zip(const std::vector<std::pair<Text, Text>>& entries) {
  zip_source_t* buffer = zip_source_buffer_create(nullptr, 0, 0, nullptr);
  zip_source_keep(buffer);
  zip_t* archive = zip_open_from_source(buffer, ZIP_TRUNCATE, nullptr);
  for (const auto& [name, content] : entries) {
    const zip_int64_t index = zip_file_add(
        archive, name.c_str(), zip_source_buffer(archive, content.data(), content.size(), 0), 0);
    zip_set_file_compression(archive, index, ZIP_CM_STORE, 0);
  }
  zip_close(archive);
  zip_stat_t status;
  zip_source_stat(buffer, &status);
  Text bytes(status.size, '\0');
  zip_source_open(buffer);
  zip_source_read(buffer, bytes.data(), bytes.size());
  zip_source_close(buffer);
  zip_source_free(buffer);
  return bytes;
}

inline Text Archive(const Text& program) { return Zip({{"saved/models/model.json", program}}); }

enum ScalarType { kLong = 5, kFloat = 7, kBool = 12 };

inline Text Symbol(const Text& name) { return "Symbol('" + name + "', integer=True)"; }
inline Text T(const Text& name) { return R"({"as_tensor": {"name": ")" + name + R"("}})"; }
inline Text I(int64_t number) { return fmt::format(R"({{"as_int": {}}})", number); }
inline Text L(const Text& numbers) { return R"({"as_ints": [)" + numbers + "]}"; }

class ProgramWriter {
 public:
  using Arguments = std::vector<std::pair<Text, Text>>;

  // `kind` is "parameter", "buffer" or "tensor_constant".
  Text Stored(const Text& kind, const Text& name, const Texts& sizes) {
    specs_.push_back(
        fmt::format(R"({{"{0}": {{"arg": {{"name": "p_{1}"}}, "{0}_name": "{1}"}}}})", kind, name));
    return Declare("p_" + name, sizes, kFloat);
  }

  Text Input(const Text& name, const Texts& sizes, ScalarType type = kFloat) {
    inputs_.push_back(T(name));
    specs_.push_back(R"({"user_input": {"arg": )" + T(name) + "}}");
    return Declare(name, sizes, type);
  }

  // A size is a number or a sympy expression. The last node's result is the program's.
  Text Node(const Text& target, const Arguments& arguments, const Texts& sizes,
            ScalarType type = kFloat) {
    Texts inputs;
    for (const auto& [name, value] : arguments)
      inputs.push_back(fmt::format(R"({{"name": "{}", "arg": {}}})", name, value));
    result_ = Declare(fmt::format("n{}", nodes_.size()), sizes, type);
    nodes_.push_back(fmt::format(R"({{"target": "torch.ops.{}", "inputs": [{}], "outputs": [{}]}})",
                                 target, fmt::join(inputs, ","), result_));
    return result_;
  }

  Text AsArgument() const { return R"({"as_graph": {"name": "body", "graph": )" + Body() + "}}"; }

  Text Json(int version = 8) const {
    return fmt::format(R"({{"schema_version": {{"major": {}}}, "graph_module": {{"graph": {},
                          "signature": {{"input_specs": [{}]}}}}}})",
                       version, Body(), fmt::join(specs_, ","));
  }
  Text File() const { return Archive(Json()); }

 private:
  Text Body() const {
    return fmt::format(
        R"({{"inputs": [{}], "outputs": [{}], "nodes": [{}], "tensor_values": {{{}}}}})",
        fmt::join(inputs_, ","), result_, fmt::join(nodes_, ","), fmt::join(values_, ","));
  }

  Text Declare(const Text& name, Texts sizes, ScalarType type) {
    for (Text& size : sizes) {
      size = std::isdigit(size.front()) != 0
                 ? fmt::format(R"({{"as_int": {}}})", size)
                 : fmt::format(R"({{"as_expr": {{"expr_str": "{}", "hint": {{"as_int": 2}}}}}})",
                               size);
    }
    values_.push_back(fmt::format(R"("{}": {{"dtype": {}, "sizes": [{}]}})", name,
                                  static_cast<int>(type), fmt::join(sizes, ",")));
    return T(name);
  }

  Texts inputs_, specs_, nodes_, values_;
  Text result_;
};

}  // namespace graphcost
