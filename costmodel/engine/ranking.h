#pragma once

#include <map>
#include <optional>
#include <string>

#include "devices/catalog.h"
#include "graphcost/v1/estimate.pb.h"

namespace graphcost {

// Puts money on a comparison's rows, and orders them.
class Ranking {
 public:
  // Refuses a bad measure or price before any row is priced.
  Ranking(const Catalog& catalog, const v1::CompareRequest& request);

  void Apply(v1::Comparison& comparison) const;

 private:
  enum class Measure : uint8_t { kTime, kThroughput, kMoney };

  void AddCosts(v1::ComparisonRow& row) const;
  double Score(const v1::ComparisonRow& row) const;  // Less is better.

  std::optional<Measure> measure_;
  std::map<std::string, double> hourly_prices_;  // By device id.
};

}  // namespace graphcost
