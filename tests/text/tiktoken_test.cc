// What is refused in a folder with a tiktoken.model. tiktoken_test.py checks the ids.

#include <absl/strings/escaping.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "io/json.h"
#include "tests/support/errors.h"
#include "tests/support/scratch.h"
#include "text/tokenizer.h"
#include "text/tokenizer/byte_level.h"
#include "text/tokenizer/vocabulary.h"

namespace winnow {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr const char* kConfig = R"({
  "auto_map": {"AutoTokenizer": ["tokenization_kimi.TikTokenTokenizer", null]},
  "added_tokens_decoder": {"257": {"content": "[EOS]"}}, "eos_token": "[EOS]"})";

// A line for each byte below `count`.
std::string ByteLines(int count = 256) {
  std::string lines;
  for (int byte = 0; byte < count; ++byte) {
    lines += Concat(absl::Base64Escape(std::string(1, static_cast<char>(byte))), " ", byte, "\n");
  }
  return lines;
}

// Writes a tokenizer whose one merged token is "ab", with a JSON merge patch applied to its config.
void WriteTiny(const Scratch& scratch, const std::string& patch = "{}") {
  Json config = ParseJson(kConfig);
  config.merge_patch(ParseJson(patch));
  scratch.Write("tokenizer_config.json", DumpLine(config));
  scratch.Write("tiktoken.model", ByteLines() + "YWI= 256\n");
}

std::string LoadError(const Scratch& scratch) {
  return ErrorOf([&] { return Tokenizer(scratch.path()); });
}

struct Refusal {
  const char* name;
  const char* input;
  const char* message;
};

std::string NameOf(const testing::TestParamInfo<Refusal>& info) { return info.param.name; }

constexpr Refusal kLineRefusals[] = {
    {"NoRank", "YWI=", R"(expected a token in base64, a space and its rank, found "YWI=")"},
    {"ThreeFields", "YWI= 256 7", "expected a token in base64, a space and its rank"},
    {"NotBase64", "a\xFF!b 256", R"(the token "a\ufffd!b" is not base64)"},
    {"Fraction", "YWI= 256.0", R"(the rank "256.0" is not an integer from 0)"},
    {"Negative", "YWI= -1", R"(the rank "-1" is not an integer from 0)"},
    {"Huge", "YWI= 4294967552", R"(the rank "4294967552" is not an integer from 0)"},
    {"Gap", "YWI= 257", "the rank 257 leaves a gap, since the file has only 257 tokens"},
    {"RepeatedRank", "YWI= 25", "the rank 25 is also on line 26"},
    {"RepeatedToken", "YQ== 256", R"(the token "YQ==" is also on line 98)"}};

constexpr Refusal kConfigRefusals[] = {
    {"NoClass", R"({"auto_map": null, "tokenizer_class": "TikTokenTokenizer"})",
     "'auto_map' in tokenizer_config.json names none (supported: tokenization_kimi."},
    {"OtherModule", R"({"auto_map": {"AutoTokenizer": ["mine.TikTokenTokenizer", null]}})",
     R"(names "mine.TikTokenTokenizer")"},
    {"IdOfARank", R"({"added_tokens_decoder": {"256": {"content": "x"}}})",
     R"(_config.json: added_tokens_decoder: "x" has the id 256, but tiktoken.model has 257 tokens)"},
    {"IdPastTheReserved", R"({"added_tokens_decoder": {"515": {"content": "x"}}})",
     "the id must be from 257 to 514"},
    {"EmptyToken", R"({"added_tokens_decoder": {"258": {"content": ""}}})",
     "the token with the id 258 has 0 bytes"},
    {"RepeatedToken", R"({"added_tokens_decoder": {"258": {"content": "[EOS]"}}})",
     R"("[EOS]" has two ids, 257 and 258)"},
    {"RoleWithoutId", R"({"bos_token": "<s>"})",
     R"(_config.json: the special token "<s>" has no id in 'added_tokens_decoder')"}};

