#include "client/cli/report/page.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace graphcost::cli {
namespace {

constexpr std::string_view kGap = "  ";
constexpr int kLeastNameWidth = 10;
constexpr int kNarrowestBar = 5;
constexpr int kWidestBar = 24;

// By Ink.
constexpr std::string_view kEscapes[] = {"",         "\x1b[1m",  "\x1b[2m",   "\x1b[36m",
                                         "\x1b[32m", "\x1b[33m", "\x1b[1;31m"};
constexpr std::string_view kReset = "\x1b[0m";

int WithGaps(const std::vector<int>& widths) {
  int total = 0;
  for (const int width : widths) total += width > 0 ? width + static_cast<int>(kGap.size()) : 0;
  return total;
}

std::vector<int> ColumnWidths(const Table& table) {
  std::vector<int> widths;
  widths.reserve(table.columns.size());
  for (const Table::Column& column : table.columns) widths.push_back(Span(column.title).width());
  for (const Table::Row& row : table.rows) {
    for (size_t i = 0; i < row.cells.size(); ++i) {
      widths[i] = std::clamp(row.cells[i].width(), widths[i], std::max(widths[i], kPageWidth));
    }
  }
  const int bar = table.least_bar_width > 0 ? table.least_bar_width + kGap.size() : 0;
  for (size_t i = 0; i < widths.size() && WithGaps(widths) + bar > kPageWidth; ++i) {
    if (table.columns[i].kind == Table::Kind::kAside) widths[i] = 0;
  }
  while (WithGaps(widths) + bar > kPageWidth) {
    int* widest = nullptr;
    for (size_t i = 0; i < widths.size(); ++i) {
      const bool shrinks = table.columns[i].kind == Table::Kind::kName;
      if (shrinks && widths[i] > (widest ? *widest : kLeastNameWidth)) widest = &widths[i];
    }
    if (widest == nullptr) break;
    --*widest;
  }
  return widths;
}

}  // namespace

Span::Span(std::string_view text, Ink ink)
    : text_(Printable(text)), ink_(ink), width_(WidthOf(text_)) {}

std::string Bar(double fraction, int width) {
  constexpr std::string_view kEighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  if (!(fraction > 0)) return "";
  const int eighths = std::max<int>(1, std::lround(std::min(fraction, 1.0) * width * 8));
  std::string bar;
  for (int i = 0; i < eighths / 8; ++i) bar += "█";
  return bar += kEighths[eighths % 8];
}

std::string Dotted(const std::vector<std::string>& parts, int width) {
  std::string text;
  for (const std::string& part : parts) {
    if (part.empty()) continue;
    std::string longer = text;
    longer.append(text.empty() ? "" : " · ").append(part);
    if (!text.empty() && Span(longer).width() > width) break;
    text = std::move(longer);
  }
  return text;
}

void Page::Put(std::string_view text, Ink ink) {
  const bool inked = colour_ && ink != Ink::kPlain && !text.empty();
  if (inked) text_ += kEscapes[static_cast<size_t>(ink)];
  text_ += text;
  if (inked) text_ += kReset;
}

void Page::EndLine() {
  text_.erase(text_.find_last_not_of(' ') + 1);
  text_ += '\n';
  ++height_;
}

void Page::Line(const std::vector<Span>& spans) {
  int room = kPageWidth;
  for (const Span& span : spans) {
    if (room > 0) Put(Elide(span.text(), room), span.ink());
    room -= span.width();
  }
  EndLine();
}

void Page::Paragraph(const Span& label, std::string_view text) {
  bool first = true;
  for (const std::string& line : Wrap(Printable(text), kPageWidth - label.width())) {
    Line({first ? label : Span(std::string(label.width(), ' ')), line});
    first = false;
  }
}

void Page::AddRow(const Table& table, const std::vector<int>& widths,
                  const std::vector<Span>& cells) {
  for (size_t i = 0; i < widths.size(); ++i) {
    if (widths[i] == 0) continue;
    const std::string text = i < cells.size() ? Elide(cells[i].text(), widths[i]) : "";
    const int padding = widths[i] - WidthOf(text);
    const bool right = table.columns[i].kind == Table::Kind::kRight;
    text_.append(kGap).append(right ? padding : 0, ' ');
    if (!text.empty()) Put(text, cells[i].ink());
    text_.append(right ? 0 : padding, ' ');
  }
}

void Page::Add(const Table& table) {
  const std::vector<int> widths = ColumnWidths(table);
  std::vector<Span> titles;
  titles.reserve(table.columns.size());
  for (const Table::Column& column : table.columns) titles.emplace_back(column.title, Ink::kFaint);
  AddRow(table, widths, titles);
  EndLine();

  const int room = std::min<int>(kPageWidth - WithGaps(widths) - kGap.size(), kWidestBar);
  double longest = 0;
  for (const Table::Row& row : table.rows) longest = std::max(longest, row.bar);
  for (const Table::Row& row : table.rows) {
    AddRow(table, widths, row.cells);
    if (room >= kNarrowestBar && longest > 0) {
      text_ += kGap;
      Put(Bar(row.bar / longest, room), Ink::kAccent);
    }
    EndLine();
  }
}

void Page::Add(const Page& page) {
  text_ += page.text_;
  height_ += page.height_;
}

}  // namespace graphcost::cli
