#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "client/cli/report/page.h"
#include "client/cli/report/report.h"
#include "client/cli/report/units.h"

namespace graphcost::cli {
namespace {

using enum Table::Kind;

std::string Teraflops(double flops_per_s) {
  return flops_per_s > 0 ? fmt::format("{:.1f}", flops_per_s / 1e12) : "-";
}

void AddConstants(const std::string& title, const v1::Constants& constants, Page& page) {
  const std::pair<const char*, const google::protobuf::Map<std::string, double>&> groups[] = {
      {"published", constants.published()},
      {"measured", constants.measured()},
      {"fitted", constants.fitted()},
      {"unverified", constants.unverified()},
      {"assumed", constants.assumed()}};
  Table table{{{title, kName}, {"Value", kRight}, {"Origin"}}};
  for (const auto& [origin, group] : groups) {
    for (const auto& [name, value] : std::map<std::string, double>(group.begin(), group.end())) {
      table.rows.push_back({{name, fmt::format("{:.10g}", value), {origin, Ink::kFaint}}});
    }
  }
  page.Line();
  page.Add(table);
}

}  // namespace

std::string Report(const v1::ListDevicesResponse& list, const ReportOptions& options) {
  std::map<std::string, Table> by_vendor;
  for (const v1::DeviceSummary& device : list.devices()) {
    by_vendor[device.vendor()].rows.push_back({{device.id(),
                                                {device.architecture(), Ink::kFaint},
                                                Bytes(device.memory_bytes()),
                                                Grouped(device.memory_bytes_per_s() / 1e9),
                                                Teraflops(device.f32_flops_per_s()),
                                                Teraflops(device.f16_flops_per_s())}});
  }
  Page page(options.colour);
  for (auto& [vendor, table] : by_vendor) {
    table.columns = {{"Id"},           {"Architecture", kName}, {"Memory", kRight},
                     {"GB/s", kRight}, {"f32 TFLOP/s", kRight}, {"f16", kRight}};
    page.Line({{vendor, Ink::kBold}});
    page.Add(table);
    page.Line();
  }
  page.Line({{"`graphcost devices ID` shows a profile.", Ink::kFaint}});
  return page.text();
}

std::string Report(const v1::Device& device, const ReportOptions& options) {
  Page page(options.colour);
  page.Line({{device.name(), Ink::kBold}});
  page.Line({{Dotted({device.id(), device.vendor(), device.architecture(),
                      "runs " + device.default_runtime() + " by default"}),
              Ink::kFaint}});
  AddConstants("Constant", device.constants(), page);
  const std::map<std::string, v1::Constants> runtimes(device.runtimes().begin(),
                                                      device.runtimes().end());
  for (const auto& [id, constants] : runtimes) AddConstants("Under " + id, constants, page);
  if (!device.notes().empty()) page.Line();
  for (const std::string& note : device.notes()) page.Paragraph({"note: ", Ink::kFaint}, note);
  return page.text();
}

}  // namespace graphcost::cli
