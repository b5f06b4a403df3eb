#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>

#include "client/cli/report/page.h"
#include "client/cli/report/parts.h"
#include "client/cli/report/report.h"
#include "client/cli/report/units.h"

namespace graphcost::cli {
namespace {

using Row = v1::ComparisonRow;
using enum Table::Kind;

// Something that may differ between rows. If it does not, it is stated once, above the table.
struct Setting {
  Table::Column column;
  std::string prefix;
  std::function<std::string(const Row&)> of;
};

std::vector<Setting> SettingsOf(const v1::Comparison& comparison) {
  std::vector<Setting> settings = {
      {{"Device"}, "", &Row::device},
      {{"Runtime", kAside}, "", &Row::runtime},
      {{"Type"}, "", &Row::dtype},
      {{"GPUs"}, "", [](const Row& row) {
         const v1::Parallelism& gpus = row.parallelism();
         return row.has_parallelism() ? fmt::format("{:.0f} GPUs, {}", gpus.gpus(), gpus.strategy())
                                      : "";
       }}};
  for (const std::string& name : DimensionsOf(comparison)) {
    settings.push_back({{name, kRight}, name + "=", [name](const Row& row) {
                          const auto dim = row.dims().find(name);
                          return dim == row.dims().end() ? "" : fmt::format("{:.0f}", dim->second);
                        }});
  }
  return settings;
}

// A row that failed may lack a setting, which is no difference.
std::set<std::string> ValuesOf(const Setting& setting, const v1::Comparison& comparison) {
  std::set<std::string> values;
  for (const Row& row : comparison.rows()) values.insert(setting.of(row));
  values.erase("");
  return values;
}

// Which figures the table has. Generation is counted in tokens, and all else in samples.
struct Figures {
  explicit Figures(const v1::Comparison& comparison)
      : tokens(std::ranges::any_of(comparison.rows(), &Row::has_generation)),
        money(std::ranges::any_of(comparison.rows(), &Row::has_cost_per_million_samples)) {}

  bool tokens;
  bool money;
};

void AddColumns(const Figures& figures, std::vector<Table::Column>& columns) {
  if (figures.tokens) columns.push_back({"First", kRight});
  columns.insert(columns.end(), {{figures.tokens ? "Then" : "Time", kRight},
                                 {"Memory", kRight},
                                 {"Limit"},
                                 {figures.tokens ? "Tokens/s" : "Samples/s", kRight}});
  if (figures.money) columns.push_back({"Cost/M", kRight});
}

void AddFigures(const Figures& figures, const Row& row, Table::Row& line) {
  if (!row.error().empty()) {
    line.cells.emplace_back("failed", Ink::kBad);
    return;
  }
  const auto add_time = [&](double time_us) {
    line.cells.emplace_back((row.inaccurate() ? "~" : "") + Duration(time_us), Ink::kBold);
  };
  if (figures.tokens) add_time(row.generation().time_to_first_token_us());
  add_time(figures.tokens ? row.generation().time_per_token_us() : row.time_us());
  line.cells.emplace_back(Bytes(row.peak_memory_bytes()), row.fits() ? Ink::kPlain : Ink::kBad);
  line.cells.push_back(row.fits() ? Span(row.bound(), Ink::kFaint) : Span("no fit", Ink::kBad));
  line.bar = figures.tokens ? row.generation().tokens_per_s() : row.samples_per_s();
  line.cells.emplace_back(Grouped(line.bar));
  if (!row.has_cost_per_million_samples()) return;
  line.cells.emplace_back(
      Grouped(figures.tokens ? row.cost_per_million_tokens() : row.cost_per_million_samples()));
}

void AddNotes(const v1::Comparison& comparison, Page& page) {
  std::set<std::string> errors;
  for (const Row& row : comparison.rows()) {
    if (!row.error().empty()) errors.insert(fmt::format("{}: {}", row.device(), row.error()));
  }
  if (!errors.empty() || !comparison.warnings().empty()) page.Line();
  for (const std::string& error : errors) page.Paragraph({"failed: ", Ink::kBad}, error);
  for (const std::string& warning : comparison.warnings()) {
    page.Paragraph({"warning: ", Ink::kWarning}, warning);
  }
}

}  // namespace

std::string Report(const v1::Comparison& comparison, const ReportOptions& options) {
  Table table;
  table.rows.resize(comparison.rows_size());
  std::vector<std::string> shared;
  for (const Setting& setting : SettingsOf(comparison)) {
    if (const auto values = ValuesOf(setting, comparison); values.size() <= 1) {
      if (!values.empty()) shared.push_back(setting.prefix + *values.begin());
      continue;
    }
    table.columns.push_back(setting.column);
    for (int i = 0; i < comparison.rows_size(); ++i) {
      table.rows[i].cells.emplace_back(setting.of(comparison.rows(i)));
    }
  }
  if (!comparison.ranked_by().empty()) shared.push_back("ranked by " + comparison.ranked_by());
  const Figures figures(comparison);
  AddColumns(figures, table.columns);
  for (int i = 0; i < comparison.rows_size(); ++i)
    AddFigures(figures, comparison.rows(i), table.rows[i]);

  Page page(options.colour);
  page.Line({{comparison.model(), Ink::kBold}});
  if (!shared.empty()) page.Line({{Dotted(shared), Ink::kFaint}});
  page.Line();
  page.Add(table);
  AddNotes(comparison, page);
  return page.text();
}

}  // namespace graphcost::cli
