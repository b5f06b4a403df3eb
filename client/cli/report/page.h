#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace graphcost::cli {

inline constexpr int kPageWidth = 80;

enum class Ink : uint8_t { kPlain, kBold, kFaint, kAccent, kGood, kWarning, kBad };

// Text in one ink. All text reaches a page as a Span, which makes it printable.
class Span {
 public:
  Span(std::string_view text, Ink ink = Ink::kPlain);
  Span(const std::string& text, Ink ink = Ink::kPlain) : Span(std::string_view(text), ink) {}
  Span(const char* text = "", Ink ink = Ink::kPlain) : Span(std::string_view(text), ink) {}

  const std::string& text() const { return text_; }
  Ink ink() const { return ink_; }
  int width() const { return width_; }

 private:
  std::string text_;
  Ink ink_;
  int width_;
};

// `fraction` of `width` columns, to an eighth of a column.
std::string Bar(double fraction, int width);

// The parts with a dot between them, as many as fit in `width` and at least one.
std::string Dotted(const std::vector<std::string>& parts, int width = kPageWidth);

struct Table {
  // When the table is too wide, asides are left out, and then names are shortened.
  enum class Kind : uint8_t { kLeft, kRight, kName, kAside };
  struct Column {
    std::string title;
    Kind kind = Kind::kLeft;
  };
  struct Row {
    std::vector<Span> cells;  // Missing ones are blank.
    double bar = 0;           // Drawn last, in what room is left. The largest fills it.
  };

  std::vector<Column> columns;
  std::vector<Row> rows;
  int least_bar_width = 0;
};

// A report under construction.
class Page {
 public:
  explicit Page(bool colour) : colour_(colour) {}

  // One line. What passes the page's width is shortened.
  void Line(const std::vector<Span>& spans = {});
  // As many lines as it takes, hanging from the label.
  void Paragraph(const Span& label, std::string_view text);
  void Add(const Table& table);
  void Add(const Page& page);

  int height() const { return height_; }
  const std::string& text() const { return text_; }

 private:
  void Put(std::string_view text, Ink ink);
  void EndLine();
  void AddRow(const Table& table, const std::vector<int>& widths, const std::vector<Span>& cells);

  bool colour_;
  std::string text_;
  int height_ = 0;
};

}  // namespace graphcost::cli
