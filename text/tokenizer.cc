#include "text/tokenizer.h"

#include "text/tokenizer/files.h"
#include "text/tokenizer/json_encoding.h"
#include "text/tokenizer/kimi_encoding.h"
#include "text/tokenizer/utf8.h"

namespace winnow {
namespace {

// What to do about a folder without a file that winnow reads.
std::string HowToConvert(const Path& folder) {
  if (!IsPresent(folder / "tokenizer.model") && !IsPresent(folder / "vocab.json")) {
    return "copy one from the model that this was made from, or have transformers write one "
           "with AutoTokenizer.from_pretrained(MODEL).save_pretrained(FOLDER)";
  }
  return Concat(
      "make one with: python -c \"import sys, transformers as t; "
      "t.AutoTokenizer.from_pretrained(sys.argv[1]).save_pretrained(sys.argv[1])\" '",
      folder, "'");
}

}  // namespace

Tokenizer::Tokenizer(const Path& model_folder) {
  const std::optional<Path> file = TokenizerFile(model_folder);
  if (!file) {
    throw InputError(model_folder / kTokenizerJson,
                     ": is missing, so this model works only on token ids ('input_ids', or ",
                     "'prompt_ids' and 'completion_ids'). To use text, ",
                     HowToConvert(model_folder));
  }
  encoding_ = file->filename() == kRankFile ? ReadKimiEncoding(model_folder)
                                            : ReadJsonEncoding(model_folder);
}

Tokenizer::~Tokenizer() = default;
Tokenizer::Tokenizer(Tokenizer&&) noexcept = default;
Tokenizer& Tokenizer::operator=(Tokenizer&&) noexcept = default;

Tokens Tokenizer::Encode(std::string_view text, bool add_special_tokens) const {
  CheckUtf8(text);
  return encoding_->Encode(text, add_special_tokens);
}

std::string Tokenizer::Decode(std::span<const Token> ids, bool skip_special_tokens) const {
  return encoding_->Decode(ids, skip_special_tokens);
}

int Tokenizer::size() const { return encoding_->size(); }

}  // namespace winnow
