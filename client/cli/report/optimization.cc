#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "client/cli/report/page.h"
#include "client/cli/report/parts.h"
#include "client/cli/report/report.h"
#include "client/cli/report/units.h"

namespace graphcost::cli {
namespace {

constexpr int kMostOverruledShown = 5;

using enum Table::Kind;

Span Change(double before, double after) {
  if (before == after || before == 0) return {"", Ink::kFaint};
  return {(after < before ? "-" : "+") + Percent(std::abs(after - before) / before),
          after < before ? Ink::kGood : Ink::kBad};
}

void AddTotals(const v1::Optimization& reply, Page& page) {
  Table table{{{""}, {"Before", kRight}, {"After", kRight}, {"Change", kRight}}};
  const auto add = [&](std::string_view name, double (v1::Total::*field)() const,
                       std::string (*spell)(double)) {
    const double before = (reply.before().total().*field)();
    const double after = (reply.after().total().*field)();
    table.rows.push_back(
        {{{name, Ink::kFaint}, spell(before), {spell(after), Ink::kBold}, Change(before, after)}});
  };
  add("Time", &v1::Total::time_us, Duration);
  add("Kernels", &v1::Total::launches, Count);
  add("Bytes moved", &v1::Total::bytes, Bytes);
  add("Peak memory", &v1::Total::peak_memory_bytes, Bytes);
  page.Add(table);
}

void AddWaterfall(const v1::Optimization& reply, Page& page) {
  Table table{{{"Stage", kName},
               {"Applied", kRight},
               {"Declined", kRight},
               {"Unasked"},
               {"Saves", kRight}}};
  table.least_bar_width = 10;
  int idle = 0;
  for (const v1::StageReport& stage : reply.stages()) {
    if (stage.applied() + stage.declined() == 0) {
      ++idle;
      continue;
    }
    const double saved_us = stage.saved_us();
    table.rows.push_back({{stage.name(),
                           Grouped(stage.applied()),
                           {Grouped(stage.declined()), Ink::kFaint},
                           stage.automatic() ? "yes" : "no",
                           saved_us < 0 ? Span("-" + Duration(-saved_us), Ink::kBad)
                                        : Span(saved_us > 0 ? Duration(saved_us) : "0")},
                          std::max(saved_us, 0.0)});
  }
  page.Line();
  if (!table.rows.empty()) page.Add(table);
  if (idle > 0)
    page.Line(
        {{fmt::format("  {} found no candidate", Counted(idle, "stage", "stages")), Ink::kFaint}});
}

void AddAdvice(const v1::Optimization& reply, Page& page) {
  bool first = true;
  for (const v1::StageReport& stage : reply.stages()) {
    if (stage.automatic() || stage.saved_us() <= 0) continue;
    if (std::exchange(first, false)) {
      page.Line();
      page.Line(
          {{fmt::format("{} does not do these unasked:", reply.after().runtime()), Ink::kBold}});
    }
    page.Paragraph({"  " + stage.name() + ": ", Ink::kAccent}, stage.advice());
  }
}

void AddDecision(const v1::Decision& decision, Page& page) {
  const Span verdict =
      decision.applied() ? Span("  applied  ", Ink::kGood) : Span("  declined ", Ink::kWarning);
  page.Paragraph(verdict, fmt::format("{}: {}", NodesOf(decision.nodes()), decision.reason()));
}

void AddAllDecisions(const v1::Optimization& reply, Page& page) {
  for (const v1::StageReport& stage : reply.stages()) {
    if (stage.decisions().empty()) continue;
    page.Line();
    page.Paragraph({stage.name() + " ", Ink::kBold}, stage.summary());
    for (const v1::Decision& decision : stage.decisions()) AddDecision(decision, page);
  }
}

void AddOverruled(const v1::Optimization& reply, Page& page) {
  int declined = 0;
  for (const v1::StageReport& stage : reply.stages()) {
    declined += stage.declined();
    if (stage.overruled() == 0) continue;
    page.Line();
    page.Line({{stage.name(), Ink::kBold},
               fmt::format(": predicted time overrules the rule {}",
                           Counted(stage.overruled(), "time", "times"))});
    int shown = 0;
    for (const v1::Decision& decision : stage.decisions()) {
      if (decision.overruled() && ++shown <= kMostOverruledShown) AddDecision(decision, page);
    }
  }
  if (declined == 0) return;
  page.Line();
  page.Line({{fmt::format("{} declined; --decisions gives each reason",
                          Counted(declined, "candidate was", "candidates were")),
              Ink::kFaint}});
}

}  // namespace

std::string Report(const v1::Optimization& reply, const ReportOptions& options) {
  Page page(options.colour);
  AddHeading(reply.before(), page);
  AddTotals(reply, page);
  AddWaterfall(reply, page);
  AddAdvice(reply, page);
  options.list_all ? AddAllDecisions(reply, page) : AddOverruled(reply, page);
  AddWarnings(reply.after().warnings(), page);
  return page.text();
}

}  // namespace graphcost::cli
