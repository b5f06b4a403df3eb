#include "base/suggest.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <vector>

namespace graphcost {
namespace {

constexpr size_t kMostNamesListed = 20;
constexpr size_t kLongestNameCompared = 256;

bool SameLetter(unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); }

// Insertions, deletions, substitutions and swaps of neighbours, ignoring case.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> previous(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t substitution = previous[j - 1] + (SameLetter(a[i - 1], b[j - 1]) ? 0 : 1);
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, substitution});
      if (i > 1 && j > 1 && SameLetter(a[i - 1], b[j - 2]) && SameLetter(a[i - 2], b[j - 1])) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string Suggest(std::string_view typed, std::span<const std::string_view> known) {
  typed = typed.substr(0, kLongestNameCompared);
  size_t least = std::max<size_t>(1, typed.size() / 3) + 1;
  std::string_view closest;
  for (const std::string_view name : known) {
    const size_t distance = EditDistance(typed, name.substr(0, kLongestNameCompared));
    if (distance < least) {
      least = distance;
      closest = name;
    }
  }
  if (!closest.empty()) return fmt::format("; did you mean '{}'?", closest);
  if (known.empty() || known.size() > kMostNamesListed) return "";
  return fmt::format("; choose from {}", fmt::join(known, ", "));
}

}  // namespace graphcost
