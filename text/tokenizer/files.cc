#include "text/tokenizer/files.h"

#include <system_error>

#include "io/python_json.h"

namespace winnow {
namespace {

constexpr int64_t kSettingsMebibytes = 16;
// An ordered object takes quadratic time in its keys.
constexpr size_t kMostKeysInAnObject = 20'000;
constexpr size_t kMostKeys = 200'000;

void CheckKeys(const SortedJson& json, size_t& keys) {
  if (!json.is_structured()) return;
  if (json.is_object()) {
    if (json.size() > kMostKeysInAnObject) {
      throw InputError("an object has ", json.size(), " keys, and the limit is ",
                       kMostKeysInAnObject);
    }
    keys += json.size();
    if (keys > kMostKeys) throw InputError("there are more than ", kMostKeys, " keys");
  }
  for (const SortedJson& item : json) CheckKeys(item, keys);
}

}  // namespace

bool IsPresent(const Path& path) {
  std::error_code ignored;
  return symlink_status(path, ignored).type() != std::filesystem::file_type::not_found;
}

std::optional<Path> TokenizerFile(const Path& model_folder) {
  for (const char* name : {kTokenizerJson, kRankFile}) {
    if (IsPresent(model_folder / name)) return model_folder / name;
  }
  return std::nullopt;
}

Json ReadSettingsFile(const Path& path) {
  if (!IsPresent(path)) return Json::object();
  const std::string text = ReadAtMost(path, kSettingsMebibytes);
  return AtPlace(path, [&] {
    const auto sorted = ParsePythonJson<SortedJson>(text);
    if (!sorted.is_object()) throw InputError("expected an object, not ", sorted.type_name());
    size_t keys = 0;
    CheckKeys(sorted, keys);
    return ParsePythonJson(text);
  });
}

}  // namespace winnow
