#include "experiments/data_source.h"

#include <absl/strings/str_cat.h>

#include "engine/generate.h"
#include "eval/generations.h"
#include "io/build.h"
#include "io/hash.h"

namespace winnow {
namespace {

constexpr int kSelfLength = 256;
constexpr int kSelfSamples = 64;
constexpr const char* kBroadPrompts = "broad";

}  // namespace

Path BundledData() { return BundledFiles() / "experiments/configs/data"; }

bool IsSelf(const std::string& path) { return NameOf(path) == kSelf; }

void SetToSelf(const std::string& path, SourceSpec& spec) {
  spec.data.path = spec.name = kSelf;
  if (path == kSelf) return;
  const std::string set = path.substr(path.find(':') + 1);
  if (set != kBroadPrompts) throw InputError(UnknownName("set of prompts", set, {kBroadPrompts}));
  spec.name += "-" + set;
  spec.prompts = {BundledData() / (set + "-prompts.jsonl")};
}

DataSource::DataSource(SourceSpec spec, NamedModel& model, int context, uint64_t seed)
    : spec_(std::move(spec)), seed_(seed), length_(spec_.max_length) {
  if (length_ > context) {
    Warn(absl::StrCat(spec_.name, ": using the model's context, ", context,
                      ", for a maximum length of ", length_));
  }
  if (length_ == 0) length_ = sampled() ? kSelfLength : kFileLength;
  length_ = std::min(length_, context);
  if (sampled()) {
    PreparePrompts(model);
  } else {
    Sequences read =
        ReadSequences(spec_.data, model.codec(), {{spec_.samples, seed_}, length_, spec_.pack});
    rows_ = std::move(read.rows);
    cut_ = read.cut;
  }
}

void DataSource::PreparePrompts(NamedModel& model) {
  std::vector<Tokens> given;
  if (spec_.prompts.empty()) {
    const ModelConfig& config = model.config();
    if (!config.start_token) {
      throw InputError(config.path, ": has no bos_token_id or eos_token_id to start 'self' from");
    }
    if (length_ < 2) throw InputError("'self' needs a maximum length of 2 or more, not ", length_);
    given.assign(kSelfSamples, {*config.start_token});
    AtPlace(config.path, [&] { model.codec().CheckIds(given[0], "the start of a text"); });
  } else {
    given = IdsOf(ReadPrompts(spec_.prompts, model.codec(), length_, {spec_.samples, seed_}));
  }
  // Every prompt is answered before any is answered again.
  const int64_t samples = spec_.samples > 0 ? spec_.samples : std::ssize(given);
  while (std::ssize(prompts_) < samples) {
    for (Tokens& prompt : Choose(given, samples - std::ssize(prompts_), seed_)) {
      prompts_.push_back(std::move(prompt));
    }
  }
}

std::vector<Tokens> DataSource::Given() const {
  if (!sampled()) return SequencesOf(rows_);
  return spec_.prompts.empty() ? std::vector<Tokens>() : prompts_;
}

std::string DataSource::Describe() const {
  if (!sampled()) {
    return absl::StrCat(
        rows_.size(), " sequences, ", CountTokens(rows_), " tokens",
        cut_.rows == 0 ? ""
                       : absl::StrCat("; ", cut_.rows, " cut, which leaves out ", cut_.tokens));
  }
  return absl::StrCat(prompts_.size(), " sequences of up to ", length_,
                      " tokens, sampled from the original");
}

Json DataSource::SamplingInputs() const {
  return {{"prompts", Sha256(DumpLine(prompts_))},
          {"answers", !spec_.prompts.empty()},
          {"length", length_},
          {"seed", seed_}};
}

int64_t DataSource::tokens() const {
  return rows_.empty() ? std::ssize(prompts_) * length_ : CountTokens(rows_);
}

int64_t DataSource::longest() const { return rows_.empty() ? length_ : LongestRow(rows_); }

GenerationOptions DataSource::sampling() const {
  return {.max_new_tokens = length_,
          .max_length = length_,
          .sampling = {.temperature = 1},
          .ignore_stop = spec_.prompts.empty()};
}

std::vector<Completion> DataSource::Sample(Decoder& decoder, const Savepoint& savepoint) const {
  return Generate(decoder, prompts_, sampling(), SeedFor(seed_, kSelf), "sampling " + spec_.name,
                  savepoint);
}

void DataSource::Adopt(const std::vector<Completion>& completions) {
  rows_ = Completed(prompts_, completions);
  if (spec_.pack) rows_ = Pack(rows_, length_);
}

std::vector<CalibrationData> ForCalibration(const std::vector<DataSource>& sources) {
  std::vector<CalibrationData> data;
  data.reserve(sources.size());
  for (const DataSource& source : sources) {
    data.push_back({source.spec().name, source.rows(), source.spec().weight});
  }
  return data;
}

}  // namespace winnow
