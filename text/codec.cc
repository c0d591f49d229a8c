#include "text/codec.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "io/progress.h"
#include "text/tokenizer/files.h"

namespace winnow {

Codec::Codec(Path model_folder, int vocabulary, std::string date, Json template_args)
    : folder_(std::move(model_folder)),
      vocabulary_(vocabulary),
      date_(date.empty() ? Today() : std::move(date)),
      template_args_(std::move(template_args)) {
  CheckDate(date_);
}

const Tokenizer& Codec::tokenizer() {
  if (!tokenizer_) tokenizer_.emplace(folder_);
  return *tokenizer_;
}

const Tokens& Codec::AddedPrefix() {
  if (!added_prefix_) {
    const Tokens bare = tokenizer().Encode("a", /*add_special_tokens=*/false);
    const Tokens whole = tokenizer().Encode("a", /*add_special_tokens=*/true);
    added_prefix_.emplace(whole.begin(),
                          std::search(whole.begin(), whole.end(), bare.begin(), bare.end()));
  }
  return *added_prefix_;
}

Tokens Codec::Encode(const std::string& text, bool add_special_tokens) {
  Tokens ids = tokenizer().Encode(text, add_special_tokens);
  if (add_special_tokens && ids.size() >= 2 * AddedPrefix().size()) {
    const auto own = ids.begin() + std::ssize(AddedPrefix());
    if (std::equal(ids.begin(), own, own)) ids.erase(ids.begin(), own);
  }
  CheckIds(ids, "the tokenised text");
  return ids;
}

bool Codec::HasTokenizer() const { return TokenizerFile(folder_).has_value(); }

bool Codec::HasChatTemplate() const {
  if (!has_chat_template_) has_chat_template_ = ChatTemplate::Exists(folder_);
  return *has_chat_template_;
}

RenderedChat Codec::Render(const Chat& chat, const Json& template_args) {
  if (!renderer_) renderer_.emplace(folder_, date_);
  Json variables = template_args_;
  variables.update(template_args);
  for (const auto& argument : variables.items()) {
    const std::string& name = argument.key();
    if (checked_arguments_.insert(name).second && !renderer_->chat_template().Mentions(name))
      Warn(Concat(folder_, ": the chat template makes no use of the argument '", name, "'"));
  }
  return renderer_->Render(chat, variables);
}

const std::string& Codec::StartText() {
  if (!start_text_) {
    const Json tokens = ReadSpecialTokens(folder_);
    start_text_ = tokens.value("bos_token", tokens.value("eos_token", ""));
  }
  return *start_text_;
}

void Codec::CheckIds(const Tokens& ids, const std::string& name) const {
  for (size_t i = 0; i < ids.size(); ++i) {
    if (ids[i] < 0 || ids[i] >= vocabulary_) {
      throw InputError("id ", ids[i], " at position ", i, " of ", name,
                       " is outside the model's vocabulary (0 to ", vocabulary_ - 1, ")");
    }
  }
}

std::optional<std::string> Codec::Decode(std::span<const Token> ids, bool skip_special_tokens) {
  if (!can_decode_) return std::nullopt;
  try {
    return tokenizer().Decode(ids, skip_special_tokens);
  } catch (const InputError& error) {
    Warn(absl::StrCat("writing ids without their text: ", error.what()));
    can_decode_ = false;
    return std::nullopt;
  }
}

}  // namespace winnow
