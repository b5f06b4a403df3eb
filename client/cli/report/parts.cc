#include "client/cli/report/parts.h"

#include <fmt/format.h>

#include "base/text.h"

namespace graphcost::cli {
namespace {

// Exporters end a path with the op's type, as in "/layer1/bn2/BatchNormalization". The kernel's
// kind says that already, and the room is better spent on the path.
std::string_view WithoutOpType(std::string_view name) {
  constexpr size_t kShortName = 24;
  const size_t slash = name.rfind('/');
  if (name.size() <= kShortName || slash == 0 || slash >= name.size() - 1) return name;
  return name[slash + 1] >= 'A' && name[slash + 1] <= 'Z' ? name.substr(0, slash) : name;
}

}  // namespace

std::set<std::string> DimensionsOf(const v1::Comparison& comparison) {
  std::set<std::string> names;
  for (const v1::ComparisonRow& row : comparison.rows()) {
    for (const auto& dim : row.dims()) names.insert(dim.first);
  }
  return names;
}

void AddHeading(const v1::Estimate& estimate, Page& page) {
  const Span device = Elide(Printable(estimate.device_name()), kPageWidth / 2);
  const std::string model = Elide(Printable(estimate.model()), kPageWidth - device.width() - 4);
  page.Line({{model, Ink::kBold}, " on ", {device.text(), Ink::kBold}});

  std::vector<std::string> settings = {estimate.runtime(), estimate.dtype()};
  if (estimate.mode() != "inference") settings.push_back(estimate.mode());
  const v1::Generation& text = estimate.generation();
  if (estimate.has_generation())
    settings.push_back(
        fmt::format("{:.0f} + {:.0f} tokens", text.prompt_tokens(), text.output_tokens()));
  for (const v1::Dimension& dim : estimate.dims()) {
    settings.push_back(fmt::format("{}={:.0f}", dim.name(), dim.size()));
  }
  if (estimate.inputs_size() == 1 && !estimate.has_generation() &&
      !estimate.inputs(0).shape().empty()) {
    const v1::TensorShape& input = estimate.inputs(0);
    settings.push_back(fmt::format("{} {:.0f}", input.name(), fmt::join(input.shape(), "x")));
  }
  page.Line({{Dotted(settings), Ink::kFaint}});
  page.Line();
}

void AddWarnings(const Strings& warnings, Page& page) {
  if (!warnings.empty()) page.Line();
  for (const std::string& warning : warnings) page.Paragraph({"warning: ", Ink::kWarning}, warning);
}

std::string NodesOf(const Strings& nodes) {
  if (nodes.empty()) return "";
  std::string text(WithoutOpType(nodes[0]));
  return nodes.size() == 1 ? text : fmt::format("{} +{}", text, nodes.size() - 1);
}

}  // namespace graphcost::cli
