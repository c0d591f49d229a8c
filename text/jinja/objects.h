#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>

#include "text/jinja/value.h"

namespace winnow::jinja {

struct Parameter {
  std::string_view name;
  std::optional<Value> fallback;  // none: the argument is required
};

// What a call passes.
struct Arguments {
  // One value for each parameter, matched as Python matches them.
  Items Bind(std::initializer_list<Parameter> parameters) const;
  // The same, with nothing where no argument is given.
  std::vector<std::optional<Value>> Match(const std::vector<std::string_view>& names) const;
  int depth() const;

  Items positional;
  Entries keyword;
};

// A method or a filter: `self` is what it applies to.
using Builtin = Value (*)(const Value& self, const Arguments& arguments);

// Null if the table lacks the name.
Builtin FindBuiltin(std::span<const std::pair<std::string_view, Builtin>> table,
                    std::string_view name);

// A macro, a global function, or a method bound to its receiver.
class Function : public Object {
 public:
  using Body = std::function<Value(const Arguments&)>;

  // `type_name` must outlive it.
  static Value Make(std::string_view type_name, Body body, int depth_held = 0);
  Function(std::string_view type_name, Body body);

  std::string_view type_name() const override { return type_name_; }
  Value Call(const Arguments& arguments) const { return body_(arguments); }

 private:
  std::string_view type_name_;
  Body body_;
};

// What `map`, `select` and the like return: lazy, always true, of no length, and read only once.
class Generator : public Object {
 public:
  // `start` runs when the first item is wanted.
  static Value Make(std::function<Iterator()> start, int depth_held);
  explicit Generator(std::function<Iterator()> start) : start_(std::move(start)) {}

  std::string_view type_name() const override { return "generator"; }
  std::optional<Value> Next();

 private:
  std::function<Iterator()> start_;
  Iterator source_;
  bool running_ = false;
};

// The one value that a template can change.
class Namespace : public Object {
 public:
  std::string_view type_name() const override { return "namespace"; }
  std::optional<Value> Attribute(std::string_view name) override;
  void Set(const Value& name, Value value);
  void Clear() { attributes_.clear(); }

 private:
  Entries attributes_;
  std::optional<Footprint> attributes_footprint_;
};

// The variable `loop`. It reads ahead only as far as an attribute needs, since a loop's condition
// may depend on what its body does.
class Loop : public Object {
 public:
  explicit Loop(Iterator source) : source_(std::move(source)) {}

  std::string_view type_name() const override { return "loop"; }
  std::optional<Value> Attribute(std::string_view name) override;
  // Moves to the next item.
  std::optional<Value> Advance();
  // Lets go of the source and the items. No attribute can be read afterwards.
  void Finish();

 private:
  // Whether there are at least `count` items in all.
  bool Reach(size_t count);

  Iterator source_;
  Items items_;
  std::optional<Footprint> items_footprint_;
  size_t index_ = 0;  // from 1
};

}  // namespace winnow::jinja
