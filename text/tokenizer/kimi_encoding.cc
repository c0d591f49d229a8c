#include "text/tokenizer/kimi_encoding.h"

#include <map>
#include <set>

#include "text/tokenizer/files.h"
#include "text/tokenizer/kimi_class.h"
#include "text/tokenizer/kimi_words.h"
#include "text/tokenizer/rank_file.h"
#include "text/tokenizer/ranked_bpe.h"
#include "text/tokenizer/token_list.h"
#include "text/tokenizer/token_trie.h"
#include "text/tokenizer/utf8.h"

namespace winnow {
namespace {

// So many ids after the ranks are special tokens, whether or not the config names them.
constexpr int kReservedIds = 256;
// The class of Kimi K2 and of Moonlight reserves two ids more, which their models have no embedding
// for. Those two count only if the config names them.
constexpr int kNameableIds = kReservedIds + 2;

using SpecialTokens = std::map<Token, AddedToken>;

// Checks the tokens that the config names, and adds one for each reserved id that it leaves out.
SpecialTokens WithReserved(SpecialTokens tokens, int ranks) {
  for (const auto& [id, token] : tokens) {
    if (id < ranks || id >= ranks + kNameableIds) {
      throw InputError(Excerpt(token.content), " has the id ", id, ", but ", kRankFile, " has ",
                       ranks, " tokens, so the id must be from ", ranks, " to ",
                       ranks + kNameableIds - 1, "; is that file cut short, or another model's?");
    }
    if (token.content.empty() || token.content.size() > kLongestAddedToken) {
      throw InputError("the token with the id ", id, " has ", token.content.size(),
                       " bytes, and must have from 1 to ", kLongestAddedToken);
    }
  }
  for (Token id = ranks; id < ranks + kReservedIds; ++id) {
    tokens.try_emplace(id, AddedToken{.content = Concat("<|reserved_token_", id, "|>")});
  }
  std::map<std::string_view, Token> ids;
  for (const auto& [id, token] : tokens) {
    if (const auto [first, is_new] = ids.try_emplace(token.content, id); !is_new) {
      throw InputError(Excerpt(token.content), " has two ids, ", first->second, " and ", id);
    }
  }
  return tokens;
}

SpecialTokens ReadSpecials(const Path& config_path, const Json& config, int ranks) {
  return AtPlace(config_path, [&] {
    const NumberedTokens named = ParseNumberedTokens(config);
    SpecialTokens tokens =
        AtPlace("added_tokens_decoder", [&] { return WithReserved(named.by_id, ranks); });
    std::set<std::string> without_id = named.with_roles;
    for (auto& [id, token] : tokens) {
      if (without_id.erase(token.content) > 0) token.special = true;
    }
    // It would be encoded as ordinary text wherever a template writes it.
    if (!without_id.empty()) {
      throw InputError("the special token ", Excerpt(*without_id.begin()),
                       " has no id in 'added_tokens_decoder'");
    }
    return tokens;
  });
}

class KimiEncoding : public Encoding {
 public:
  KimiEncoding(RankedBpe model, SpecialTokens specials)
      : model_(std::move(model)), specials_(std::move(specials)) {
    for (const auto& [id, token] : specials_) trie_.Insert(token.content, id);
  }

  Tokens Encode(std::string_view text, bool /*add_special_tokens*/) const override {
    Tokens ids;
    RankedBpe::Workspace workspace;
    const WordSink encode_word = [&](std::string_view word) {
      model_.Encode(word, workspace, ids);
    };
    size_t done = 0;
    while (const std::optional<TokenTrie::Match> special = trie_.Find(text, done)) {
      SplitKimiWords(text.substr(done, special->begin - done), encode_word);
      ids.push_back(special->id);
      done = special->end;
    }
    SplitKimiWords(text.substr(done), encode_word);
    return ids;
  }

  std::string Decode(std::span<const Token> ids, bool skip_special_tokens) const override {
    std::string bytes;
    for (const Token id : ids) {
      if (id >= 0 && id < model_.size()) {
        bytes += model_.Bytes(id);
      } else if (const auto found = specials_.find(id); found != specials_.end()) {
        if (!skip_special_tokens || !found->second.special) bytes += found->second.content;
      }
    }
    return RepairUtf8(bytes);
  }

  int size() const override { return specials_.rbegin()->first + 1; }

 private:
  RankedBpe model_;
  SpecialTokens specials_;
  TokenTrie trie_;
};

}  // namespace

std::unique_ptr<const Encoding> ReadKimiEncoding(const Path& model_folder) {
  const Path config_path = model_folder / "tokenizer_config.json";
  const Json config = ReadSettingsFile(config_path);
  RequireKimiClass(model_folder, config);
  RankedBpe model(ReadRankFile(model_folder / kRankFile));
  SpecialTokens specials = ReadSpecials(config_path, config, model.size());
  return std::make_unique<KimiEncoding>(std::move(model), std::move(specials));
}

}  // namespace winnow
