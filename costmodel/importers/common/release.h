#pragma once

#include <cstddef>
#include <functional>
#include <string_view>
#include <utility>

namespace graphcost {

// Told of each stretch of a file that an importer has passed, so that its pages can be dropped.
// The bytes must stay readable.
using ReleaseBytes = std::function<void(std::string_view)>;

// Releases what lies behind a reader that moves through a file, a long stretch at a time.
class PassedPages {
 public:
  PassedPages(std::string_view bytes, const ReleaseBytes& release)
      : unreleased_(bytes.data()), release_(release) {}

  void Pass(const char* position) {
    constexpr ptrdiff_t kStride = 8 << 20;
    if (position - unreleased_ < kStride || !release_) return;
    release_({std::exchange(unreleased_, position), position});
  }

 private:
  const char* unreleased_;
  const ReleaseBytes& release_;
};

}  // namespace graphcost
