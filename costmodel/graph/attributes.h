#pragma once

#include <cassert>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "costmodel/graph/arena.h"
#include "costmodel/graph/dtype.h"
#include "costmodel/graph/scalar.h"

namespace graphcost {

using Ints = absl::InlinedVector<int64_t, 6>;

// An op's attributes are a plain struct with one method, which shows each field to a visitor:
//
//   struct ConcatAttributes {
//     int64_t axis = 0;
//     void Describe(Fields& field) { field("axis", axis); }
//   };
//
// Reading, writing and comparing attributes all go through that method.
class Fields {
 public:
  struct Choice {
    int* index;
    std::initializer_list<std::string_view> names;
  };
  using Field =
      std::variant<int64_t*, double*, bool*, Ints*, std::string*, std::optional<DType>*, Choice>;

  template <typename T>
  void operator()(std::string_view name, T& field) {
    Visit(name, &field);
  }

  // An enum, with the names of its values in order.
  template <typename Enum>
  void operator()(std::string_view name, Enum& field,
                  std::initializer_list<std::string_view> names) {
    int index = static_cast<int>(field);
    Visit(name, Choice{&index, names});
    field = static_cast<Enum>(index);
  }

 protected:
  ~Fields() = default;
  virtual void Visit(std::string_view name, Field field) = 0;
};

// Attributes as files hold them, by name.
struct Attribute {
  using Value = std::variant<Scalar, std::vector<Scalar>, std::string>;

  std::string name;
  Value value;

  friend bool operator==(const Attribute&, const Attribute&) = default;
};
using AttributeList = std::vector<Attribute>;

// Some op's attribute struct. Those of a node are immutable, and may be shared.
class Attributes {
 public:
  virtual ~Attributes() = default;

  template <typename T>
  const T& As() const;

  // A copy with the fields that `list` names set. The entries used are removed from `list`.
  const Attributes* With(AttributeList& list, Arena& arena) const;
  // The fields that differ from those of `base`, which has the same type.
  AttributeList DifferencesFrom(const Attributes& base) const;
  AttributeList ToList() const;

 private:
  virtual const Attributes* Edited(Fields& editor, Arena& arena) const = 0;
  virtual void Show(Fields& viewer) const = 0;
};

template <typename T>
class AttributesOf final : public Attributes {
 public:
  AttributesOf() : fields_() {}
  explicit AttributesOf(T fields) : fields_(std::move(fields)) {}

  const T& fields() const { return fields_; }

 private:
  const Attributes* Edited(Fields& editor, Arena& arena) const override {
    T copy = fields_;
    copy.Describe(editor);
    return arena.Keep(AttributesOf(std::move(copy)));
  }
  void Show(Fields& viewer) const override { T(fields_).Describe(viewer); }

  T fields_;
};

template <typename T>
const T& Attributes::As() const {
  assert(dynamic_cast<const AttributesOf<T>*>(this) != nullptr);
  return static_cast<const AttributesOf<T>*>(this)->fields();
}

template <typename T>
const Attributes& Defaults() {
  static const AttributesOf<T> defaults;
  return defaults;
}

struct NoAttributes {
  void Describe(Fields&) {}
};

}  // namespace graphcost
