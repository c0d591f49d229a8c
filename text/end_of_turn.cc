#include "text/end_of_turn.h"

#include <algorithm>

namespace winnow {
namespace {

constexpr const char* kAnswer = "Seventeen herons";
constexpr const char* kNextQuestion = "And how many egrets";

Json ProbeTurn(const char* role, const char* content) {
  return {{"role", role}, {"content", content}};
}

// A special token, or one that looks it: fine-tunes often add theirs without that flag.
bool IsMarker(Token token, Codec& codec) {
  const std::string text = codec.Decode({&token, 1}, /*skip_special_tokens=*/false).value_or("");
  if (text.size() > 3 && text.starts_with('<') && text.ends_with('>')) return true;
  return !text.empty() && codec.Decode({&token, 1}, /*skip_special_tokens=*/true) == "";
}

// The markers between the answer and the next question, or the end of the text.
Tokens MarkersAfterAnswer(const std::string& chat, Codec& codec) {
  const size_t answer = chat.rfind(kAnswer);
  if (answer == chat.npos) return {};
  std::string rest = chat.substr(answer + std::string_view(kAnswer).size());
  rest = rest.substr(0, rest.find(kNextQuestion));
  Tokens tokens = codec.Encode(rest, /*add_special_tokens=*/false);
  std::erase_if(tokens, [&](Token token) { return !IsMarker(token, codec); });
  return tokens;
}

}  // namespace

Tokens FindEndOfTurn(const Path& model_folder, Codec& codec, const ChatOptions& options) {
  Tokens at_end;   // of a chat that ends with the answer
  Tokens between;  // where the chat goes on
  try {
    const ChatTemplate chat_template(model_folder);
    Json chat =
        Json::array({ProbeTurn("user", "How many herons?"), ProbeTurn("assistant", kAnswer)});
    at_end = MarkersAfterAnswer(chat_template.Render(chat, options), codec);
    chat.push_back(ProbeTurn("user", kNextQuestion));
    between = MarkersAfterAnswer(chat_template.Render(chat, options), codec);
  } catch (const InputError&) {
    return at_end;
  }
  // Some templates close no turn, and the next one's opening ends the answer.
  if (at_end.empty()) return between.empty() ? Tokens() : Tokens{between[0]};
  // What follows the markers that the two share ends the whole text, and not the turn.
  const auto shared_end = std::ranges::mismatch(at_end, between).in1;
  if (shared_end != at_end.begin()) at_end.erase(shared_end, at_end.end());
  return at_end;
}

}  // namespace winnow
