#include "costmodel/transforms/bind/assumptions.h"

#include <fmt/core.h>

#include <algorithm>

namespace graphcost {
namespace {

using Kind = Assumption::Kind;

std::pair<Kind, std::string_view> Group(const Assumption& assumption) {
  return {assumption.kind,
          assumption.kind == Kind::kUnknownShape ? std::string_view() : assumption.detail};
}

std::string Warning(const Assumption& first, ptrdiff_t count) {
  const std::string nodes = fmt::format("node '{}'", first.node) +
                            (count > 1 ? fmt::format(" and {} more", count - 1) : "");
  switch (first.kind) {
    case Kind::kUnknownOp:
      return fmt::format("unknown op '{}' is priced by its bytes alone ({})", first.detail, nodes);
    case Kind::kUnknownShape:
      return fmt::format("unknown shape, so its cost is a guess ({}): {}", nodes, first.detail);
    case Kind::kUpperBound:
      return fmt::format(
          "the size of {0} depends on data, so it is its upper bound ({1}; {2} there); set it with "
          "--dim {3}=N, or all of them with --dim {0}=N",
          first.detail, nodes, first.size, first.node);
    case Kind::kOneTrip:
      return fmt::format(
          "a loop's trips depend on data and have no bound, so one is priced ({}); set them with "
          "--dim {}=N",
          nodes, first.node);
    case Kind::kEmptyConvolution:
      return fmt::format("a convolution has an axis of size 0, so it computes nothing ({})", nodes);
    case Kind::kDearerBranch:
      break;
  }
  return fmt::format(
      "a branch depends on data, so the dearer one is priced ({}); if an input decides it, set "
      "that with --value NAME=N",
      nodes);
}

}  // namespace

void Report(std::vector<Assumption> assumptions, Findings& findings) {
  std::ranges::stable_sort(assumptions, {}, Group);
  for (auto first = assumptions.begin(); first != assumptions.end();) {
    const auto last = std::ranges::upper_bound(first, assumptions.end(), Group(*first), {}, Group);
    findings.warnings.push_back(Warning(*first, last - first));
    findings.inaccurate |= first->kind != Kind::kUpperBound && first->kind != Kind::kDearerBranch;
    first = last;
  }
}

}  // namespace graphcost
