#pragma once

#include <filesystem>
#include <string_view>

namespace graphcost {

// A file's bytes, of which only the pages that are read take memory.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return bytes_; }
  // Gives back the memory of part of the file. Reading it again is allowed.
  void Release(std::string_view part) const;

 private:
  std::string_view bytes_;
};

}  // namespace graphcost
