#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace graphcost {

// Owns the shapes, values, names and attributes that a graph's flat arrays point to. Nothing in it
// moves, and all of it is freed at once.
class Arena {
 public:
  Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  // Uninitialized room for `count` objects.
  template <typename T>
  std::span<T> Allocate(size_t count) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= kAlignment);
    const size_t bytes = (count * sizeof(T) + kAlignment - 1) / kAlignment * kAlignment;
    if (bytes > free_.size()) [[unlikely]]
      Grow(bytes);
    T* const objects = reinterpret_cast<T*>(free_.data());
    free_ = free_.subspan(bytes);
    return {objects, count};
  }

  template <typename Range, typename T = std::remove_cv_t<typename Range::value_type>>
  std::span<T> Copy(const Range& range) {
    const std::span<T> copy = Allocate<T>(range.size());
    std::uninitialized_copy(range.begin(), range.end(), copy.begin());
    return copy;
  }

  std::string_view Text(std::string_view text) { return {Copy(text).data(), text.size()}; }

  // Keeps an object that has a destructor.
  template <typename T>
  T* Keep(T object) {
    auto owner = std::make_shared<T>(std::move(object));
    T* const kept = owner.get();
    objects_.push_back(std::move(owner));
    return kept;
  }

 private:
  static constexpr size_t kAlignment = 8;

  void Grow(size_t bytes);

  std::span<std::byte> free_;
  std::vector<std::unique_ptr<std::byte[]>> chunks_;
  std::vector<std::shared_ptr<void>> objects_;
};

}  // namespace graphcost
