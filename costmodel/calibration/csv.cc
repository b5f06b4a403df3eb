#include "costmodel/calibration/csv.h"

#include <csv.h>

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/error.h"
#include "base/text.h"

namespace graphcost {
namespace {

using Cells = std::vector<std::string>;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kSeparators = ",;\t";
constexpr size_t kMostLinesInRecord = 32;

void AddCell(void* bytes, size_t size, void* cells) {
  const absl::string_view cell = absl::StripAsciiWhitespace({static_cast<char*>(bytes), size});
  static_cast<Cells*>(cells)->push_back(AsUtf8({cell.data(), cell.size()}));
}

std::optional<Cells> ParseRecord(std::string_view text, char separator) {
  csv_parser parser;
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
  csv_set_delim(&parser, separator);
  Cells cells;
  const bool whole =
      csv_parse(&parser, text.data(), text.size(), AddCell, nullptr, &cells) == text.size() &&
      csv_fini(&parser, AddCell, nullptr, &cells) == 0;
  csv_free(&parser);
  if (!whole) return std::nullopt;
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

// A quoted cell may span lines. One that never closes spoils only its first.
CsvRecord ReadRecord(const std::vector<std::string>& lines, size_t& next, char separator) {
  const size_t first = next++;
  std::string text = lines[first];
  size_t end = next;
  while (std::ranges::count(text, '"') % 2 == 1 &&
         end < std::min(lines.size(), first + kMostLinesInRecord)) {
    text.append("\n").append(lines[end++]);
  }
  std::optional<Cells> cells = ParseRecord(text, separator);
  if (cells) next = end;
  const bool broken = !cells;
  return {static_cast<int64_t>(first + 1), std::move(cells).value_or(Cells()), broken};
}

}  // namespace

CsvTable ParseCsv(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  Require(text.find('\0') == std::string_view::npos, "it is not UTF-8 text; save it as CSV UTF-8");
  const std::vector<std::string> lines =
      absl::StrSplit(absl::StrReplaceAll({text.data(), text.size()},
                                         {{"\r\n", "\n"}, {"\r", "\n"}, {"\u00A0", " "}}),
                     '\n');
  CsvTable table{
      std::ranges::max(kSeparators, {}, [&](char c) { return std::ranges::count(text, c); })};
  for (size_t next = 0; next < lines.size();) {
    CsvRecord record = ReadRecord(lines, next, table.separator);
    if (record.broken || !record.cells.empty()) table.records.push_back(std::move(record));
  }
  return table;
}

}  // namespace graphcost
