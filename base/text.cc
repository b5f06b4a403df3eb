#include "base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <clocale>
#include <cwchar>
#include <cwctype>

namespace graphcost {
namespace {

constexpr wchar_t kLastCodePoint = 0x10FFFF;

struct Character {
  std::string_view bytes;
  int width;  // Negative if it must not reach a terminal.
  bool valid = true;
};

// Takes the first character off `text`.
Character Next(std::string_view& text) {
  Character next{text.substr(0, 1), text[0] >= ' ' && text[0] <= '~' ? 1 : -1};
  if (static_cast<unsigned char>(text[0]) >= 0x80) {
    // Names are UTF-8 whatever the user's locale is.
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    const locale_t previous = uselocale(utf8);
    wchar_t code = 0;
    std::mbstate_t state{};
    const size_t size = std::mbrtowc(&code, text.data(), text.size(), &state);
    next.valid = size <= 4 && code <= kLastCodePoint;
    if (next.valid) {
      next = {text.substr(0, size), wcwidth(code)};
      if (next.width == 0 && std::iswctype(code, std::wctype("combining")) == 0) next.width = -1;
    }
    uselocale(previous);
  }
  text.remove_prefix(next.bytes.size());
  return next;
}

// The longest start of `text` that is at most `width` columns wide.
std::string_view Head(std::string_view text, int width) {
  size_t size = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const Character next = Next(rest);
    width -= next.width;
    if (width < 0) break;
    size += next.bytes.size();
  }
  return text.substr(0, size);
}

template <typename Keep>
std::string Escaped(std::string_view text, const Keep& keep) {
  std::string shown;
  while (!text.empty()) {
    const Character next = Next(text);
    if (keep(next)) {
      shown += next.bytes;
    } else {
      for (const unsigned char byte : next.bytes) shown += fmt::format("\\x{:02x}", byte);
    }
  }
  return shown;
}

}  // namespace

std::string_view WithoutByteOrderMark(std::string_view text) {
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

bool IsUtf8(std::string_view text) {
  unsigned char bits = 0;
  for (const char byte : text) bits |= byte;
  return bits < 0x80 || AsUtf8(text).size() == text.size();
}

std::string AsUtf8(std::string_view text) {
  return Escaped(text, [](const Character& next) { return next.valid; });
}

std::string Printable(std::string_view text) {
  return Escaped(text, [](const Character& next) { return next.width >= 0; });
}

int WidthOf(std::string_view text) {
  int width = 0;
  while (!text.empty()) width += Next(text).width;
  return width;
}

std::string Elide(std::string_view text, int width) {
  int remaining = WidthOf(text);
  if (remaining <= width) return std::string(text);
  const std::string_view head = Head(text, (width - 1) / 3);
  const int tail_width = width - 1 - WidthOf(head);
  while (!text.empty() && remaining > tail_width) remaining -= Next(text).width;
  return fmt::format("{}…{}", head, text);
}

std::vector<std::string> Wrap(std::string_view text, int width) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    std::string_view line = Head(text, std::max(width, 2));
    const size_t space = line.size() < text.size() ? text.rfind(' ', line.size()) : 0;
    const bool at_space = space != 0 && space != std::string_view::npos;
    if (at_space) line = line.substr(0, space);
    lines.emplace_back(line);
    text.remove_prefix(line.size() + (at_space ? 1 : 0));
  }
  return lines;
}

}  // namespace graphcost
