#include "text/jinja/printing.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdio>

#include "text/jinja/operators.h"
#include "text/jinja/unicode.h"

namespace winnow::jinja {
namespace {

// The shortest digits that read back as the same float.
std::string FloatRepr(double value) {
  if (std::isnan(value)) return "nan";
  const double size = std::abs(value);
  const bool fixed = size == 0 || (size >= 1e-4 && size < 1e16);
  std::array<char, 64> buffer{};
  const auto format = fixed ? std::chars_format::fixed : std::chars_format::scientific;
  std::string text(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value, format).ptr);
  if (fixed && text.find('.') == std::string::npos) text += ".0";
  return text;
}

std::string StringRepr(std::string_view text) {
  const bool double_quoted =
      text.find('\'') != std::string_view::npos && text.find('"') == std::string_view::npos;
  const char32_t quote = double_quoted ? '"' : '\'';
  std::string out(1, quote);
  while (!text.empty()) {
    const char32_t code = PopFront(text);
    if (code == '\n' || code == '\r' || code == '\t') {
      out += code == '\n' ? "\\n" : code == '\r' ? "\\r" : "\\t";
    } else if (!IsPrintable(code)) {
      Append(out, BackslashEscape(code));
    } else {
      if (code == quote || code == '\\') out += '\\';
      PushBack(out, code);
    }
  }
  PushBack(out, quote);
  return out;
}

void WriteRepr(std::string& out, const Value& value);

void WriteItems(std::string& out, std::string_view open, const Items& items,
                std::string_view close) {
  Append(out, open);
  for (const Value& item : items) {
    if (&item != items.data()) Append(out, ", ");
    WriteRepr(out, item);
  }
  Append(out, close);
}

void WriteRepr(std::string& out, const Value& value) {
  switch (value.kind()) {
    case Value::kUndefined:
      return Append(out, "Undefined");
    case Value::kNone:
      return Append(out, "None");
    case Value::kBool:
      return Append(out, value.truthy() ? "True" : "False");
    case Value::kInt:
      return Append(out, std::to_string(value.integer()));
    case Value::kFloat:
      return Append(out, FloatRepr(value.number()));
    case Value::kString: {
      const std::string quoted = StringRepr(value.text());
      return Append(out, value.is_markup() ? "Markup(" + quoted + ")" : quoted);
    }
    case Value::kList:
      return WriteItems(out, "[", value.items(), "]");
    case Value::kTuple:
      return WriteItems(out, "(", value.items(), value.items().size() == 1 ? ",)" : ")");
    case Value::kKeysView:
    case Value::kValuesView:
    case Value::kItemsView:
      Append(out, value.type_name());
      return WriteItems(out, "([", value.items(), "])");
    case Value::kDict:
      Append(out, "{");
      for (const auto& entry : value.entries()) {
        if (&entry != value.entries().data()) Append(out, ", ");
        WriteRepr(out, entry.first);
        Append(out, ": ");
        WriteRepr(out, entry.second);
      }
      return Append(out, "}");
    case Value::kRange:
    case Value::kObject:
      Unsupported("printing a " + std::string(value.type_name()));
  }
}

std::string JsonScalar(const Value& value) {
  if (value.is(Value::kNone)) return "null";
  if (value.is(Value::kBool)) return value.truthy() ? "true" : "false";
  if (!value.is_number()) value.Mismatch("something that JSON can hold");
  if (std::isnan(value.number())) return "NaN";
  if (std::isinf(value.number())) return value.number() > 0 ? "Infinity" : "-Infinity";
  return Repr(value);
}

class JsonWriter {
 public:
  JsonWriter(std::string& out, const JsonStyle& style) : out_(out), style_(style) {}

  void Write(const Value& value, int level) {
    if (value.is(Value::kString)) return WriteString(value.text());
    if (value.is(Value::kDict)) return WriteObject(value.entries(), level);
    if (value.is(Value::kList) || value.is(Value::kTuple)) return WriteArray(value.items(), level);
    Append(out_, JsonScalar(value));
  }

 private:
  void WriteArray(const Items& items, int level) {
    Append(out_, "[");
    for (const Value& item : items) {
      if (&item != items.data()) Append(out_, style_.item_separator);
      NewLine(level + 1);
      Write(item, level + 1);
    }
    if (!items.empty()) NewLine(level);
    Append(out_, "]");
  }

  void WriteObject(Entries entries, int level) {
    if (style_.sort_keys) {
      std::stable_sort(entries.begin(), entries.end(),
                       [](const auto& a, const auto& b) { return Compare("<", a.first, b.first); });
    }
    Append(out_, "{");
    for (const auto& entry : entries) {
      if (&entry != entries.data()) Append(out_, style_.item_separator);
      NewLine(level + 1);
      WriteString(entry.first.is(Value::kString) ? entry.first.text() : JsonScalar(entry.first));
      Append(out_, style_.key_separator);
      Write(entry.second, level + 1);
    }
    if (!entries.empty()) NewLine(level);
    Append(out_, "}");
  }

  void WriteString(std::string_view text) {
    constexpr std::u32string_view kEscaped = U"\"\\\b\f\n\r\t";
    constexpr std::string_view kLetters = "\"\\bfnrt";
    Append(out_, "\"");
    while (!text.empty()) {
      const char32_t code = PopFront(text);
      if (const size_t index = kEscaped.find(code); index != std::u32string_view::npos) {
        out_ += {'\\', kLetters[index]};
      } else if (code >= ' ' && (code <= '~' || !style_.ensure_ascii)) {
        PushBack(out_, code);
      } else if (code < 0x10000) {
        WriteUtf16Unit(code);
      } else {
        WriteUtf16Unit(0xd800 + ((code - 0x10000) >> 10));
        WriteUtf16Unit(0xdc00 + (code & 0x3ff));
      }
    }
    Append(out_, "\"");
  }

  void WriteUtf16Unit(unsigned unit) {
    std::array<char, 16> escape{};
    std::snprintf(escape.data(), escape.size(), "\\u%04x", unit);
    Append(out_, escape.data());
  }

  void NewLine(int level) {
    if (!style_.indent) return;
    Append(out_, "\n");
    for (int i = 0; i < level; ++i) Append(out_, *style_.indent);
  }

  std::string& out_;
  const JsonStyle& style_;
};

}  // namespace

std::string Str(const Value& value) {
  if (value.is(Value::kUndefined)) return "";
  if (!value.is(Value::kString)) return Repr(value);
  SpendOnText(value.text().size());
  return value.text();
}

std::string Repr(const Value& value) {
  std::string out;
  WriteRepr(out, value);
  return out;
}

std::string Html(const Value& value) {
  if (value.is_markup()) return value.text();
  constexpr std::string_view kEscaped = "&<>'\"";
  constexpr std::array<std::string_view, 5> kEntities = {"&amp;", "&lt;", "&gt;", "&#39;", "&#34;"};
  std::string out;
  for (const char& byte : Str(value)) {
    const size_t index = kEscaped.find(byte);
    Append(out, index == std::string_view::npos ? std::string_view(&byte, 1) : kEntities[index]);
  }
  return out;
}

std::string ToJson(const Value& value, const JsonStyle& style) {
  std::string out;
  JsonWriter(out, style).Write(value, 0);
  return out;
}

}  // namespace winnow::jinja
