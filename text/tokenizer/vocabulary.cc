#include "text/tokenizer/vocabulary.h"

#include "io/json.h"
#include "text/tokenizer/byte_level.h"
#include "text/tokenizer/files.h"
#include "text/tokenizer/rank_file.h"

namespace winnow {
namespace {

bool HoldsRanks(const Path& file) { return file.filename() == kRankFile; }

// Returns the id of each token as a byte-level tokenizer.json would spell it.
SortedJson VocabularyOfRanks(const Path& file) {
  SortedJson vocabulary;
  int rank = 0;
  for (const std::string& bytes : ReadRankFile(file)) vocabulary[ToByteAlphabet(bytes)] = rank++;
  return vocabulary;
}

// Returns null if the file has no vocabulary.
SortedJson VocabularyOfJson(const Path& file, bool without_added_tokens) {
  auto document = ReadJson<SortedJson>(file);
  const SortedJson::json_pointer table("/model/vocab");
  if (!document.contains(table)) return nullptr;
  SortedJson vocabulary = std::move(document[table]);
  if (!without_added_tokens || !vocabulary.is_object()) return vocabulary;
  for (const SortedJson& token : document["added_tokens"]) {
    const auto content = token.find("content");
    if (content != token.end() && content->is_string()) {
      vocabulary.erase(content->get<std::string>());
    }
  }
  return vocabulary;
}

}  // namespace

bool SameVocabulary(const Path& first, const Path& second) {
  // Some converters also put the special tokens into the vocabulary, and ranks never include them.
  const bool mixed = HoldsRanks(first) != HoldsRanks(second);
  const auto read = [&](const Path& file) {
    return HoldsRanks(file) ? VocabularyOfRanks(file) : VocabularyOfJson(file, mixed);
  };
  const SortedJson a = read(first);
  const SortedJson b = read(second);
  return a.is_null() || b.is_null() || a == b;
}

}  // namespace winnow