using RankLineRefusalTest = testing::TestWithParam<Refusal>;
using KimiConfigRefusalTest = testing::TestWithParam<Refusal>;

TEST_P(RankLineRefusalTest, NamesTheLineAndTheCause) {
  const Scratch scratch;
  WriteTiny(scratch);
  scratch.Write("tiktoken.model", ByteLines() + "\r\n" + GetParam().input);
  EXPECT_THAT(LoadError(scratch), HasSubstr(Concat("/tiktoken.model:258: ", GetParam().message)));
}

TEST_P(KimiConfigRefusalTest, NamesTheCause) {
  const Scratch scratch;
  WriteTiny(scratch, GetParam().input);
  EXPECT_THAT(LoadError(scratch), HasSubstr(GetParam().message));
}

INSTANTIATE_TEST_SUITE_P(Each, RankLineRefusalTest, testing::ValuesIn(kLineRefusals), NameOf);
INSTANTIATE_TEST_SUITE_P(Each, KimiConfigRefusalTest, testing::ValuesIn(kConfigRefusals), NameOf);

TEST(TiktokenTest, RefusesAFileThatIsNotWhole) {
  const Scratch scratch;
  WriteTiny(scratch);
  scratch.Write("tiktoken.model", "\n");
  EXPECT_THAT(LoadError(scratch), HasSubstr("tiktoken.model: has no tokens"));
  scratch.Write("tiktoken.model", ByteLines(255));
  EXPECT_THAT(LoadError(scratch), HasSubstr("tiktoken.model: has no token for the byte 0xFF"));
  const Path file =
      scratch.Write("tiktoken.model", Concat("version https://git-lfs.github.com/spec/v1\n",
                                             "oid sha256:", std::string(64, 'a'), "\nsize 9\n"));
  EXPECT_THAT(LoadError(scratch), HasSubstr("tiktoken.model: is a Git LFS pointer"));
  resize_file(file, (64 << 20) + 1);
  EXPECT_THAT(LoadError(scratch), HasSubstr("tiktoken.model: is larger than the limit of 64 MiB"));
}

TEST(TiktokenTest, KnowsEachWayToNameTheClass) {
  const Scratch scratch;
  for (const char* classes :
       {R"({"AutoTokenizer": ["tokenization_moonshot.TikTokenTokenizer", null]})",
        R"({"AutoTokenizer": ["moonshotai/Kimi-K2--tokenization_kimi.TikTokenTokenizer", null]})",
        R"(["tokenization_kimi.TikTokenTokenizer", null])"}) {
    WriteTiny(scratch, Concat(R"({"auto_map": )", classes, "}"));
    EXPECT_THAT(Tokenizer(scratch.path()).Encode("abc[EOS]", true), ElementsAre(256, 'c', 257));
  }
}

TEST(TiktokenTest, ComparesRanksWithTheOrdinaryTokensOfATokenizerJson) {
  const Scratch scratch;
  const Path ranks = scratch.Write("tiktoken.model", ByteLines() + "IGE= 256\n");  // " a"
  SortedJson vocab = {{"\u0120a", 256}, {"[EOS]", 257}};
  for (int byte = 0; byte < 256; ++byte) {
    vocab[ToByteAlphabet(std::string(1, static_cast<char>(byte)))] = byte;
  }
  const auto agrees = [&](const char* added_tokens) {
    const SortedJson document = {{"model", {{"vocab", vocab}}},
                                 {"added_tokens", SortedJson::parse(added_tokens)}};
    return SameVocabulary(ranks, scratch.Write("tokenizer.json", document.dump()));
  };
  EXPECT_TRUE(agrees(R"([{"content": "[EOS]"}])"));
  EXPECT_FALSE(agrees("[]"));
  std::swap(vocab["a"], vocab["b"]);
  EXPECT_FALSE(agrees(R"([{"content": "[EOS]"}])"));
}

}  // namespace
}  // namespace winnow
