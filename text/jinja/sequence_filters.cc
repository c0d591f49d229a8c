#include "text/jinja/sequence_filters.h"

#include <algorithm>

#include <absl/strings/numbers.h>

#include "io/error.h"
#include "text/jinja/attributes.h"
#include "text/jinja/containers.h"
#include "text/jinja/filters.h"
#include "text/jinja/operators.h"
#include "text/jinja/printing.h"
#include "text/jinja/string_methods.h"
#include "text/jinja/tests.h"
#include "text/jinja/unicode.h"

namespace winnow::jinja {
namespace {

Items SplitAt(const Value& text, const char* separator) {
  if (!text.is(Value::kString)) return {text};
  return FindStringMethod("split")(text, {{Value::String(separator)}, {}}).items();
}

// Follows a filter's `attribute`, such as "function.name" or "calls.0". None is the item itself.
Value Follow(Value item, const Value& attribute, const Value& fallback = {}) {
  if (attribute.is(Value::kNone)) return item;
  for (Value key : SplitAt(attribute, ".")) {
    if (int64_t index = 0; key.is(Value::kString) &&
                           key.text().find_first_not_of("0123456789") == std::string::npos &&
                           absl::SimpleAtoi(key.text(), &index)) {
      key = Value::Int(index);
    }
    item = GetItem(item, key);
    if (item.is(Value::kUndefined) && !fallback.is(Value::kNone)) item = fallback;
  }
  return item;
}

// What an item is compared by.
Value Key(const Value& item, const Value& attribute, const Value& case_sensitive) {
  Value key = Follow(item, attribute);
  if (!key.is(Value::kString) || case_sensitive.truthy()) return key;
  return Value::String(Lower(key.text()));
}

Value Sorted(const Items& items, bool reverse, const std::function<Value(const Value&)>& key) {
  Entries keyed;
  for (const Value& item : items) keyed.emplace_back(key(item), item);
  std::stable_sort(keyed.begin(), keyed.end(), [&](const auto& a, const auto& b) {
    return Compare(reverse ? ">" : "<", a.first, b.first);
  });
  Items sorted;
  for (const auto& entry : keyed) sorted.push_back(entry.second);
  return Value::List(std::move(sorted));
}

// A generator of what `step` makes of each item; an item of which it makes nothing is left out.
// `step` keeps nothing alive that is deeper than the arguments.
Value Lazily(const Value& source, const Arguments& arguments,
             std::function<std::optional<Value>(const Value&)> step) {
  const auto start = [source, step = std::move(step)]() -> Iterator {
    return [step, next = Iterate(source)]() -> std::optional<Value> {
      while (const std::optional<Value> item = next()) {
        if (std::optional<Value> result = step(*item)) return result;
      }
      return std::nullopt;
    };
  };
  return Generator::Make(start, std::max(source.depth(), arguments.depth()));
}

// `map` and `select` take anything false, None included, for an empty sequence.
Value OrEmpty(const Value& value) { return value.truthy() ? value : Value::List({}); }

// The arguments after the first `count`, in a form that counts towards the bound on memory.
std::function<Arguments()> Rest(const Arguments& arguments, size_t count) {
  const Items& all = arguments.positional;
  const Value positional = Value::List({all.begin() + std::min(count, all.size()), all.end()});
  return [positional, keyword = Value::Dict(arguments.keyword)] {
    Spend(Length(positional) + Length(keyword));
    return Arguments{positional.items(), keyword.entries()};
  };
}

Value Map(const Value& value, const Arguments& arguments) {
  if (arguments.positional.empty()) {
    const Items bound = arguments.Bind({{"attribute"}, {"default", Value()}});
    return Lazily(OrEmpty(value), arguments,
                  [bound](const Value& item) { return Follow(item, bound[0], bound[1]); });
  }
  return Lazily(OrEmpty(value), arguments,
                [filter = arguments.positional[0], rest = Rest(arguments, 1)](const Value& item) {
                  return ApplyFilter(filter.text(), item, rest());
                });
}

template <bool kKeep, bool kByAttribute>
Value Select(const Value& value, const Arguments& arguments) {
  const Items& given = arguments.positional;
  if (kByAttribute && given.empty()) throw InputError("the attribute's name is missing");
  const Value attribute = kByAttribute ? given[0] : Value();
  const size_t test_index = kByAttribute ? 1 : 0;
  const Value test = given.size() > test_index ? given[test_index] : Value();
  const auto step = [attribute, test, rest = Rest(arguments, test_index + 1)](const Value& item) {
    const Value tested = Follow(item, attribute);
    const bool holds =
        test.is(Value::kNone) ? tested.truthy() : ApplyTest(test.text(), tested, rest());
    return holds == kKeep ? std::optional(item) : std::nullopt;
  };
  return Lazily(OrEmpty(value), arguments, step);
}

Value Unique(const Value& value, const Arguments& arguments) {
  const Items bound = arguments.Bind({{"case_sensitive", Value()}, {"attribute", Value()}});
  const auto step = [bound, seen = std::make_shared<Entries>()](const Value& item) {
    const Value key = Key(item, bound[1], bound[0]);
    if (key.is(Value::kObject)) key.Mismatch("something that can be a key");
    const size_t before = seen->size();
    Insert(*seen, key, {});
    return seen->size() > before ? std::optional(item) : std::nullopt;
  };
  return Lazily(value, arguments, step);
}

Value ItemPairs(const Value& value, const Arguments& arguments) {
  arguments.Bind({});
  return Generator::Make(
      [value] { return Iterate(value.is(Value::kUndefined) ? value : Value::List(Pairs(value))); },
      value.depth() + 1);
}

Value Reverse(const Value& value, const Arguments& arguments) {
  arguments.Bind({});
  if (value.is(Value::kString)) return Slice(value, {}, {}, Value::Int(-1));
  Value reversed = Slice(Value::List(Collect(value)), {}, {}, Value::Int(-1));
  if (value.is(Value::kObject)) return reversed;
  return Generator::Make([reversed] { return Iterate(reversed); }, reversed.depth());
}

Value Sort(const Value& value, const Arguments& arguments) {
  const Items bound =
      arguments.Bind({{"reverse", Value()}, {"case_sensitive", Value()}, {"attribute", Value()}});
  const Items attributes = SplitAt(bound[2], ",");
  return Sorted(Collect(value), bound[0].truthy(), [&](const Value& item) {
    Items keys;
    for (const Value& attribute : attributes) keys.push_back(Key(item, attribute, bound[1]));
    return Value::List(std::move(keys));
  });
}

Value DictSort(const Value& value, const Arguments& arguments) {
  const Items bound = arguments.Bind(
      {{"case_sensitive", Value()}, {"by", Value::String("key")}, {"reverse", Value()}});
  const std::string& by = bound[1].text();
  if (by != "key" && by != "value") throw InputError("cannot sort by '", by, "'");
  return Sorted(Pairs(value), bound[2].truthy(), [&](const Value& pair) {
    return Key(pair, Value::Int(by == "key" ? 0 : 1), bound[0]);
  });
}

Value NoItem() { return Value::Undefined("the sequence is empty"); }

template <bool kGreatest>
Value Extreme(const Value& value, const Arguments& arguments) {
  const Items bound = arguments.Bind({{"case_sensitive", Value()}, {"attribute", Value()}});
  const Items items = Collect(value);
  if (items.empty()) return NoItem();
  return *std::min_element(items.begin(), items.end(), [&](const Value& a, const Value& b) {
    return Compare(kGreatest ? ">" : "<", Key(a, bound[1], bound[0]), Key(b, bound[1], bound[0]));
  });
}

Value First(const Value& value, const Arguments& arguments) {
  arguments.Bind({});
  return Iterate(value)().value_or(NoItem());
}

Value Last(const Value& value, const Arguments& arguments) {
  arguments.Bind({});
  if (Length(value) == 0) return NoItem();
  return value.is_indexed() ? *Element(value, Value::Int(-1)) : Collect(value).back();
}

Value Count(const Value& value, const Arguments& arguments) {
  arguments.Bind({});
  return Value::Int(Length(value));
}

Value ToList(const Value& value, const Arguments& arguments) {
  arguments.Bind({});
  return Value::List(Collect(value));
}

Value JoinItems(const Value& value, const Arguments& arguments) {
  const Items bound = arguments.Bind({{"d", Value::String("")}, {"attribute", Value()}});
  const std::string separator = Str(bound[0]);
  const Items items = Collect(value);
  std::string out;
  for (const Value& item : items) {
    if (&item != items.data()) Append(out, separator);
    Append(out, Str(Follow(item, bound[1])));
  }
  return Value::String(std::move(out));
}

Value Sum(const Value& value, const Arguments& arguments) {
  const Items bound = arguments.Bind({{"attribute", Value()}, {"start", Value::Int(0)}});
  Value sum = bound[1];
  for (const Value& item : Collect(value)) sum = Arithmetic("+", sum, Follow(item, bound[0]));
  return sum;
}

constexpr std::pair<std::string_view, Builtin> kFilters[] = {
    {"count", Count},
    {"dictsort", DictSort},
    {"first", First},
    {"items", ItemPairs},
    {"join", JoinItems},
    {"last", Last},
    {"length", Count},
    {"list", ToList},
    {"map", Map},
    {"max", Extreme<true>},
    {"min", Extreme<false>},
    {"reject", Select<false, false>},
    {"rejectattr", Select<false, true>},
    {"reverse", Reverse},
    {"select", Select<true, false>},
    {"selectattr", Select<true, true>},
    {"sort", Sort},
    {"sum", Sum},
    {"unique", Unique},
};

}  // namespace

Builtin FindSequenceFilter(std::string_view name) { return FindBuiltin(kFilters, name); }

}  // namespace winnow::jinja
