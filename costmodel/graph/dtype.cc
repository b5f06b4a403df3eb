#include "costmodel/graph/dtype.h"

#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "base/error.h"
#include "base/suggest.h"

namespace graphcost {

DType ParseDType(std::string_view name) {
  const std::string short_name =
      absl::StrReplaceAll(absl::AsciiStrToLower(std::string(name)), {{"float", "f"},
                                                                     {"fp", "f"},
                                                                     {"half", "f16"},
                                                                     {"double", "f64"},
                                                                     {"uint", "u"},
                                                                     {"int", "i"},
                                                                     {"complex", "c"}});
  if (short_name == "f") return DType::kF32;
  std::vector<std::string_view> known;
  for (const DTypeTraits& traits : kDTypes) {
    if (traits.name == short_name) return static_cast<DType>(known.size());
    known.push_back(traits.name);
  }
  Fail("unknown dtype '{}'{}", name, Suggest(name, known));
}

}  // namespace graphcost

fmt::format_context::iterator fmt::formatter<graphcost::DType>::format(
    graphcost::DType dtype, format_context& context) const {
  return fmt::format_to(context.out(), "{}", graphcost::NameOf(dtype));
}
