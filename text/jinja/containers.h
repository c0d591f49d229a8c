#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "text/jinja/objects.h"
#include "text/jinja/value.h"

// What Python does with strings, sequences and dicts: len, iter, in, [] and slices.
namespace winnow::jinja {

size_t Length(const Value& value);

bool IsIterable(const Value& value);
Iterator Iterate(const Value& value);
Items Collect(const Value& value);

// `item in container`
bool Contains(const Value& container, const Value& item);
// The offset in bytes of the first `part` from `start` on, or npos, in linear time.
size_t FindText(std::string_view text, std::string_view part, size_t start = 0);

// `container[key]`, or nothing where Python would raise.
std::optional<Value> Element(const Value& container, const Value& key);
// `sequence[start:stop:step]`; each may be None.
Value Slice(const Value& sequence, const Value& start, const Value& stop, const Value& step);

// Throws for a value that cannot be a dict's key.
void CheckHashable(const Value& value);
// Null if the key is absent.
const Value* Lookup(const Entries& entries, const Value& key);
void Insert(Entries& entries, const Value& key, Value value);
// A (key, value) tuple for each entry.
Items Pairs(const Value& dict);
// What `dict(...)` makes of its arguments.
Entries MakeEntries(const Arguments& arguments);

}  // namespace winnow::jinja
