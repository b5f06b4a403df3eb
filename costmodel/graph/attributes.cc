#include "costmodel/graph/attributes.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/match.h"
#include "base/error.h"
#include "base/suggest.h"

namespace graphcost {
namespace {

using Value = Attribute::Value;

int64_t WholeNumber(Scalar number) {
  Require(number.real() == std::trunc(number.real()), "expected a whole number, not {}",
          number.real());
  return number.integer();
}

Scalar NumberIn(const Value& value) {
  Require(std::holds_alternative<Scalar>(value), "expected one number");
  return std::get<Scalar>(value);
}

const std::string& TextIn(const Value& value) {
  Require(std::holds_alternative<std::string>(value), "expected a string");
  return std::get<std::string>(value);
}

void Assign(int64_t* field, const Value& value) { *field = WholeNumber(NumberIn(value)); }
void Assign(double* field, const Value& value) { *field = NumberIn(value).real(); }
void Assign(bool* field, const Value& value) { *field = NumberIn(value).truth(); }
void Assign(std::string* field, const Value& value) { *field = TextIn(value); }
void Assign(std::optional<DType>* field, const Value& value) { *field = ParseDType(TextIn(value)); }

void Assign(Ints* field, const Value& value) {
  Require(!std::holds_alternative<std::string>(value), "expected a list of whole numbers");
  field->clear();
  if (const auto* number = std::get_if<Scalar>(&value))
    return field->push_back(WholeNumber(*number));
  for (const Scalar number : std::get<std::vector<Scalar>>(value))
    field->push_back(WholeNumber(number));
}

void Assign(Fields::Choice field, const Value& value) {
  const std::string& text = TextIn(value);
  const auto* found = std::ranges::find_if(field.names, [&](std::string_view name) {
    return absl::EqualsIgnoreCase({name.data(), name.size()}, text);
  });
  if (found == field.names.end()) Fail("unknown value '{}'{}", text, Suggest(text, field.names));
  *field.index = static_cast<int>(found - field.names.begin());
}

Value ValueOf(const int64_t* field) { return Scalar::Int(*field); }
Value ValueOf(const double* field) { return Scalar::Real(*field); }
Value ValueOf(const bool* field) { return Scalar::Int(*field); }
Value ValueOf(const std::string* field) { return *field; }
Value ValueOf(const std::optional<DType>* field) {
  return std::string(*field ? NameOf(**field) : "");
}
Value ValueOf(Fields::Choice field) { return std::string(field.names.begin()[*field.index]); }

Value ValueOf(const Ints* field) {
  std::vector<Scalar> numbers;
  for (const int64_t number : *field) numbers.push_back(Scalar::Int(number));
  return numbers;
}

class Reader final : public Fields {
 public:
  explicit Reader(AttributeList& list) : list_(list) {}

 private:
  void Visit(std::string_view name, Field field) override {
    const auto entry = std::ranges::find(list_, name, &Attribute::name);
    if (entry == list_.end()) return;
    InContext([&] { return fmt::format("attribute '{}'", name); },
              [&] { std::visit([&](auto typed) { Assign(typed, entry->value); }, field); });
    list_.erase(entry);
  }

  AttributeList& list_;
};

class Writer final : public Fields {
 public:
  AttributeList list;

 private:
  void Visit(std::string_view name, Field field) override {
    list.push_back(
        {std::string(name), std::visit([](auto typed) { return ValueOf(typed); }, field)});
  }
};

}  // namespace

const Attributes* Attributes::With(AttributeList& list, Arena& arena) const {
  if (list.empty()) return this;
  Reader reader(list);
  return Edited(reader, arena);
}

AttributeList Attributes::ToList() const {
  Writer writer;
  Show(writer);
  return std::move(writer.list);
}

AttributeList Attributes::DifferencesFrom(const Attributes& base) const {
  if (this == &base) return {};
  const AttributeList shared = base.ToList();
  AttributeList list = ToList();
  std::erase_if(list,
                [&](const Attribute& entry) { return std::ranges::count(shared, entry) > 0; });
  return list;
}

}  // namespace graphcost
