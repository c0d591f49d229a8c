#include "text/jinja/attributes.h"

#include <algorithm>

#include "io/error.h"
#include "text/jinja/containers.h"
#include "text/jinja/objects.h"
#include "text/jinja/operators.h"
#include "text/jinja/printing.h"
#include "text/jinja/string_methods.h"

namespace winnow::jinja {
namespace {

// For each type, names with a space on either side.
using NamesByType = std::pair<std::string_view, std::string_view>;

constexpr NamesByType kMutators[] = {
    {"list", " append clear extend insert pop remove reverse sort "},
    {"dict", " clear pop popitem setdefault update "},
};

// What Python has and the subset lacks, and so must not pass for undefined.
constexpr NamesByType kUnsupported[] = {
    {"str",
     " casefold center encode expandtabs format_map isalnum isascii isidentifier isnumeric"
     " isprintable istitle ljust maketrans rjust swapcase translate zfill "},
    {"dict", " fromkeys "},
    {"int",
     " as_integer_ratio bit_count bit_length conjugate denominator from_bytes imag numerator real"
     " to_bytes "},
    {"float", " as_integer_ratio conjugate fromhex hex imag is_integer real "},
    {"range", " start step stop "},
    {"loop", " changed "},
    {"macro", " arguments caller catch_kwargs catch_varargs name "},
};

bool Lists(std::span<const NamesByType> table, std::string_view type, const std::string& name) {
  return name.find(' ') == std::string::npos &&
         std::any_of(table.begin(), table.end(), [&](const NamesByType& row) {
           return row.first == type && row.second.find(" " + name + " ") != std::string_view::npos;
         });
}

Value Copy(const Value& self, const Arguments& arguments) {
  arguments.Bind({});
  return self.is(Value::kDict) ? Value::Dict(self.entries()) : Value::List(self.items());
}

Value Get(const Value& self, const Arguments& arguments) {
  const Items bound = arguments.Bind({{"key"}, {"default", Value()}});
  CheckHashable(bound[0]);
  return Element(self, bound[0]).value_or(bound[1]);
}

template <Value::Kind kKind>
Value View(const Value& self, const Arguments& arguments) {
  arguments.Bind({});
  if (kKind == Value::kItemsView) return Value::Sequence(kKind, Pairs(self));
  Items items;
  for (const auto& [key, value] : self.entries()) {
    items.push_back(kKind == Value::kKeysView ? key : value);
  }
  return Value::Sequence(kKind, std::move(items));
}

Value Count(const Value& self, const Arguments& arguments) {
  const Value sought = arguments.Bind({{"value"}})[0];
  return Value::Int(std::count_if(self.items().begin(), self.items().end(),
                                  [&](const Value& item) { return Equal(item, sought); }));
}

Value Index(const Value& self, const Arguments& arguments) {
  const Value sought = arguments.Bind({{"value"}})[0];
  for (const Value& item : self.items()) {
    if (Equal(item, sought)) return Value::Int(&item - self.items().data());
  }
  throw InputError("the value is not in the ", self.type_name());
}

constexpr std::pair<std::string_view, Builtin> kDictMethods[] = {
    {"copy", Copy},
    {"get", Get},
    {"items", View<Value::kItemsView>},
    {"keys", View<Value::kKeysView>},
    {"values", View<Value::kValuesView>},
};

constexpr std::pair<std::string_view, Builtin> kSequenceMethods[] = {
    {"count", Count},
    {"index", Index},
};

Builtin FindMethod(const Value& owner, std::string_view name) {
  if (owner.is(Value::kString)) return FindStringMethod(name);
  if (owner.is(Value::kDict)) return FindBuiltin(kDictMethods, name);
  if (owner.is(Value::kList) && name == "copy") return Copy;
  return owner.is_indexed() ? FindBuiltin(kSequenceMethods, name) : nullptr;
}

std::optional<Value> Attribute(const Value& owner, const std::string& name) {
  SpendOnText(name.size());
  const std::string_view type = owner.is(Value::kBool) ? "int" : owner.type_name();
  if (const Builtin method = FindMethod(owner, name)) {
    const auto call = [owner, name, method](const Arguments& arguments) {
      if (owner.is_markup()) Unsupported("the method '" + name + "' of a string marked safe");
      return AtPlace(name + "()", [&] { return method(owner, arguments); });
    };
    return Function::Make("method", call, owner.depth());
  }
  if (Lists(kMutators, type, name)) {
    return Value::Undefined(Concat("a template may not change a ", type, ", as '", name, "' does"));
  }
  if (Lists(kUnsupported, type, name)) Unsupported(Concat("'", name, "' of ", type));
  return owner.is(Value::kObject) ? owner.object()->Attribute(name) : std::nullopt;
}

Value Missing(const Value& owner, const Value& key) {
  std::string shown(key.type_name());
  if (key.is(Value::kString)) shown = "'" + key.text() + "'";
  if (key.is_number()) shown = Repr(key);
  return Value::Undefined(std::string(owner.type_name()) + " has no attribute or element " + shown);
}

}  // namespace

Value GetAttribute(const Value& owner, const Value& name) {
  owner.CheckDefined();
  std::optional<Value> found = Attribute(owner, name.text());
  if (!found) found = Element(owner, name);
  return found ? *std::move(found) : Missing(owner, name);
}

Value GetItem(const Value& owner, const Value& key) {
  owner.CheckDefined();
  std::optional<Value> found = Element(owner, key);
  if (!found && key.is(Value::kString)) found = Attribute(owner, key.text());
  return found ? *std::move(found) : Missing(owner, key);
}

}  // namespace winnow::jinja
