#include "text/tokenizer/token_list.h"

#include <array>
#include <map>
#include <set>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "text/tokenizer/files.h"

namespace winnow {
namespace {

using TokensById = std::map<int, AddedToken>;

constexpr std::array kStandardRoles = {"bos_token", "eos_token", "unk_token", "sep_token",
                                       "pad_token", "cls_token", "mask_token"};

// A token is an object of options, or a bare string, which is special.
AddedToken ParseToken(const Json& value, bool special = false) {
  if (value.is_string()) return {.content = value.get<std::string>(), .special = true};
  const auto option = [&](const char* key) { return Find<bool>(value, key).value_or(false); };
  special = special || option("special");
  return {.content = Get<std::string>(value, "content"),
          .special = special,
          .normalized = Find<bool>(value, "normalized").value_or(!special),
          .lstrip = option("lstrip"),
          .rstrip = option("rstrip"),
          .single_word = option("single_word")};
}

// The special tokens that a configuration names, with a role ("eos_token") or without.
class NamedTokens {
 public:
  NamedTokens() {
    for (const char* role : kStandardRoles) places_.try_emplace(role, places_.size());
  }

  // Takes the roles of `config`, in place of any read before.
  void Read(const Json& config) {
    for (const auto& entry : config.items()) {
      AtPlace(entry.key(), [&] {
        if (entry.key().ends_with("_token")) SetRole(entry.key(), entry.value());
      });
    }
    // The list's older name counts only until the newer one has been seen.
    const bool newer = config.contains("extra_special_tokens");
    if (!newer && has_list_) return;
    const std::string key = newer ? "extra_special_tokens" : "additional_special_tokens";
    const Json& list = Member(config, key);
    has_list_ = has_list_ || list.is_array();
    AtPlace(key, [&] {
      for (const auto& entry : list.items()) {
        if (list.is_object()) {
          SetRole(entry.key(), entry.value());
        } else {
          listed_.push_back(ParseToken(entry.value()));
        }
      }
    });
  }

  std::set<std::string> WithRoles() const {
    std::set<std::string> contents;
    for (const auto& role : roles_) contents.insert(role.second.content);
    return contents;
  }

  std::vector<AddedToken> InOrder() const {
    std::vector<AddedToken> tokens;
    for (const auto& role : roles_) tokens.push_back(role.second);
    tokens.insert(tokens.end(), listed_.begin(), listed_.end());
    return tokens;
  }

 private:
  void SetRole(const std::string& name, const Json& value) {
    const size_t place = places_.try_emplace(name, places_.size()).first->second;
    roles_.erase(place);
    // Other values are settings, such as "add_bos_token": true.
    if (value.is_string() || value.is_object()) roles_[place] = ParseToken(value, /*special=*/true);
  }

  std::map<std::string, size_t> places_;  // of the roles: the standard ones, then as they came
  std::map<size_t, AddedToken> roles_;    // by place
  std::vector<AddedToken> listed_;
  bool has_list_ = false;
};

TokensById ParseDecoder(const Json& decoder) {
  if (!decoder.is_object()) throw InputError("expected an object, found ", Excerpt(decoder));
  TokensById tokens;
  for (const auto& entry : decoder.items()) {
    int id = 0;
    if (!absl::SimpleAtoi(entry.key(), &id)) throw InputError("'", entry.key(), "' is not an id");
    tokens[id] = AtPlace(entry.key(), [&] { return ParseToken(entry.value()); });
  }
  return tokens;
}

// Reads the two files that "added_tokens_decoder" replaced. Entries already in `tokens` stand.
void ReadOlderFiles(const Path& model_folder, NamedTokens& named, TokensById& tokens) {
  const Path map_path = model_folder / "special_tokens_map.json";
  const Json map = ReadSettingsFile(map_path);
  AtPlace(map_path, [&] { named.Read(map); });

  std::set<std::string> specials;
  for (const AddedToken& token : named.InOrder()) specials.insert(token.content);
  const Path ids_path = model_folder / "added_tokens.json";
  const Json ids = ReadSettingsFile(ids_path);
  for (const auto& entry : ids.items()) {
    const int id = AtPlace(ids_path, [&] { return As<int>(entry.value(), entry.key()); });
    const bool special = specials.contains(entry.key());
    tokens.try_emplace(id, AddedToken{entry.key(), special, /*normalized=*/!special});
  }
}

}  // namespace

TokenList ReadTokenList(const Path& model_folder, const Json& tokenizer) {
  TokenList list;
  TokensById by_id;
  AtPlace(model_folder / "tokenizer.json", [&] {
    if (Member(tokenizer, "added_tokens").is_null()) return;
    for (const Json& entry : ListMember(tokenizer, "added_tokens")) {
      AtPlace(absl::StrCat("added_tokens[", list.tokens.size(), "]"), [&] {
        list.tokens.push_back(ParseToken(entry));
        by_id[Get<int>(entry, "id")] = list.tokens.back();
      });
    }
  });

  const Path config_path = model_folder / "tokenizer_config.json";
  const Json config = ReadSettingsFile(config_path);
  const Json& decoder = Member(config, "added_tokens_decoder");
  NamedTokens named;
  AtPlace(config_path, [&] {
    list.split_special_tokens = Find<bool>(config, "split_special_tokens").value_or(false);
    named.Read(config);
    if (decoder.is_null()) return;
    by_id = AtPlace("added_tokens_decoder", [&] { return ParseDecoder(decoder); });
  });
  if (decoder.is_null()) ReadOlderFiles(model_folder, named, by_id);

  const std::set<std::string> with_roles = named.WithRoles();
  for (auto& [id, token] : by_id) {
    token.special = token.special || with_roles.contains(token.content);
    list.tokens.push_back(token);
  }
  std::set<std::string> known;
  for (const AddedToken& token : list.tokens) known.insert(token.content);
  for (const AddedToken& token : named.InOrder()) {
    if (known.insert(token.content).second) list.tokens.push_back(token);
  }
  return list;
}

NumberedTokens ParseNumberedTokens(const Json& config) {
  NamedTokens named;
  named.Read(config);
  NumberedTokens tokens{.with_roles = named.WithRoles()};
  if (const Json& decoder = Member(config, "added_tokens_decoder"); !decoder.is_null()) {
    tokens.by_id = AtPlace("added_tokens_decoder", [&] { return ParseDecoder(decoder); });
  }
  std::set<std::string> specials;
  for (const AddedToken& token : named.InOrder()) specials.insert(token.content);
  for (auto& [id, token] : tokens.by_id) {
    token.special = token.special || specials.contains(token.content);
  }
  return tokens;
}

}  // namespace winnow
