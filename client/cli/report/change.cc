// An estimate against its baseline and its budget.

#include <fmt/core.h>

#include <algorithm>

#include "client/cli/report/parts.h"
#include "client/cli/report/report.h"
#include "client/cli/report/units.h"

namespace graphcost::cli {
namespace {

using enum Table::Kind;

struct Figure {
  const char* name;
  double (v1::Total::*of)() const;
  std::string (*format)(double);
};

constexpr Figure kFigures[] = {{"Time", &v1::Total::time_us, Duration},
                               {"Memory", &v1::Total::peak_memory_bytes, Bytes},
                               {"MACs", &v1::Total::macs, Count},
                               {"Parameters", &v1::Total::parameters, Count},
                               {"Launches", &v1::Total::launches, Count}};

Span Growth(double before, double after) {
  if (before == after) return {"same", Ink::kFaint};
  if (after < before) return {after == 0 ? "gone" : "-" + Percent(1 - after / before), Ink::kGood};
  return {before == 0 ? "new" : "+" + Percent(after / before - 1), Ink::kBad};
}

}  // namespace

void AddChange(const v1::Estimate& estimate, int64_t kinds, Page& page) {
  const v1::Change& change = estimate.change();
  Table table{{{"Since " + Span(change.baseline_model()).text(), kName},
               {"Before", kRight},
               {"After", kRight},
               {"Change", kRight},
               {"Launches", kRight}}};
  for (const auto& [name, of, format] : kFigures) {
    const double before = (change.baseline().*of)();
    const double after = (estimate.total().*of)();
    table.rows.push_back({{name, format(before), format(after), Growth(before, after)}});
  }
  kinds = std::clamp<int64_t>(kinds, 0, change.kinds_size());
  for (int i = 0; i < kinds; ++i) {
    const v1::KindChange& kind = change.kinds(i);
    table.rows.push_back(
        {{"  " + kind.kind(), Duration(kind.baseline_time_us()), Duration(kind.time_us()),
          Growth(kind.baseline_time_us(), kind.time_us()),
          fmt::format("{} → {}", Count(kind.baseline_launches()), Count(kind.launches()))}});
  }
  if (kinds == 0) table.columns.pop_back();
  page.Line();
  page.Add(table);
  if (const int64_t rest = change.kinds_size() - kinds; rest > 0) {
    page.Line({{fmt::format("  and {}; --top all lists them",
                            Counted(static_cast<double>(rest), "more kind of kernel",
                                    "more kinds of kernel")),
                Ink::kFaint}});
  }
}

std::string Describe(const v1::Excess& excess) {
  const bool of_time = excess.limit() == "max_time_us" || excess.limit() == "max_slowdown";
  const auto format = of_time ? Duration : Bytes;
  const char* limit = excess.limit() == "must_fit"       ? "the GPU's"
                      : excess.limit() == "max_slowdown" ? "what the baseline allows,"
                                                         : "the limit of";
  return fmt::format("the {} is {}, which is {} above {} {}", of_time ? "time" : "peak memory",
                     format(excess.predicted()), format(excess.predicted() - excess.allowed()),
                     limit, format(excess.allowed()));
}

}  // namespace graphcost::cli
