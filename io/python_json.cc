// The JSON library holds these numbers, but neither parses nor prints them. So they pass through it
// in disguise.

#include "io/python_json.h"

#include <array>
#include <cmath>
#include <limits>

#include <absl/strings/str_replace.h>

namespace winnow {
namespace {

struct Word {
  std::string_view text;
  double number;
};

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr std::array<Word, 3> kPythonWords = {{{"Infinity", kInfinity},
                                               {"-Infinity", -kInfinity},
                                               {"NaN", std::numeric_limits<double>::quiet_NaN()}}};
constexpr const char* kDisguise = "__winnow_bare_float__";

// Replaces each of the words, outside strings, with what `replace` gives for it.
template <typename Replace>
std::string ReplaceWords(std::string_view text, Replace replace) {
  std::string result;
  size_t copied = 0;
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') in_string = !in_string;
    if (in_string) {
      if (text[at] == '\\') ++at;
      continue;
    }
    for (const Word& word : kPythonWords) {
      if (!text.substr(at).starts_with(word.text)) continue;
      result.append(text.substr(copied, at - copied)).append(replace(word.text));
      copied = at + word.text.size();
      at = copied - 1;
      break;
    }
  }
  return result.append(text.substr(copied));
}

// Turns each {tag: "WORD"} into its number.
template <typename Document>
void Decode(Document& json, const char* tag) {
  if (!json.is_structured()) return;
  for (const Word& word : kPythonWords) {
    if (json.size() == 1 && json.contains(tag) && json[tag] == std::string(word.text)) {
      json = word.number;
      return;
    }
  }
  for (Document& item : json) Decode(item, tag);
}

void Disguise(Json& json) {
  if (json.is_structured()) {
    for (Json& item : json) Disguise(item);
  } else if (json.is_number_float()) {
    const double number = json;
    for (const Word& word : kPythonWords) {
      if (std::isnan(word.number) ? std::isnan(number) : number == word.number)
        json = Concat(kDisguise, word.text);
    }
  }
}

}  // namespace

template <typename Document>
Document ParsePythonJson(std::string_view text) {
  // With a stand-in of the word's own length, an error has its true column.
  const std::string masked = ReplaceWords(
      text, [](std::string_view word) { return "{}" + std::string(word.size() - 2, ' '); });
  Document json = ParseJson<Document>(masked);
  if (masked == text) return json;
  json = ParseJson<Document>(ReplaceWords(
      text, [](std::string_view word) { return Concat("{\"", kDisguise, "\":\"", word, "\"}"); }));
  Decode(json, kDisguise);
  return json;
}

template <typename Document>
Document ReadPythonJson(const Path& path) {
  const std::string text = ReadAtMost(path, /*mebibytes=*/1024);
  return AtPlace(path, [&] { return ParsePythonJson<Document>(text); });
}

template Json ParsePythonJson(std::string_view);
template SortedJson ParsePythonJson(std::string_view);
template Json ReadPythonJson(const Path&);
template SortedJson ReadPythonJson(const Path&);

Json WithTaggedFloatsDecoded(Json json) {
  Decode(json, "__float__");
  return json;
}

std::string DumpPythonJson(Json json, int indent, bool ascii) {
  Disguise(json);
  std::string text = json.dump(indent, ' ', ascii, Json::error_handler_t::replace);
  for (const Word& word : kPythonWords) {
    absl::StrReplaceAll({{Concat('"', kDisguise, word.text, '"'), std::string(word.text)}}, &text);
  }
  return text;
}

}  // namespace winnow
