#include "costmodel/engine/ranking.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "base/error.h"
#include "costmodel/engine/options.h"

namespace graphcost {
namespace {

constexpr std::string_view kMeasures[] = {"time", "throughput", "money"};

}  // namespace

Ranking::Ranking(const Catalog& catalog, const v1::CompareRequest& request) {
  if (!request.rank_by().empty())
    measure_ = static_cast<Measure>(IndexOfChoice("the ranking", request.rank_by(), kMeasures));
  std::set<std::string> compared;
  for (const v1::DeviceChoice& device : request.devices())
    compared.insert(catalog.Resolve(device)->id);
  for (const auto& [name, price] : request.hourly_prices()) {
    Require(std::isfinite(price) && price > 0, "the price of '{}' is {}, and must be above 0", name,
            price);
    // A profile that came with the request is in no catalog.
    const std::string id = compared.contains(name) ? name : catalog.Find(name)->id;
    Require(hourly_prices_.emplace(id, price).second, "{} has two prices; give it one", id);
  }
  for (const std::string& id : compared) {
    Require(measure_ != Measure::kMoney || hourly_prices_.contains(id),
            "ranking by money needs every GPU's hourly price; add --price {}=N", id);
  }
}

void Ranking::Apply(v1::Comparison& comparison) const {
  auto& rows = *comparison.mutable_rows();
  for (v1::ComparisonRow& row : rows) AddCosts(row);
  if (!measure_) return;
  comparison.set_ranked_by(std::string(kMeasures[static_cast<size_t>(*measure_)]));
  std::ranges::stable_sort(rows.pointer_begin(), rows.pointer_end(), {},
                           [&](const v1::ComparisonRow* row) {
                             return std::tuple(!row->error().empty(), !row->fits(), Score(*row));
                           });
}

void Ranking::AddCosts(v1::ComparisonRow& row) const {
  const auto price = hourly_prices_.find(row.device());
  if (price == hourly_prices_.end() || row.samples_per_s() <= 0) return;
  const double million_seconds =
      price->second * std::max(row.parallelism().gpus(), 1.0) / 3600 * 1e6;
  row.set_cost_per_million_samples(million_seconds / row.samples_per_s());
  if (row.has_generation())
    row.set_cost_per_million_tokens(million_seconds / row.generation().tokens_per_s());
}

double Ranking::Score(const v1::ComparisonRow& row) const {
  if (measure_ == Measure::kTime) return row.time_us();
  if (measure_ == Measure::kThroughput) return -row.samples_per_s();
  return row.has_cost_per_million_samples() ? row.cost_per_million_samples() : HUGE_VAL;
}

}  // namespace graphcost
