#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "client/cli/report/page.h"
#include "client/cli/report/parts.h"
#include "client/cli/report/report.h"
#include "client/cli/report/units.h"

namespace graphcost::cli {
namespace {

// A screen of 24 lines, less one for the prompt.
constexpr int kScreenLines = 23;
constexpr int kWarningLines = 6;
constexpr int kMostKernels = 10;
constexpr int kLabelWidth = 14;
constexpr int kFactWidth = kPageWidth - kLabelWidth;

using Times = std::vector<std::pair<std::string, double>>;
using enum Table::Kind;

Span Label(std::string_view name) {
  return {fmt::format("  {:{}}", name, kLabelWidth - 2), Ink::kFaint};
}

// "memory 54% · compute 30%"
std::string Shares(Times times) {
  std::ranges::stable_sort(times, std::greater(), &Times::value_type::second);
  double total = 0;
  for (const auto& [name, time] : times) total += time;
  std::vector<std::string> parts;
  for (const auto& [name, time] : times) {
    if (time > 0.005 * total) parts.push_back(fmt::format("{} {}", name, Percent(time / total)));
  }
  return Dotted(parts, kFactWidth);
}

void AddTime(const v1::Estimate& estimate, Page& page) {
  const v1::Total& total = estimate.total();
  page.Line({Label("Time"),
             {Duration(total.time_us()), Ink::kBold},
             fmt::format(" · likely {} to {}", Duration(total.low_us()), Duration(total.high_us())),
             {estimate.inaccurate() ? " · partly a guess" : "", Ink::kWarning}});
  if (total.time_us() <= 0) return;
  page.Line({Label(""), {"range from " + estimate.range_basis(), Ink::kFaint}});
  const double runs_per_s = 1e6 / total.time_us();
  const std::string rate = estimate.has_generation()
                               ? Grouped(estimate.generation().tokens_per_s()) + " tokens/s"
                               : Grouped(total.samples_per_s()) + " samples/s";
  page.Line({Label("Throughput"), Dotted({total.samples_per_s() > 0 ? rate : "",
                                          Metric(total.flops() * runs_per_s, "FLOP/s"),
                                          Metric(total.bytes() * runs_per_s, "B/s")})});
}

void AddGeneration(const v1::Generation& generation, Page& page) {
  page.Line({Label("Tokens"),
             "first in ",
             {Duration(generation.time_to_first_token_us()), Ink::kBold},
             " · then ",
             {Duration(generation.time_per_token_us()), Ink::kBold},
             " each · " + Bytes(generation.cache_bytes_per_token()) + " of cache each"});
}

void AddParallelism(const v1::Parallelism& gpus, Page& page) {
  page.Line(
      {Label("GPUs"),
       Dotted(
           {Grouped(gpus.gpus()) + " in " + Counted(gpus.nodes(), "node", "nodes"), gpus.strategy(),
            fmt::format("collectives {}, {} not hidden", Duration(gpus.collective_time_us()),
                        Duration(gpus.exposed_time_us()))},
           kFactWidth)});
}

void AddMemory(const v1::Estimate& estimate, Page& page) {
  const double peak = estimate.total().peak_memory_bytes();
  const v1::Memory& memory = estimate.memory();
  const Span verdict = estimate.fits() ? Span("fits", Ink::kGood) : Span("does not fit", Ink::kBad);
  const std::string amount =
      fmt::format("{} of {} ({}) · ", Bytes(peak), Bytes(memory.capacity_bytes()),
                  Percent(peak / memory.capacity_bytes()));
  page.Line({Label("Memory"), amount, verdict});
  const auto part = [](std::string_view name, double bytes) {
    return bytes > 0 ? fmt::format("{} {}", name, Bytes(bytes)) : "";
  };
  page.Line({Label(""),
             {Dotted({part("weights", memory.weight_bytes()), part("cache", memory.cache_bytes()),
                      part("activations", memory.activation_bytes()),
                      part("workspace", memory.workspace_bytes()),
                      part("runtime", memory.reserved_bytes())},
                     kFactWidth),
              Ink::kFaint}});
  if (estimate.mode() == "training" || estimate.mode() == "backward") {
    page.Line({Label(""),
               {Dotted({part("gradients", memory.gradient_bytes()),
                        part("optimizer", memory.optimizer_bytes()),
                        part("saved for backward", memory.saved_activation_bytes())},
                       kFactWidth),
                Ink::kFaint}});
  }
  if (estimate.has_largest_batch()) {
    page.Line({Label(""), estimate.largest_batch() > 0 ? "the largest batch that fits is " +
                                                             Grouped(estimate.largest_batch())
                                                       : "no batch fits"});
  }
}

void AddBreakdown(const v1::Estimate& estimate, Page& page) {
  const v1::Total& total = estimate.total();
  page.Line({Label("Work"), Dotted({Counted(total.macs(), "MAC", "MACs"),
                                    Counted(total.parameters(), "parameter", "parameters"),
                                    Counted(total.launches(), "launch", "launches")})});
  Times limits;
  for (const v1::Limit& limit : estimate.limits()) {
    limits.emplace_back(limit.resource(), limit.time_us());
  }
  if (!limits.empty()) page.Line({Label("Limited by"), Shares(limits)});

  std::map<std::string, double> by_kind;
  for (const auto& kernel : estimate.kernels()) by_kind[kernel.kind()] += kernel.time_us();
  if (by_kind.size() > 1) page.Line({Label("GPU time"), Shares({by_kind.begin(), by_kind.end()})});
}

void AddKernel(const v1::KernelEstimate& kernel, double all_us, bool components, Table& table) {
  const std::string repeats = kernel.launches() > 1 ? " ×" + Count(kernel.launches()) : "";
  table.rows.push_back({{kernel.kind() + repeats,
                         NodesOf(kernel.nodes()),
                         {kernel.bound(), Ink::kFaint},
                         Duration(kernel.time_us()),
                         Percent(all_us > 0 ? kernel.time_us() / all_us : 0)},
                        kernel.time_us()});
  if (!components) return;
  for (const v1::Component& member : kernel.components()) {
    table.rows.push_back({{{"  " + member.kind(), Ink::kFaint},
                           {NodesOf(member.nodes()), Ink::kFaint},
                           {},
                           {Metric(member.flops(), "FLOP"), Ink::kFaint}}});
  }
}

void AddKernels(const v1::Estimate& estimate, int64_t count, bool components, Page& page) {
  std::vector<const v1::KernelEstimate*> kernels(estimate.kernels().pointer_begin(),
                                                 estimate.kernels().pointer_end());
  count = std::min<int64_t>(count, std::ssize(kernels));
  if (count <= 0) return;
  std::ranges::stable_sort(kernels, std::greater(), &v1::KernelEstimate::time_us);
  double all_us = 0;
  for (const v1::KernelEstimate* kernel : kernels) all_us += kernel->time_us();

  Table table{{{"Kernel", kName}, {"Node", kName}, {"Bound"}, {"Time", kRight}, {"Share", kRight}}};
  table.least_bar_width = 10;
  for (int64_t i = 0; i < count; ++i) AddKernel(*kernels[i], all_us, components, table);
  page.Line();
  page.Add(table);
  if (const int64_t rest = std::ssize(kernels) - count; rest > 0) {
    page.Line({{fmt::format("  and {} more; --top all lists them", Grouped(rest)), Ink::kFaint}});
  }
}

// The first warning is always whole. Those after it stop at `most_lines`.
Page Warnings(const v1::Estimate& estimate, int most_lines, bool colour) {
  Page page(colour);
  for (int i = 0; i < estimate.warnings_size(); ++i) {
    Page warning(colour);
    warning.Paragraph({"warning: ", Ink::kWarning}, estimate.warnings(i));
    const int left = estimate.warnings_size() - i;
    if (i > 0 && page.height() + warning.height() + (left > 1 ? 1 : 0) > most_lines) {
      page.Line({{fmt::format("and {}; --top 0 shows all",
                              Counted(left, "more warning", "more warnings")),
                  Ink::kWarning}});
      break;
    }
    if (i == 0) page.Line();
    page.Add(warning);
  }
  return page;
}

}  // namespace

std::string Report(const v1::Estimate& estimate, const ReportOptions& options) {
  Page page(options.colour);
  AddHeading(estimate, page);
  AddTime(estimate, page);
  if (estimate.has_generation()) AddGeneration(estimate.generation(), page);
  if (estimate.has_parallelism()) AddParallelism(estimate.parallelism(), page);
  AddMemory(estimate, page);
  AddBreakdown(estimate, page);

  const Page warnings = Warnings(estimate, options.top ? INT32_MAX : kWarningLines, options.colour);
  constexpr int kTableFrameLines = 3;
  const int room = kScreenLines - page.height() - warnings.height() - kTableFrameLines;
  const int64_t count = options.top.value_or(std::min(room, kMostKernels));
  if (estimate.has_change()) {
    constexpr int kTotalLines = 5;
    AddChange(estimate, options.top.value_or(room - kTotalLines), page);
  } else {
    AddKernels(estimate, count, options.components, page);
  }
  page.Add(warnings);
  return page.text();
}

}  // namespace graphcost::cli
