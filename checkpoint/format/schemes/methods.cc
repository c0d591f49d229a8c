// The methods that transformers itself defines, and what all the readers share.

#include "checkpoint/format/schemes/methods.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

namespace winnow {
namespace {

constexpr int64_t kLargestSide = 1 << 24;

// transformers leaves the output head alone, whether or not the config lists it.
std::vector<std::string> NotConverted(const Json& json) {
  std::vector<std::string> modules = ReadModules(json, "modules_to_not_convert");
  for (std::string& module : ReadModules(json, "ignored_layers"))
    modules.push_back(std::move(module));
  modules.emplace_back("lm_head");
  return modules;
}

// Returns the value of `key` in lower case.
std::string Choice(const Json& json, const std::string& key, const std::string& otherwise) {
  return absl::AsciiStrToLower(Find<std::string>(json, key).value_or(otherwise));
}

bool IsGptqWidth(int bits) { return bits == 2 || bits == 3 || bits == 4 || bits == 8; }

}  // namespace

QuantizationMethod ReadFp8(const Json& json, bool fp4_experts) {
  Scheme scheme = ReadFp8Blocks(json, "weight_block_size");
  scheme.power_of_two = Member(json, "scale_fmt") == "ue8m0";
  scheme.exempt = NotConverted(json);
  if (!fp4_experts) return {"fp8", {scheme}};
  return {"fp8 + mxfp4", {ReadMxfp4().schemes[0], scheme}};
}

QuantizationMethod ReadMxfp4() {
  Scheme scheme = Mxfp4Scheme();
  scheme.targets = {"experts"};
  return {"mxfp4", {scheme}};
}

QuantizationMethod ReadAwq(const Json& json) {
  const std::string packing = Choice(json, "version", Choice(json, "format", "gemm"));
  if (packing != "gemm") return Undecodable("awq (" + packing + ")");
  if (Find<int>(json, "bits") != 4 || Member(json, "zero_point") == false ||
      Member(json, "backend") == "llm-awq") {
    return Undecodable("awq");
  }
  return {"awq",
          {{.block_columns = ReadGroupSize(json, 128),
            .has_zero_points = true,
            .exempt = NotConverted(json)}}};
}

QuantizationMethod ReadGptq(const Json& json) {
  const std::string packing = Choice(json, "checkpoint_format", Choice(json, "format", "gptq"));
  if (packing != "gptq" && packing != "gptq_v2") return Undecodable("gptq (" + packing + ")");
  Scheme usual{.bits = Find<int>(json, "bits").value_or(0),
               .block_columns = ReadGroupSize(json, 128),
               .has_zero_points = true,
               .has_group_index = true,
               .zeros_less_one = packing == "gptq",
               .exempt = NotConverted(json)};
  if (Member(json, "lm_head") == true) usual.exempt.pop_back();
  QuantizationMethod method{"gptq"};
  // GPTQModel's exceptions are keyed by regular expressions. "-:" marks modules that stay plain.
  for (const auto& item : Member(json, "dynamic").items()) {
    if (item.key().starts_with("-:")) {
      usual.exempt.push_back("re:" + item.key().substr(2));
      continue;
    }
    Scheme& own = method.schemes.emplace_back(usual);
    own.targets = {absl::StrCat("re:", absl::StripPrefix(item.key(), "+:"))};
    AtPlace("dynamic: " + item.key(), [&] {
      own.bits = Find<int>(item.value(), "bits").value_or(usual.bits);
      own.block_columns = ReadGroupSize(item.value(), usual.block_columns);
    });
  }
  method.schemes.push_back(usual);
  const bool known = Choice(json, "pack_dtype", "int32") == "int32" &&
                     Member(json, "is_marlin_format") != true &&
                     Member(json, "rotation").is_null() &&
                     std::ranges::all_of(method.schemes, IsGptqWidth, &Scheme::bits);
  return known ? method : Undecodable("gptq");
}

QuantizationMethod Undecodable(const std::string& name) {
  return {name, {{.block_columns = 64, .exempt = {"lm_head"}}}, false};
}

Scheme Fp8Scheme(int64_t block_rows, int64_t block_columns) {
  return {Scheme::kFp8, 8, block_rows, block_columns, /*scale_bytes=*/4};
}

Scheme Mxfp4Scheme() { return {Scheme::kMxfp4, 4, 1, 32, /*scale_bytes=*/1}; }

Scheme Nvfp4Scheme() { return {Scheme::kNvfp4, 4, 1, 16, /*scale_bytes=*/1}; }

Scheme ReadFp8Blocks(const Json& json, const std::string& key) {
  const auto block = Find<std::vector<int64_t>>(json, key);
  if (!block) return Fp8Scheme(0, 0);
  if (block->size() != 2 || std::min((*block)[0], (*block)[1]) < 1 ||
      std::max((*block)[0], (*block)[1]) > kLargestSide) {
    throw InputError("'", key, "' must be two positive sizes, not [", absl::StrJoin(*block, ", "),
                     "]");
  }
  return Fp8Scheme((*block)[0], (*block)[1]);
}

int64_t ReadGroupSize(const Json& json, int64_t otherwise) {
  const auto size = Find<int64_t>(json, "group_size");
  if (!size) return otherwise;
  if (*size == -1) return 0;
  if (*size < 1 || *size > kLargestSide)
    throw InputError("'group_size' must be a positive size, or -1 for a whole row, not ", *size);
  return *size;
}

std::vector<std::string> ReadModules(const Json& json, const std::string& key) {
  return Find<std::vector<std::string>>(json, key).value_or(std::vector<std::string>());
}

std::string NameWithFormats(const std::string& method, std::vector<std::string> formats) {
  std::ranges::sort(formats);
  formats.erase(std::unique(formats.begin(), formats.end()), formats.end());
  return absl::StrCat(method, " (", formats.empty() ? "no weights" : absl::StrJoin(formats, ", "),
                      ")");
}

}  // namespace winnow
