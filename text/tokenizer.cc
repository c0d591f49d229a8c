#include "text/tokenizer.h"

#include <algorithm>

#include "io/json.h"
#include "text/tokenizer/added_tokens.h"
#include "text/tokenizer/bpe.h"
#include "text/tokenizer/byte_level.h"
#include "text/tokenizer/normalizer.h"
#include "text/tokenizer/post_processor.h"
#include "text/tokenizer/pre_tokenizer.h"
#include "text/tokenizer/steps.h"
#include "text/tokenizer/token_list.h"
#include "text/tokenizer/utf8.h"

namespace winnow {
namespace {

// The parts of tokenizer.json. The two large tables stay apart from the ordered `settings`.
struct Description {
  SortedJson vocab;
  SortedJson merges;
  Json settings;
};

Description ReadDescription(const Path& path) {
  SortedJson document = ReadJson<SortedJson>(path);
  return AtPlace(path, [&] {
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

void CheckDecoder(const Json& decoder) {
  const std::vector<Step> steps = ListSteps(decoder, "decoders", {"ByteLevel"});
  if (steps.size() != 1) throw InputError("expected one ByteLevel step, found ", Excerpt(decoder));
}

}  // namespace

struct Tokenizer::Stages {
  explicit Stages(const Description& description)
      : model(ReadModel(description)),
        normalizer(ReadStage<Normalizer>(description, "normalizer")),
        pre_tokenizer(ReadStage<PreTokenizer>(description, "pre_tokenizer")),
        post_processor(ReadStage<PostProcessor>(description, "post_processor")) {
    AtPlace("decoder", [&] { CheckDecoder(Member(description.settings, "decoder")); });
  }

  Bpe model;
  Normalizer normalizer;
  PreTokenizer pre_tokenizer;
  PostProcessor post_processor;
  AddedTokens added;
};

Tokenizer::Tokenizer(const Path& model_folder) {
  const Path path = model_folder / "tokenizer.json";
  const Description description = ReadDescription(path);
  auto stages = AtPlace(path, [&] { return std::make_unique<Stages>(description); });
  stages->added = AddedTokens(ReadTokenList(model_folder, description.settings), stages->model,
                              stages->normalizer);
  stages_ = std::move(stages);
}

Tokenizer::~Tokenizer() = default;
Tokenizer::Tokenizer(Tokenizer&&) noexcept = default;
Tokenizer& Tokenizer::operator=(Tokenizer&&) noexcept = default;

Tokens Tokenizer::Encode(std::string_view text, bool add_special_tokens) const {
  CheckUtf8(text);
  const Stages& stages = *stages_;
  Tokens ids;
  Bpe::Workspace workspace;
  const auto encode_word = [&](std::string_view word) {
    stages.model.Encode(word, workspace, ids);
  };
  const auto encode_normalized = [&](std::string_view piece) {
    stages.pre_tokenizer.Split(piece, encode_word);
  };
  stages.added.Extract(text, /*normalized=*/false, ids, [&](std::string_view piece) {
    stages.added.Extract(stages.normalizer.Apply(piece), /*normalized=*/true, ids,
                         encode_normalized);
  });
  if (add_special_tokens) stages.post_processor.Enclose(ids);
  return ids;
}

std::string Tokenizer::Decode(std::span<const Token> ids, bool skip_special_tokens) const {
  std::string bytes;
  for (const Token id : ids) {
    const std::string* spelling = stages_->added.Spelling(id);
    if (spelling == nullptr) spelling = stages_->model.Spelling(id);
    if (spelling == nullptr) continue;
    if (skip_special_tokens && stages_->added.IsSpecial(*spelling)) continue;
    bytes += FromByteAlphabet(*spelling);
  }
  return RepairUtf8(bytes);
}

int Tokenizer::size() const { return std::max(stages_->model.size(), stages_->added.size()); }

}  // namespace winnow
