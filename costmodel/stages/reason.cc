#include "costmodel/stages/reason.h"

#include <fmt/format.h>

namespace graphcost {
namespace {

std::string Spell(int64_t number) { return fmt::format("{}", fmt::group_digits(number)); }
std::string Spell(std::string_view text) { return std::string(text); }

// As a converter sees it, with "?" for a dynamic axis.
std::string Spell(const Shape& shape) {
  std::string text;
  for (const Dim size : shape)
    text += (text.empty() ? "" : ", ") + (size.dynamic() ? "?" : std::to_string(size));
  return "[" + text + "]";
}

}  // namespace

std::string Reason::Text() const {
  if (format_ == nullptr) return "";
  const auto spelled = [&](size_t index) {
    return std::visit([](const auto& argument) { return Spell(argument); }, args_[index]);
  };
  return fmt::format(fmt::runtime(format_), spelled(0), spelled(1), spelled(2));
}

}  // namespace graphcost
