#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "client/cli/report/page.h"
#include "client/cli/report/parts.h"
#include "client/cli/report/report.h"
#include "client/cli/report/units.h"
#include "graphcost/v1/calibration.pb.h"

namespace graphcost::cli {
namespace {

using enum Table::Kind;

constexpr size_t kMostErrors = 10;
constexpr int kMostChanges = 8;

std::string Exactly(double fraction) { return fmt::format("{:.1f}%", 100 * fraction); }
std::string Signed(double fraction) { return fmt::format("{:+.0f}%", 100 * fraction); }

Table ScoreTable(const std::string& title) {
  return {{{title, kName},
           {"Rows", kRight},
           {"Mean", kRight},
           {"Median", kRight},
           {"Bias", kRight},
           {"±10%", kRight},
           {"Range", kRight},
           {"Rank", kRight}}};
}

void AddScore(const Span& name, const v1::Score& score, Table& table) {
  if (score.priced() == 0) return;
  table.rows.push_back({{name,
                         fmt::format("{}", score.priced()),
                         {Exactly(score.mean_error()), Ink::kBold},
                         Exactly(score.median_error()),
                         Signed(score.bias()),
                         Percent(score.within_10_percent()),
                         Percent(score.within_range()),
                         fmt::format("{:.3f}", score.rank_correlation())}});
}

void AddSummaries(const v1::Evaluation& evaluation, Table& table) {
  for (const v1::Summary& summary : evaluation.summaries()) {
    table.rows.push_back({{{fmt::format("By {}", fmt::join(summary.keys(), ", ")), Ink::kFaint}}});
    for (const v1::Score& score : summary.groups())
      AddScore(fmt::format("  {}", fmt::join(score.group(), " ")), score, table);
  }
}

void AddWorst(const v1::Evaluation& evaluation, Page& page) {
  if (!evaluation.worst().empty()) page.Line();
  for (const v1::EvaluatedRow& row : evaluation.worst()) {
    page.Line(
        {{fmt::format("{:>6} ", Signed(row.predicted_us() / row.measured_us() - 1)), Ink::kBold},
         fmt::format("{} for {} on {} ", Duration(row.predicted_us()), Duration(row.measured_us()),
                     row.device()),
         {fmt::format("{}:{}", row.file().substr(row.file().rfind('/') + 1), row.line()),
          Ink::kFaint}});
    page.Paragraph("       ", Dotted({row.runtime(), row.dtype(), row.op()}) + " " + row.params());
  }
}

// A few rows of each cause, so that a common one does not hide the others.
void AddErrors(const v1::Evaluation& evaluation, bool all, Page& page) {
  if (evaluation.total().failed() == 0) return;
  page.Line();
  std::map<std::string, int> causes;
  size_t shown = 0;
  for (const v1::EvaluatedRow& row : evaluation.rows()) {
    if (row.error().empty()) continue;
    const int repeats = causes[row.error().substr(row.error().find(": ", row.file().size()))]++;
    if (!all && (repeats >= 3 || shown == kMostErrors)) continue;
    page.Paragraph({"failed: ", Ink::kBad}, row.error());
    ++shown;
  }
  if (const double rest = evaluation.total().failed() - static_cast<double>(shown); rest > 0)
    page.Line({{fmt::format("and {} more; --errors lists them", rest), Ink::kBad}});
}

void AddChanges(const v1::Calibration& calibration, Page& page) {
  if (calibration.changes().empty()) return;
  Table table{{{"Profile", kName}, {"Constant", kName}, {"Before", kRight}, {"After", kRight}}};
  for (int i = 0; i < std::min(kMostChanges, calibration.changes_size()); ++i) {
    const v1::ConstantChange& change = calibration.changes(i);
    table.rows.push_back({{change.profile(), change.name(), fmt::format("{:g}", change.before()),
                           fmt::format("{:g}", change.after())}});
  }
  page.Line();
  page.Add(table);
  if (const int rest = calibration.changes_size() - kMostChanges; rest > 0)
    page.Line({{fmt::format("  and {} smaller changes; --json lists them", rest), Ink::kFaint}});
}

}  // namespace

std::string Report(const v1::Evaluation& evaluation, const ReportOptions& options) {
  Page page(options.colour);
  page.Line(
      {{fmt::format("{} of {} rows priced", evaluation.total().priced(), evaluation.rows_size()),
        Ink::kBold}});
  if (evaluation.total().priced() > 0) {
    Table table = ScoreTable("Error");
    AddScore("All", evaluation.total(), table);
    AddSummaries(evaluation, table);
    page.Line();
    page.Add(table);
  }
  AddWorst(evaluation, page);
  AddErrors(evaluation, options.list_all, page);
  return page.text();
}

std::string Report(const v1::Calibration& calibration, const ReportOptions& options) {
  Page page(options.colour);
  const std::string subject = calibration.device().empty() ? "Profiles" : calibration.device();
  page.Line({{fmt::format("{}, fitted to {} of {} rows", subject,
                          calibration.before().total().priced(), calibration.before().rows_size()),
              Ink::kBold}});
  Table table = ScoreTable("Error");
  AddScore("Before", calibration.before().total(), table);
  AddScore("Without the row's GPU", calibration.without_gpu().total(), table);
  AddScore("After, cross-validated", calibration.after().total(), table);
  AddSummaries(calibration.after(), table);
  page.Line();
  page.Add(table);
  AddChanges(calibration, page);
  AddErrors(calibration.before(), options.list_all, page);
  AddWarnings(calibration.warnings(), page);
  page.Line();
  page.Paragraph({"Wrote ", Ink::kGood}, calibration.files_size() == 1
                                             ? calibration.files(0)
                                             : fmt::format("{} files", calibration.files_size()));
  return page.text();
}

}  // namespace graphcost::cli
