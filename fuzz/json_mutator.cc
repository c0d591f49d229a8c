// A mutator for inputs of several parts, as parts.h has them. It keeps a part of JSON well formed,
// which few changes to bytes do.

#include <algorithm>
#include <random>

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "io/json.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace winnow {
namespace {

void ListValues(Json& json, std::vector<Json*>& values) {
  values.push_back(&json);
  if (!json.is_structured()) return;
  for (Json& item : json) ListValues(item, values);
}

std::string MutateText(std::string text) {
  const size_t size = text.size();
  text.resize(size + 32);
  text.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(text.data()), size, text.size()));
  return text;
}

void MutateOneValue(Json& document, std::minstd_rand& random) {
  static const Json kEdges = ParseJson(R"([null, true, false, "", [], {}, 0, 1, 2, -1, 0.5, 1e308,
      255, 65536, 2147483647, -2147483648, 4294967296, 9223372036854775807, 18446744073709551615,
      -9223372036854775808])");
  std::vector<Json*> values;
  ListValues(document, values);
  Json& value = *values[random() % values.size()];
  const Json other = *values[random() % values.size()];
  const size_t choice = random() % 8;
  if (choice == 0) {
    value = kEdges[random() % kEdges.size()];
  } else if (choice == 1 || value.is_null()) {
    value = other;
  } else if (value.is_boolean()) {
    value = !value.get<bool>();
  } else if (value.is_number()) {
    value = random() % 40;
  } else if (value.is_string()) {
    value = MutateText(value.get<std::string>());
  } else if (!value.empty()) {  // An item is removed, repeated or joined by a stranger.
    const auto item = std::next(value.begin(), random() % value.size());
    const Json added = choice % 2 == 0 ? *item : other;
    if (choice < 4) {
      value.erase(item);
    } else if (value.is_array()) {
      value.insert(item, added);
    } else {
      value[MutateText(item.key())] = added;
    }
  }
}

}  // namespace
}  // namespace winnow

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  std::vector<std::string> parts = absl::StrSplit(
      absl::string_view(reinterpret_cast<char*>(data), size), absl::MaxSplits('\0', 2));
  std::string& part = parts[random() % 2 == 0 ? 0 : random() % parts.size()];
  if (random() % 8 == 0) return LLVMFuzzerMutate(data, size, most);
  try {
    winnow::Json document = winnow::ParseJson(part);
    winnow::MutateOneValue(document, random);
    part = winnow::DumpLine(document);
  } catch (const winnow::InputError&) {
    part = winnow::MutateText(part);
  }
  const std::string input = absl::StrJoin(parts, absl::string_view("\0", 1));
  if (input.size() > most) return LLVMFuzzerMutate(data, size, most);
  std::copy(input.begin(), input.end(), data);
  return input.size();
}
