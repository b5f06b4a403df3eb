#pragma once

#include <fmt/core.h>

#include <array>
#include <string>
#include <string_view>
#include <variant>

#include "costmodel/graph/dtype.h"
#include "costmodel/graph/shape.h"

namespace graphcost {

// A sentence that is formatted only if someone asks for it. The default is no reason, which tests
// false. Texts and shapes must outlive it, as a graph's and literals do.
class Reason {
 public:
  Reason() = default;
  template <typename... Args>
  Reason(const char* format, const Args&... args) : format_(format), args_{Hold(args)...} {}

  explicit operator bool() const { return format_ != nullptr; }
  // Numbers get separators, as in "3,072".
  std::string Text() const;

 private:
  using Argument = std::variant<int64_t, std::string_view, Shape>;

  static Argument Hold(int64_t number) { return number; }
  static Argument Hold(std::string_view text) { return text; }
  static Argument Hold(const Shape& shape) { return shape; }
  static Argument Hold(DType dtype) { return NameOf(dtype); }

  const char* format_ = nullptr;
  std::array<Argument, 3> args_;
};

}  // namespace graphcost
