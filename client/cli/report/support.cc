#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "client/cli/report/page.h"
#include "client/cli/report/parts.h"
#include "client/cli/report/report.h"
#include "client/cli/report/units.h"

namespace graphcost::cli {
namespace {

constexpr size_t kMostGroups = 12;

void AddEveryNode(const v1::Support& reply, Page& page) {
  for (const v1::NodeSupport& node : reply.nodes()) {
    const Span verdict =
        node.supported() ? Span("  taken   ", Ink::kGood) : Span("  refused ", Ink::kBad);
    page.Paragraph(verdict, fmt::format("{} ({}){}{}", node.name(), node.op(),
                                        node.reason().empty() ? "" : ": ", node.reason()));
  }
}

// Nodes of one op that are refused for one reason share a line.
void AddRefusals(const v1::Support& reply, Page& page) {
  using Group = std::pair<const v1::NodeSupport*, int>;
  std::vector<Group> groups;
  std::map<std::pair<std::string_view, std::string_view>, size_t> index_of;
  for (const v1::NodeSupport& node : reply.nodes()) {
    if (node.supported()) continue;
    const auto [entry, is_new] = index_of.try_emplace({node.op(), node.reason()}, groups.size());
    if (is_new) groups.emplace_back(&node, 0);
    ++groups[entry->second].second;
  }
  std::ranges::stable_sort(groups, std::greater(), &Group::second);
  for (size_t i = 0; i < std::min(groups.size(), kMostGroups); ++i) {
    const auto& [node, count] = groups[i];
    const std::string others = count > 1 ? fmt::format(" and {} more", Grouped(count - 1)) : "";
    page.Paragraph({"  refused ", Ink::kBad},
                   fmt::format("{}{} ({}): {}", node->name(), others, node->op(), node->reason()));
  }
  if (groups.size() > kMostGroups)
    page.Line({{"  and others; --nodes lists them all", Ink::kFaint}});
}

}  // namespace

std::string Report(const v1::Support& reply, const ReportOptions& options) {
  const auto taken = std::ranges::count_if(reply.nodes(), &v1::NodeSupport::supported);
  const bool all = taken == reply.nodes_size();
  Page page(options.colour);
  page.Line({{reply.model(), Ink::kBold}, " on ", {reply.device(), Ink::kBold}});
  page.Line(
      {{fmt::format("{} takes {} of {} nodes", reply.runtime(),
                    all ? "all" : Grouped(static_cast<double>(taken)), Grouped(reply.nodes_size())),
        all ? Ink::kGood : Ink::kWarning}});
  if (!all) page.Paragraph({"If a node is refused, ", Ink::kFaint}, reply.fallback());
  if (!all || options.list_all) page.Line();
  options.list_all ? AddEveryNode(reply, page) : AddRefusals(reply, page);
  AddWarnings(reply.warnings(), page);
  return page.text();
}

}  // namespace graphcost::cli
