// Answers requests, one JSON object a line, with the tokenizer of the folder last named:
//   {"folder": F}                  -> its size
//   {"encode": TEXT, "add": BOOL}  -> ids
//   {"decode": IDS, "skip": BOOL}  -> text

#include <iostream>
#include <optional>
#include <string>

#include "io/json.h"
#include "text/tokenizer.h"

namespace winnow {
namespace {

Json Answer(const Json& request, std::optional<Tokenizer>& tokenizer) {
  if (const auto folder = Find<std::string>(request, "folder")) {
    return tokenizer.emplace(*folder).size();
  }
  if (const auto text = Find<std::string>(request, "encode")) {
    return tokenizer.value().Encode(*text, Get<bool>(request, "add"));
  }
  return tokenizer.value().Decode(Get<Tokens>(request, "decode"), Get<bool>(request, "skip"));
}

}  // namespace
}  // namespace winnow

int main() {
  std::optional<winnow::Tokenizer> tokenizer;
  try {
    for (std::string line; std::getline(std::cin, line);) {
      // dump() throws on text that is not UTF-8.
      std::cout << winnow::Answer(winnow::ParseJson(line), tokenizer).dump() << '\n';
    }
  } catch (const winnow::InputError& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
