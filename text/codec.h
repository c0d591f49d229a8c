#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>

#include "text/chat/renderer.h"
#include "text/tokenizer.h"

namespace winnow {

// Converts between text and a model's token ids. The tokenizer and chat template are loaded on
// first use, so a model without them still works on ids.
class Codec {
 public:
  // `date` (YYYY-MM-DD, or empty for today) is what the chat template sees, and `template_args` is
  // an object of further variables for it, such as enable_thinking.
  Codec(Path model_folder, int vocabulary, std::string date, Json template_args = Json::object());

  // Tokenises `text`. If it already begins with the tokens that `add_special_tokens` would put in
  // front, as a rendered chat begins with BOS, they are not added again. Throws an InputError for
  // an id outside the model's vocabulary.
  Tokens Encode(const std::string& text, bool add_special_tokens);
  // Renders a chat with ChatRenderer::Render(). Variables in `template_args` override those given
  // to the constructor.
  RenderedChat Render(const Chat& chat, const Json& template_args = Json::object());
  // Returns the text of the BOS token, or else of the EOS token; empty if the model has neither.
  const std::string& StartText();
  // Returns whether the model has a tokenizer.json or a tiktoken.model. Reads neither.
  bool HasTokenizer() const;
  bool HasChatTemplate() const;
  // Throws an InputError, which calls the list `name`, if an id is outside the model's vocabulary.
  void CheckIds(const Tokens& ids, const std::string& name) const;

  // Returns the text of `ids`. Returns nothing, and warns once, if the model has no tokenizer that
  // winnow can read.
  std::optional<std::string> Decode(std::span<const Token> ids, bool skip_special_tokens);

 private:
  const Tokenizer& tokenizer();
  const Tokens& AddedPrefix();

  Path folder_;
  int vocabulary_;
  std::string date_;
  Json template_args_;
  mutable std::optional<bool> has_chat_template_;
  std::optional<Tokenizer> tokenizer_;
  std::optional<Tokens> added_prefix_;
  std::optional<ChatRenderer> renderer_;
  std::set<std::string> checked_arguments_;
  std::optional<std::string> start_text_;
  bool can_decode_ = true;
};

}  // namespace winnow
