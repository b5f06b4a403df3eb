#pragma once

#include <span>
#include <string_view>

namespace graphcost {

// A JSON file of this folder, compiled in by CMakeLists.txt.
struct BuiltinFile {
  std::string_view folder;
  std::string_view id;
  std::string_view text;
};

std::span<const BuiltinFile> BuiltinFiles();

}  // namespace graphcost
