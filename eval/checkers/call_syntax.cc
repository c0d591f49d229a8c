#include "eval/checkers/call_syntax.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "text/pattern.h"

namespace winnow {
namespace {

using Calls = std::vector<ToolCall>;
using Value = nlohmann::json;

constexpr int kDeepest = 64;  // brackets within brackets

// Returns the start of `text`, which is an opening bracket, up to the bracket that closes it.
// Returns nothing if none does. `quotes` are the characters that enclose strings.
std::string_view Bracketed(std::string_view text, std::string_view quotes) {
  int depth = 0;
  char quote = 0;
  for (size_t at = 0; at < text.size() && depth <= kDeepest; ++at) {
    const char letter = text[at];
    if (quote != 0) {
      if (letter == '\\') ++at;
      if (letter == quote) quote = 0;
    } else if (quotes.find(letter) != quotes.npos) {
      quote = letter;
    } else if (letter == '{' || letter == '[' || letter == '(') {
      ++depth;
    } else if ((letter == '}' || letter == ']' || letter == ')') && --depth == 0) {
      return text.substr(0, at + 1);
    }
  }
  return {};
}

Value ParseStrictly(std::string_view text) {
  return Value::parse(text, nullptr, /*allow_exceptions=*/false);
}

Value ObjectOrNull(const Value& value) { return value.is_object() ? value : Value(); }

// Returns what follows `part`, which is a view of `text`.
std::string_view After(std::string_view part, std::string_view text) {
  return text.substr(part.data() + part.size() - text.data());
}

// Arguments that each stand in tags of their own. `name` and `key` capture a name, and `value` is
// looked for after each key.
struct TaggedSyntax {
  Pattern name;
  Pattern key;
  Pattern value;
};

const std::array<TaggedSyntax, 3>& TaggedSyntaxes() {
  const auto syntax = [](const char* name, const char* key, const char* value) {
    return TaggedSyntax{Pattern::Python(name), Pattern::Python(key), Pattern::Python(value)};
  };
  static const std::array kSyntaxes = {
      // Qwen3-Coder, Qwen3.5 and Nemotron.
      syntax("<function=([^>]+)>", "<parameter=([^>]+)>", R"(\A>\n?([\s\S]*?)\n?</parameter>)"),
      // MiniMax, and DeepSeek from V3.2 on.
      syntax(R"x(<[^<>/]*invoke name="([^"]+)")x", R"x(<[^<>/]*parameter name="([^"]+)")x",
             R"(\A[^>]*>([\s\S]*?)</[^<>]*parameter>)"),
      // GLM.
      syntax(R"(<tool_call>\s*([\w.-]+)\s*(?=<arg_key>|</tool_call>))", "<arg_key>([^<]+)<",
             R"(\A</arg_key>\s*<arg_value>([\s\S]*?)</arg_value>)")};
  return kSyntaxes;
}

Calls TaggedCalls(std::string_view answer, const TaggedSyntax& syntax) {
  const std::vector<std::string_view> names = syntax.name.FindAll(answer);
  Calls calls;
  for (size_t i = 0; i < names.size(); ++i) {
    std::string_view body = After(names[i], answer);
    if (i + 1 < names.size()) body = body.substr(0, names[i + 1].data() - body.data());
    Value arguments = Value::object();
    for (const std::string_view key : syntax.key.FindAll(body)) {
      const std::vector<std::string_view> values = syntax.value.FindAll(After(key, body));
      if (values.empty()) {
        arguments = nullptr;
        break;
      }
      arguments[std::string(key)] = values.front();
    }
    calls.push_back({std::string(names[i]), arguments, /*untyped=*/true});
  }
  return calls;
}

// A name between special tokens, and then the arguments as JSON.
Calls NamedCalls(std::string_view answer) {
  static const Pattern kName = Pattern::Python(
      R"(to=functions\.([\w.-]+))"                                     // gpt-oss
      R"(|<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>)?([\w.-]+))"  // DeepSeek V3 and V3.1
      R"(|<\|tool_call_begin\|>\s*(?:functions\.)?([\w.-]+))"          // Kimi
      R"(|\[TOOL_CALLS\]\s*([\w.-]+))");                               // Mistral
  Calls calls;
  for (const std::string_view name : kName.FindAll(answer)) {
    std::string_view rest = After(name, answer);
    rest.remove_prefix(std::min(rest.size(), rest.find('{')));
    calls.push_back({std::string(name), ObjectOrNull(ParseStrictly(Bracketed(rest, "\"")))});
  }
  return calls;
}

// Gemma 4: call:NAME{key:<|"|>text<|"|>}.
Calls GemmaCalls(std::string_view answer) {
  static const Pattern kString = Pattern::Python(R"(<\|"\|>[\s\S]*?<\|"\|>)");
  static const Pattern kName = Pattern::Python(R"(<\|tool_call>call:([\w.-]+)(?=\{))");
  constexpr size_t kQuote = std::string_view("<|\"|>").size();
  const std::string quoted = kString.Replace(answer, [](const std::string& text) {
    return Value(text.substr(kQuote, text.size() - 2 * kQuote)).dump();
  });
  Calls calls;
  for (const std::string_view name : kName.FindAll(quoted)) {
    const Value arguments = ParseLiteral(Bracketed(After(name, quoted), "\""));
    calls.push_back({std::string(name), ObjectOrNull(arguments)});
  }
  return calls;
}

// Llama 4, LFM2 and OLMo 3: [name(key=value), ...], at the start of the answer or after a tag.
Calls PythonCalls(std::string_view answer) {
  static const Pattern kFirst = Pattern::Python(
      R"((?:(?:\A|<\|python_start\|>|<\|tool_call_start\|>)\s*\[|<function_calls>)\s*([\w.-]+)\()");
  static const Pattern kNext = Pattern::Python(R"(\A[,\s]*([\w.-]+)\()");
  Calls calls;
  for (std::vector<std::string_view> names = kFirst.FindAll(answer); !names.empty();) {
    const std::string_view list = Bracketed(After(names.front(), answer), "\"'");
    calls.push_back({std::string(names.front())});
    if (list.empty()) break;
    calls.back().arguments =
        ObjectOrNull(ParseLiteral("{" + std::string(list.substr(1, list.size() - 2)) + "}"));
    names = kNext.FindAll(After(list, answer));
  }
  return calls;
}

// Qwen, Granite, ERNIE, Llama 3 and most others: JSON objects with a name and arguments.
Calls JsonCalls(std::string_view answer) {
  Calls calls;
  for (size_t at = answer.find('{'); at != answer.npos; at = answer.find('{', at + 1)) {
    const std::string_view text = Bracketed(answer.substr(at), "\"");
    const Value call = ObjectOrNull(ParseStrictly(text));
    if (!call.contains("name") || !call["name"].is_string()) continue;
    Value arguments = call.size() == 1 ? Value::object() : Value();
    for (const char* key : {"args", "parameters", "arguments"}) {
      if (call.contains(key)) arguments = call[key];
    }
    if (arguments.is_string()) arguments = ParseStrictly(arguments.get<std::string>());
    if (arguments.is_null()) continue;  // some other object with a name
    calls.push_back({call["name"], ObjectOrNull(arguments)});
    at += text.size() - 1;
  }
  return calls;
}

}  // namespace

Value ParseLiteral(std::string_view text) {
  // A string, a key with its sign, a word, a closing bracket after a comma, or any character.
  static const Pattern kPiece = Pattern::Python(
      R"("(?:\\[\s\S]|[^"\\])*"|'(?:\\[\s\S]|[^'\\])*'|[^\W0-9][\w-]*\s*[=:]|\w+|,\s*[\])}]|[\s\S])");
  std::string json;
  for (const std::string_view view : kPiece.FindAll(text)) {
    std::string piece(view);
    if (piece.size() > 1 && (piece[0] == '"' || piece[0] == '\'')) {
      json += '"' +
              absl::StrReplaceAll(piece.substr(1, piece.size() - 2), {{"\\\\", "\\\\"},
                                                                      {"\\'", "'"},
                                                                      {"\\\"", "\\\""},
                                                                      {"\"", "\\\""},
                                                                      {"\n", "\\n"},
                                                                      {"\t", "\\t"}}) +
              '"';
    } else if (piece.size() > 1 && (piece.back() == '=' || piece.back() == ':')) {
      piece.pop_back();
      json += Value(std::string(absl::StripAsciiWhitespace(piece))).dump() + ":";
    } else {
      if (piece[0] == ',') piece = piece.back();
      json += absl::StrReplaceAll(
          piece, {{"True", "true"}, {"False", "false"}, {"None", "null"}, {"(", "["}, {")", "]"}});
    }
  }
  return ParseStrictly(json);
}

std::vector<ToolCall> FindToolCalls(std::string_view answer) {
  for (const TaggedSyntax& syntax : TaggedSyntaxes()) {
    if (Calls calls = TaggedCalls(answer, syntax); !calls.empty()) return calls;
  }
  for (const auto find : {NamedCalls, GemmaCalls, PythonCalls}) {
    if (Calls calls = find(answer); !calls.empty()) return calls;
  }
  return JsonCalls(answer);
}

}  // namespace winnow
