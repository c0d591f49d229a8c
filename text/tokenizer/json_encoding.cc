#include "text/tokenizer/json_encoding.h"

#include <algorithm>

#include "io/json.h"
#include "text/tokenizer/added_tokens.h"
#include "text/tokenizer/bpe.h"
#include "text/tokenizer/decoder.h"
#include "text/tokenizer/files.h"
#include "text/tokenizer/normalizer.h"
#include "text/tokenizer/post_processor.h"
#include "text/tokenizer/pre_tokenizer.h"
#include "text/tokenizer/token_list.h"
#include "text/tokenizer/utf8.h"

namespace winnow {
namespace {

constexpr int64_t kMostMebibytes = 128;

// The parts of tokenizer.json. The two large tables stay apart from the ordered `settings`.
struct Description {
  SortedJson vocab;
  SortedJson merges;
  Json settings;
};

Description ReadDescription(const Path& path) {
  const std::string text = ReadAtMost(path, kMostMebibytes);
  return AtPlace(path, [&] {
    auto document = ParseJson<SortedJson>(text);
    if (!document.contains("model") || !document["model"].is_object()) {
      throw InputError("expected a JSON object whose 'model' is an object");
    }
    SortedJson& model = document["model"];
    Description description;
    description.vocab.swap(model["vocab"]);
    description.merges.swap(model["merges"]);
    description.settings = Json(document);
    return description;
  });
}

Bpe ReadModel(const Description& description) {
  return AtPlace("model", [&] {
    return Bpe(Member(description.settings, "model"), description.vocab, description.merges);
  });
}

template <typename Stage>
Stage ReadStage(const Description& description, const std::string& key) {
  return AtPlace(key, [&] { return Stage(Member(description.settings, key)); });
}

class JsonEncoding : public Encoding {
 public:
  explicit JsonEncoding(const Description& description)
      : model_(ReadModel(description)),
        normalizer_(ReadStage<Normalizer>(description, "normalizer")),
        pre_tokenizer_(ReadStage<PreTokenizer>(description, "pre_tokenizer")),
        post_processor_(ReadStage<PostProcessor>(description, "post_processor")),
        decoder_(ReadStage<TextDecoder>(description, "decoder")) {}

  void SetAddedTokens(const TokenList& list) { added_ = AddedTokens(list, model_, normalizer_); }

  Tokens Encode(std::string_view text, bool add_special_tokens) const override {
    Tokens ids;
    Bpe::Workspace workspace;
    const PieceSink encode_word = [&](Piece word) { model_.Encode(word.text, workspace, ids); };
    const PieceSink encode_normalized = [&](Piece piece) {
      pre_tokenizer_.Split(piece, encode_word);
    };
    Piece whole{text};
    if (!text.empty()) NextCharacter(text, whole.lead);
    added_.Extract(whole, /*normalized=*/false, ids, [&](Piece piece) {
      added_.Extract(normalizer_.Apply(piece).view(), /*normalized=*/true, ids, encode_normalized);
    });
    if (add_special_tokens) post_processor_.Enclose(ids);
    return ids;
  }

  std::string Decode(std::span<const Token> ids, bool skip_special_tokens) const override {
    TextDecoder::Spellings spellings;
    for (const Token id : ids) {
      const std::string* spelling = added_.Spelling(id);
      if (spelling == nullptr) spelling = model_.Spelling(id);
      if (spelling == nullptr) continue;
      if (skip_special_tokens && added_.IsSpecial(*spelling)) continue;
      spellings.push_back(*spelling);
    }
    return decoder_.Apply(std::move(spellings));
  }

  int size() const override { return std::max(model_.size(), added_.size()); }

 private:
  Bpe model_;
  Normalizer normalizer_;
  PreTokenizer pre_tokenizer_;
  PostProcessor post_processor_;
  TextDecoder decoder_;
  AddedTokens added_;
};

}  // namespace

std::unique_ptr<const Encoding> ReadJsonEncoding(const Path& model_folder) {
  const Path path = model_folder / kTokenizerJson;
  const Description description = ReadDescription(path);
  auto encoding = AtPlace(path, [&] { return std::make_unique<JsonEncoding>(description); });
  const TokenList list = ReadTokenList(model_folder, description.settings);
  AtPlace(Concat(path, ": added tokens"), [&] { encoding->SetAddedTokens(list); });
  return encoding;
}

}  // namespace winnow
