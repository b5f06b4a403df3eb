#include "costmodel/importers/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "base/error.h"

namespace graphcost {
namespace {

[[noreturn]] void FailWithErrno() {
  const int error = errno;
  Fail(error == ENOENT ? Error::Code::kNotFound : Error::Code::kInvalidArgument,
       "cannot be read: {}", std::generic_category().message(error));
}

}  // namespace

MappedFile::MappedFile(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) FailWithErrno();
  const absl::Cleanup closer = [file] { close(file); };
  struct stat status{};
  if (fstat(file, &status) != 0) FailWithErrno();
  Require(S_ISREG(status.st_mode), "is not a regular file");
  Require(status.st_size > 0, "the file is empty");
  const auto size = static_cast<size_t>(status.st_size);
  void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  if (start == MAP_FAILED) FailWithErrno();
  bytes_ = {static_cast<const char*>(start), size};
}

void MappedFile::Release(std::string_view part) const {
  const size_t into_page = (part.data() - bytes_.data()) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<char*>(part.data() - into_page), into_page + part.size(), MADV_DONTNEED);
}

MappedFile::~MappedFile() { munmap(const_cast<char*>(bytes_.data()), bytes_.size()); }

}  // namespace graphcost
