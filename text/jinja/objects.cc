#include "text/jinja/objects.h"

#include <algorithm>
#include <limits>

#include "io/error.h"
#include "text/jinja/containers.h"

namespace winnow::jinja {

std::vector<std::optional<Value>> Arguments::Match(
    const std::vector<std::string_view>& names) const {
  if (positional.size() > names.size()) {
    throw InputError("too many arguments: ", positional.size(), " for ", names.size());
  }
  Spend(names.size() * (1 + keyword.size()));
  std::vector<std::optional<Value>> matched(positional.begin(), positional.end());
  matched.resize(names.size());
  for (const auto& [key, value] : keyword) {
    const size_t index = std::find(names.begin(), names.end(), key.text()) - names.begin();
    if (index == names.size()) throw InputError("unexpected argument '", key.text(), "'");
    if (matched[index]) throw InputError("the argument '", key.text(), "' is given twice");
    matched[index] = value;
  }
  return matched;
}

Items Arguments::Bind(std::initializer_list<Parameter> parameters) const {
  std::vector<std::string_view> names;
  for (const Parameter& parameter : parameters) names.push_back(parameter.name);
  const std::vector<std::optional<Value>> matched = Match(names);
  Items bound;
  for (const Parameter& parameter : parameters) {
    const std::optional<Value>& given = matched[bound.size()];
    if (!given && !parameter.fallback) {
      throw InputError("the argument '", parameter.name, "' is missing");
    }
    bound.push_back(given ? *given : *parameter.fallback);
  }
  return bound;
}

int Arguments::depth() const {
  int depth = 0;
  for (const Value& value : positional) depth = std::max(depth, value.depth());
  for (const auto& [key, value] : keyword) depth = std::max(depth, value.depth());
  return depth;
}

Builtin FindBuiltin(std::span<const std::pair<std::string_view, Builtin>> table,
                    std::string_view name) {
  for (const auto& [candidate, builtin] : table) {
    if (candidate == name) return builtin;
  }
  return nullptr;
}

Value Function::Make(std::string_view type_name, Body body, int depth_held) {
  return Value::Of(std::make_shared<Function>(type_name, std::move(body)), depth_held);
}

Function::Function(std::string_view type_name, Body body)
    : type_name_(type_name), body_(std::move(body)) {}

Value Generator::Make(std::function<Iterator()> start, int depth_held) {
  return Value::Of(std::make_shared<Generator>(std::move(start)), depth_held);
}

std::optional<Value> Generator::Next() {
  const Recursion recursion;
  if (std::exchange(running_, true)) throw InputError("a generator reads from itself");
  if (!source_) source_ = start_();
  std::optional<Value> item = source_();
  running_ = false;
  return item;
}

std::optional<Value> Namespace::Attribute(std::string_view name) {
  // Jinja's sandbox hides these.
  if (name.starts_with('_')) return std::nullopt;
  const Value* found = Lookup(attributes_, Value::String(std::string(name)));
  return found != nullptr ? std::optional(*found) : std::nullopt;
}

void Namespace::Set(const Value& name, Value value) {
  Insert(attributes_, name, std::move(value));
  attributes_footprint_.emplace(attributes_.capacity() * sizeof(Entries::value_type));
}

std::optional<Value> Loop::Attribute(std::string_view name) {
  if (index_ == 0) Unsupported("using 'loop' after its loop has ended");
  const auto index = static_cast<int64_t>(index_);
  if (name == "index") return Value::Int(index);
  if (name == "index0") return Value::Int(index - 1);
  if (name == "first") return Value::Bool(index == 1);
  if (name == "last") return Value::Bool(!Reach(index_ + 1));
  if (name == "depth") return Value::Int(1);
  if (name == "depth0") return Value::Int(0);
  if (name == "previtem") {
    return index > 1 ? items_[index_ - 2] : Value::Undefined("there is no previous item");
  }
  if (name == "nextitem") {
    return Reach(index_ + 1) ? items_[index_] : Value::Undefined("there is no next item");
  }
  if (name == "length" || name == "revindex" || name == "revindex0") {
    Reach(std::numeric_limits<size_t>::max());
    const auto length = static_cast<int64_t>(items_.size());
    return Value::Int(name == "length" ? length : length - index + (name == "revindex" ? 1 : 0));
  }
  if (name == "cycle") {
    return Function::Make("method", [index](const Arguments& arguments) {
      if (arguments.positional.empty()) throw InputError("loop.cycle needs items");
      return arguments.positional[(index - 1) % arguments.positional.size()];
    });
  }
  return std::nullopt;
}

std::optional<Value> Loop::Advance() {
  if (!Reach(index_ + 1)) return std::nullopt;
  return items_[index_++];
}

void Loop::Finish() {
  source_ = nullptr;
  items_ = Items();
  items_footprint_.reset();
  index_ = 0;
}

bool Loop::Reach(size_t count) {
  while (items_.size() < count) {
    std::optional<Value> item = source_();
    if (!item) return false;
    items_.push_back(*std::move(item));
    items_footprint_.emplace(items_.capacity() * sizeof(Value));
  }
  return true;
}

}  // namespace winnow::jinja
