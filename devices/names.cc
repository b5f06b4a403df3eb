#include "devices/names.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <functional>
#include <vector>

#include "absl/strings/ascii.h"
#include "base/error.h"
#include "base/suggest.h"

namespace graphcost {
namespace {

constexpr size_t kLongestName = 128;
constexpr std::string_view kApple = "apple-";

// Words of product names that ids leave out.
constexpr std::string_view kNvidiaBrands[] = {"nvidia", "geforce", "tesla"};
constexpr std::string_view kOtherFillers[] = {"qualcomm", "tm"};

std::string_view TakeWord(std::string_view& id) {
  const std::string_view word = id.substr(0, id.find('-'));
  id.remove_prefix(std::min(id.size(), word.size() + 1));
  return word;
}

// Whether `letters` is some of the words of `id`, run together in order.
bool SpellsWordsOf(std::string_view letters, std::string_view id) {
  while (!id.empty() && !letters.empty()) {
    const std::string_view word = TakeWord(id);
    if (letters.starts_with(word)) letters.remove_prefix(word.size());
  }
  return letters.empty();
}

// "apple-m2-max-38c" is the chip "m2-max" with 38 cores. Any other id is its own chip.
struct Part {
  std::string_view id;
  std::string_view chip;
  int cores = 0;
};

Part PartOf(std::string_view id) {
  Part part{.id = id, .chip = id};
  if (!id.starts_with(kApple)) return part;
  part.chip.remove_prefix(kApple.size());
  const size_t hyphen = part.chip.rfind('-');
  if (hyphen == std::string_view::npos || !id.ends_with('c')) return part;
  std::from_chars(part.chip.data() + hyphen + 1, id.data() + id.size(), part.cores);
  if (part.cores > 0) part.chip = part.chip.substr(0, hyphen);
  return part;
}

struct Query {
  std::string letters;
  bool nvidia = false;  // NVIDIA has an A10 and an A16 too.
};

Query ReadQuery(std::string_view id) {
  Query query;
  while (!id.empty()) {
    const std::string_view word = TakeWord(id);
    if (std::ranges::count(kNvidiaBrands, word) > 0) {
      query.nvidia = true;
    } else if (std::ranges::count(kOtherFillers, word) == 0) {
      query.letters += word;
    }
  }
  return query;
}

bool NamesWholeChip(std::string_view letters, const Part& part) {
  std::string chip(part.chip);
  std::erase(chip, '-');
  return letters == chip || letters == "apple" + chip;
}

std::vector<Part> Matches(const Query& query, std::span<const std::string_view> ids) {
  std::vector<Part> parts;
  for (const std::string_view id : ids) {
    if (query.letters.empty() || (query.nvidia && id.starts_with(kApple))) continue;
    if (SpellsWordsOf(query.letters, id)) parts.push_back(PartOf(id));
  }
  // "m2" is the M2 rather than its Pro and Max, and "A10" is the GPU with no other name.
  const auto keep_if_any = [&](const auto& wanted) {
    if (std::ranges::any_of(parts, wanted)) std::erase_if(parts, std::not_fn(wanted));
  };
  keep_if_any([&](const Part& part) { return NamesWholeChip(query.letters, part); });
  keep_if_any([&](const Part& part) {
    return part.chip == part.id && NamesWholeChip(query.letters, part);
  });
  return parts;
}

[[noreturn]] void FailUnknown(std::string_view typed, std::span<const std::string_view> ids) {
  // A slip in a short form is close to that form, not to the whole id.
  std::vector<std::string_view> known(ids.begin(), ids.end());
  for (const std::string_view id : ids) {
    known.push_back(PartOf(id).chip);
    for (size_t end = id.find('-'); end != std::string_view::npos; end = id.find('-', end + 1)) {
      known.push_back(id.substr(0, end));
    }
  }
  const std::string hint = Suggest(typed, known);
  Fail(Error::Code::kNotFound, "unknown device '{}'{}", typed,
       hint.empty() ? "; `graphcost devices` lists them" : hint);
}

}  // namespace

std::string ToId(std::string_view text) {
  std::string id;
  for (const char letter : text) {
    if (absl::ascii_isalnum(letter)) {
      id += absl::ascii_tolower(letter);
    } else if (!id.empty() && id.back() != '-') {
      id += '-';
    }
  }
  if (id.ends_with('-')) id.pop_back();
  return id;
}

std::string_view ExpandShortForm(std::string_view typed, std::span<const std::string_view> ids) {
  const std::string id = ToId(typed.substr(0, kLongestName));
  const std::vector<Part> parts = Matches(ReadQuery(id), ids);
  if (parts.empty()) FailUnknown(id, ids);

  const Part& fullest = *std::ranges::max_element(parts, {}, &Part::cores);
  std::vector<std::string_view> candidates;
  bool one_chip = true;
  for (const Part& part : parts) {
    candidates.push_back(part.id);
    one_chip = one_chip && part.chip == fullest.chip;
  }
  Require(one_chip, "device '{}' is ambiguous; choose from {}", id, fmt::join(candidates, ", "));
  return fullest.id;
}

}  // namespace graphcost
