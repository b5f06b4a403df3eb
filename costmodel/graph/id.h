#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace graphcost {

// An index into one of a graph's arrays. The default is "none", which tests false.
template <typename Tag>
class Id {
 public:
  constexpr Id() = default;
  constexpr explicit Id(size_t index) : index_(static_cast<int32_t>(index)) {}

  constexpr explicit operator bool() const { return index_ >= 0; }
  constexpr size_t index() const { return static_cast<size_t>(index_); }

  friend constexpr auto operator<=>(Id, Id) = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, Id id) {
    return Hash::combine(std::move(hash), id.index_);
  }

 private:
  int32_t index_ = -1;
};

using TensorId = Id<struct Tensor>;
using NodeId = Id<struct Node>;
using BlockId = Id<struct Block>;

// A value for each id: the side table of a pass.
template <typename Key, typename T>
class IdMap {
 public:
  IdMap() = default;
  explicit IdMap(size_t size, const T& initial = T()) : values_(size, initial) {}

  decltype(auto) operator[](Key id) { return values_[id.index()]; }
  decltype(auto) operator[](Key id) const { return values_[id.index()]; }

  Key Add(const T& value) {
    values_.push_back(value);
    return Key(values_.size() - 1);
  }
  size_t size() const { return values_.size(); }
  void reserve(size_t size) { values_.reserve(size); }
  void resize(size_t size) { values_.resize(size); }

 private:
  std::vector<T> values_;
};

}  // namespace graphcost
