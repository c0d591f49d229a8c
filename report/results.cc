#include "report/results.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "io/atomic_output.h"
#include "io/error.h"
#include "io/json.h"
#include "report/record.h"

namespace winnow {
namespace {

constexpr int kFormat = 1;

Json CompletionJson(const CompletionResult& completion) {
  Json json;
  json["tokens"] = completion.tokens;
  json["stopped"] = completion.stopped;
  json["empty"] = completion.empty;
  json["loops"] = completion.loops;
  json["cross_perplexity"] = OrNull(completion.cross_perplexity);
  json["cross_perplexity_no_prompt"] = OrNull(completion.cross_perplexity_no_prompt);
  return json;
}

template <typename Integer>
Integer GetCount(const Json& object, const std::string& key) {
  const auto count = Get<Integer>(object, key);
  if (count < 0) throw InputError("'", key, "' must not be negative, and is ", count);
  return count;
}

// A number that may be null, but whose key must be there.
std::optional<double> GetNullable(const Json& object, const std::string& key) {
  const std::optional<double> value = Find<double>(object, key);
  if (!object.contains(key)) throw InputError("'", key, "' is missing");
  return value;
}

std::optional<double> GetPerplexity(const Json& object, const std::string& key) {
  const std::optional<double> value = GetNullable(object, key);
  if (value && *value <= 0) throw InputError("'", key, "' must be above 0, not ", *value);
  return value;
}

CompletionResult ParseCompletion(const Json& json) {
  return {.tokens = GetCount<int>(json, "tokens"),
          .stopped = Get<bool>(json, "stopped"),
          .empty = Get<bool>(json, "empty"),
          .loops = Get<bool>(json, "loops"),
          .cross_perplexity = GetPerplexity(json, "cross_perplexity"),
          .cross_perplexity_no_prompt = GetPerplexity(json, "cross_perplexity_no_prompt")};
}

std::optional<TextResult> ParseText(const Json& json) {
  if (!GetNullable(json, "text_tokens")) return std::nullopt;
  const auto mean = [&](const std::string& key) {
    return GetNullable(json, key).value_or(std::numeric_limits<double>::quiet_NaN());
  };
  return TextResult{.tokens = GetCount<int64_t>(json, "text_tokens"),
                    .nll = mean("nll"),
                    .kl = mean("kl"),
                    .jsd = mean("jsd"),
                    .top1 = mean("top1")};
}

VariantKind ParseKind(const Json& json) {
  const auto found =
      std::find(kVariantKindNames.begin(), kVariantKindNames.end(), Get<std::string>(json, "kind"));
  if (found == kVariantKindNames.end()) {
    throw InputError("'kind' must be one of ", Join(kVariantKindNames), ", not ",
                     Excerpt(Member(json, "kind")));
  }
  return static_cast<VariantKind>(found - kVariantKindNames.begin());
}

VariantResult ParseVariant(const Json& json) {
  VariantResult variant{.name = Get<std::string>(json, "name"),
                        .kind = ParseKind(json),
                        .method = Find<std::string>(json, "method").value_or(""),
                        .ratio = GetNullable(json, "ratio"),
                        .bytes = GetCount<int64_t>(json, "bytes"),
                        .stock_bytes = GetCount<int64_t>(json, "stock_bytes"),
                        .text = ParseText(json)};
  if (variant.ratio && (*variant.ratio <= 0 || *variant.ratio >= 1)) {
    throw InputError("'ratio' must be above 0 and below 1, not ", *variant.ratio);
  }
  for (const Json& completion : ListMember(json, "completions")) {
    variant.completions.push_back(AtPlace(Concat("completions[", variant.completions.size(), "]"),
                                          [&] { return ParseCompletion(completion); }));
  }
  return variant;
}

// Throws unless `variant` can come next after `earlier`.
void CheckFollows(const VariantResult& variant, const std::vector<VariantResult>& earlier) {
  if ((variant.kind == VariantKind::kOriginal) != earlier.empty()) {
    throw InputError("the first variant, and no other, must be of the kind 'original'");
  }
  for (const VariantResult& other : earlier) {
    if (other.name == variant.name) {
      throw InputError("an earlier variant has the name ", Excerpt(variant.name), " too");
    }
  }
  if (!earlier.empty() && variant.completions.size() != earlier.front().completions.size()) {
    throw InputError("it has ", variant.completions.size(), " completions, and the original has ",
                     earlier.front().completions.size());
  }
}

Results ParseResults(const Json& json) {
  CheckFormat(json, kFormat);
  Results results{.model = Get<std::string>(json, "model"),
                  .fingerprint = Get<std::string>(json, "fingerprint"),
                  .version = Get<std::string>(json, "version"),
                  .device = Get<std::string>(json, "device"),
                  .dtype = Get<std::string>(json, "dtype"),
                  .text_source = Get<std::string>(json, "text_source"),
                  .kernel_fallbacks = Get<std::vector<std::string>>(json, "kernel_fallbacks")};
  for (const Json& entry : ListMember(json, "variants")) {
    AtPlace(Concat("variants[", results.variants.size(), "]"), [&] {
      VariantResult variant = ParseVariant(entry);
      CheckFollows(variant, results.variants);
      results.variants.push_back(std::move(variant));
    });
  }
  if (results.variants.empty()) throw InputError("'variants' is empty");
  return results;
}

}  // namespace

void WriteResults(const Results& results, const Path& run_folder) {
  Json json;
  json["format"] = kFormat;
  json["model"] = results.model;
  json["fingerprint"] = results.fingerprint;
  json["version"] = results.version;
  json["device"] = results.device;
  json["dtype"] = results.dtype;
  json["text_source"] = results.text_source;
  json["kernel_fallbacks"] = results.kernel_fallbacks;
  Json& variants = json["variants"] = Json::array();
  for (const VariantResult& variant : results.variants) {
    Json& completions = variants.emplace_back(SummaryRecord(variant))["completions"];
    completions = Json::array();
    for (const CompletionResult& completion : variant.completions) {
      completions.push_back(CompletionJson(completion));
    }
  }
  WriteFileAtomically(run_folder / kResultsFile, DumpIndented(json));
}

Results ReadResults(const Path& run_folder) {
  const Path path = run_folder / kResultsFile;
  std::error_code error;
  if (!std::filesystem::exists(path, error) && !error) {
    throw InputError(path, ": no such file; give the folder of a `winnow run` that has finished");
  }
  const Json json = ReadJson(path);
  return AtPlace(path, [&] { return ParseResults(json); });
}

}  // namespace winnow
