#include "costmodel/engine/budget.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.h"

namespace graphcost {
namespace {

double Amount(std::string_view name, double value) {
  Require(std::isfinite(value) && value >= 0, "{} is {}, and must be a number from 0 up", name,
          value);
  return value;
}

double Difference(const v1::KindChange& kind) {
  return std::abs(kind.time_us() - kind.baseline_time_us());
}

}  // namespace

void WriteChange(const v1::Estimate& baseline, v1::Estimate& reply) {
  Require(baseline.has_total(), "the baseline has no total; send a whole earlier reply");
  Amount("the baseline's time_us", baseline.total().time_us());
  v1::Change& change = *reply.mutable_change();
  change.set_baseline_model(baseline.model());
  *change.mutable_baseline() = baseline.total();
  if (baseline.kernels().empty()) return;

  std::map<std::string_view, v1::KindChange> kinds;
  for (const v1::KernelEstimate& kernel : baseline.kernels()) {
    v1::KindChange& kind = kinds[kernel.kind()];
    kind.set_baseline_time_us(kind.baseline_time_us() +
                              Amount("a baseline kernel's time_us", kernel.time_us()));
    kind.set_baseline_launches(kind.baseline_launches() + kernel.launches());
  }
  for (const v1::KernelEstimate& kernel : reply.kernels()) {
    v1::KindChange& kind = kinds[kernel.kind()];
    kind.set_time_us(kind.time_us() + kernel.time_us());
    kind.set_launches(kind.launches() + kernel.launches());
  }
  for (auto& [name, kind] : kinds) {
    constexpr double kRounding = 1e-9;  // The same kernels may be summed in another order.
    if (Difference(kind) <= kRounding * kind.time_us() &&
        kind.launches() == kind.baseline_launches())
      continue;
    kind.set_kind(std::string(name));
    *change.add_kinds() = std::move(kind);
  }
  std::ranges::stable_sort(change.mutable_kinds()->pointer_begin(),
                           change.mutable_kinds()->pointer_end(), std::greater(),
                           [](const v1::KindChange* kind) { return Difference(*kind); });
}

void CheckBudget(const v1::Budget& budget, v1::Estimate& reply) {
  const auto check = [&](const char* limit, double predicted, double allowed) {
    if (predicted <= Amount(limit, allowed)) return;
    v1::Excess& excess = *reply.add_over_budget();
    excess.set_limit(limit);
    excess.set_predicted(predicted);
    excess.set_allowed(allowed);
  };
  const v1::Total& total = reply.total();
  if (budget.has_max_time_us()) check("max_time_us", total.time_us(), budget.max_time_us());
  if (budget.has_max_memory_bytes())
    check("max_memory_bytes", total.peak_memory_bytes(), budget.max_memory_bytes());
  if (budget.has_max_slowdown()) {
    Require(reply.has_change(), "a limit on the slowdown needs a baseline; add --baseline MODEL");
    check(
        "max_slowdown", total.time_us(),
        reply.change().baseline().time_us() * (1 + Amount("max_slowdown", budget.max_slowdown())));
  }
  if (budget.must_fit())
    check("must_fit", total.peak_memory_bytes(), reply.memory().capacity_bytes());
}

}  // namespace graphcost
