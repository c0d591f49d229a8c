#include "text/jinja/value.h"

#include <algorithm>
#include <array>
#include <bit>

#include "io/error.h"

namespace winnow::jinja {
namespace {

template <typename Container>
struct Counted {
  explicit Counted(Container given)
      : footprint(given.capacity() * sizeof(typename Container::value_type)),
        contents(std::move(given)) {}

  Footprint footprint;
  Container contents;
};

template <typename Container>
std::shared_ptr<void> Hold(Container contents) {
  return std::make_shared<Counted<Container>>(std::move(contents));
}

template <typename Container>
const Container& Contents(const std::shared_ptr<void>& held) {
  return static_cast<const Counted<Container>*>(held.get())->contents;
}

}  // namespace

std::optional<Value> Object::Attribute(std::string_view /*name*/) { return std::nullopt; }

Value::Value(Kind kind, std::shared_ptr<void> held, int depth)
    : kind_(kind), depth_(depth), held_(std::move(held)) {
  CheckNesting(depth);
}

Value Value::Undefined(std::string reason) {
  SpendOnText(reason.size());
  return {kUndefined, Hold(std::move(reason)), 0};
}

Value Value::Bool(bool value) {
  Value made = Int(value ? 1 : 0);
  made.kind_ = kBool;
  return made;
}

Value Value::Int(int64_t value) {
  Value made;
  made.kind_ = kInt;
  made.bits_ = value;
  return made;
}

Value Value::Float(double value) {
  Value made = Int(std::bit_cast<int64_t>(value));
  made.kind_ = kFloat;
  return made;
}

Value Value::String(std::string text, bool markup) {
  CheckTextSize(text.size());
  SpendOnText(text.size());
  Value made(kString, Hold(std::move(text)), 0);
  made.markup_ = markup;
  return made;
}

Value Value::Sequence(Kind kind, Items items) {
  Spend(items.size());
  int depth = 0;
  for (const Value& item : items) depth = std::max(depth, item.depth_);
  return {kind, Hold(std::move(items)), depth + 1};
}

Value Value::Dict(Entries entries) {
  Spend(entries.size());
  int depth = 0;
  for (const auto& [key, value] : entries) depth = std::max({depth, key.depth_, value.depth_});
  return {kDict, Hold(std::move(entries)), depth + 1};
}

Value Value::Of(std::shared_ptr<Object> object, int depth_held) {
  return {kObject, std::move(object), depth_held + 1};
}

std::string_view Value::type_name() const {
  static constexpr std::array<std::string_view, kObject> kNames = {
      "undefined", "none",  "bool",      "int",         "float",      "str", "list",
      "tuple",     "range", "dict_keys", "dict_values", "dict_items", "dict"};
  return is(kObject) ? static_cast<const Object*>(held_.get())->type_name() : kNames[kind_];
}

bool Value::truthy() const {
  if (is_number()) return number() != 0;
  if (is(kString)) return !text().empty();
  if (has_items()) return !items().empty();
  if (is(kDict)) return !entries().empty();
  return is(kObject);
}

int64_t Value::integer() const {
  if (!is_integral()) Mismatch("an integer");
  return bits_;
}

double Value::number() const {
  if (!is_number()) Mismatch("a number");
  return is(kFloat) ? std::bit_cast<double>(bits_) : static_cast<double>(bits_);
}

const std::string& Value::text() const {
  if (!is(kString)) Mismatch("a string");
  return Contents<std::string>(held_);
}

const Items& Value::items() const {
  if (!has_items()) Mismatch("a list");
  return Contents<Items>(held_);
}

const Entries& Value::entries() const {
  if (!is(kDict)) Mismatch("a dict");
  return Contents<Entries>(held_);
}

void Value::CheckDefined() const {
  if (is(kUndefined)) throw InputError(Contents<std::string>(held_));
}

void Value::Mismatch(std::string_view wanted) const {
  CheckDefined();
  throw InputError("expected ", wanted, ", found ", type_name());
}

}  // namespace winnow::jinja
