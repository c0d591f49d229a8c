// The input is a tokenizer.json or a tiktoken.model, a tokenizer_config.json and a text. Any of
// them may be refused; what is decoded must be UTF-8.

#include <cstdlib>

#include "fuzz/parts.h"
#include "io/error.h"
#include "text/tokenizer.h"
#include "text/tokenizer/utf8.h"

namespace winnow {
namespace {

void EncodeAndDecode(const Path& folder, const std::string& text) {
  const Tokenizer tokenizer(folder);
  Tokens ids = tokenizer.Encode(text, /*add_special_tokens=*/true);
  for (const char byte : text) ids.push_back(byte % 64);  // in orders that no text encodes to
  for (const bool skip_special_tokens : {false, true}) {
    const std::string decoded = tokenizer.Decode(ids, skip_special_tokens);
    if (RepairUtf8(decoded) != decoded) std::abort();
  }
}

}  // namespace
}  // namespace winnow

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::vector<std::string> parts = winnow::SplitParts(data, size, 3);
  winnow::WritePart("tokenizer_config.json", parts[1]);
  const winnow::Path file =
      winnow::WritePart(parts[0].starts_with('{') ? "tokenizer.json" : "tiktoken.model", parts[0]);
  try {
    winnow::EncodeAndDecode(file.parent_path(), parts[2]);
  } catch (const winnow::InputError&) {
  }
  std::filesystem::remove(file);  // The next input may be of the other format.
  return 0;
}
