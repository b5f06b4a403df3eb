#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace graphcost {

// Editors on Windows start a UTF-8 file with one.
std::string_view WithoutByteOrderMark(std::string_view text);

// Messages and JSON hold only UTF-8, and files and their names may hold any bytes.
bool IsUtf8(std::string_view text);
// Invalid bytes become escapes such as \xff.
std::string AsUtf8(std::string_view text);

// UTF-8 that a terminal shows and does not obey: control characters, invisible characters and
// invalid bytes become escapes such as \x1b. The functions below expect its results.
std::string Printable(std::string_view text);

// In terminal columns.
int WidthOf(std::string_view text);

// Shortens `text` to `width` columns with an ellipsis. Names differ at their ends, so more of the
// end is kept than of the start.
std::string Elide(std::string_view text, int width);

// Breaks `text` at spaces into lines of at most `width` columns. No character is lost.
std::vector<std::string> Wrap(std::string_view text, int width);

}  // namespace graphcost
