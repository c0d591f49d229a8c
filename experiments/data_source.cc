#include "experiments/data_source.h"

#include "eval/records.h"
#include "io/hash.h"
#include "io/random.h"
#include "model/generate.h"

namespace winnow {
namespace {

constexpr int kFileLength = 2048;
constexpr int kSelfLength = 256;
constexpr int kSelfSamples = 64;

template <typename T>
std::vector<T> Choose(std::vector<T> items, int count, uint64_t seed) {
  std::vector<T> chosen;
  for (const int64_t index : SampleIndices(std::ssize(items), count, seed)) {
    chosen.push_back(std::move(items[index]));
  }
  return chosen;
}

}  // namespace

DataSource::DataSource(SourceSpec spec, NamedModel& model, int context, uint64_t seed)
    : spec_(std::move(spec)), seed_(seed), length_(spec_.max_length) {
  if (length_ > context) {
    Warn(Concat(spec_.name, ": using the model's context, ", context, ", for a maximum length of ",
                length_));
  }
  if (length_ == 0) length_ = sampled() ? kSelfLength : kFileLength;
  length_ = std::min(length_, context);
  if (sampled()) {
    PreparePrompts(model);
  } else {
    ReadFile(model.codec());
  }
}

void DataSource::ReadFile(Codec& codec) {
  rows_ = ReadRows(spec_.path, codec);
  std::erase_if(rows_, [](const Row& row) { return row.ids.empty(); });
  if (rows_.empty()) throw InputError(spec_.path, ": is empty: none of its rows has a token");
  if (spec_.pack) rows_ = Pack(rows_, length_);
  if (spec_.samples > std::ssize(rows_)) {
    Warn(Concat(spec_.path, ": has only ", rows_.size(), " sequences of the ", spec_.samples,
                " asked for"));
  }
  if (spec_.samples > 0) rows_ = Choose(std::move(rows_), spec_.samples, seed_);
  Truncate(rows_, length_, spec_.path);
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
    given = ReadPrompts(spec_.prompts, model.codec(), length_);
  }
  // Every prompt is answered before any is answered again.
  const int64_t samples = spec_.samples > 0 ? spec_.samples : std::ssize(given);
  while (std::ssize(prompts_) < samples) {
    for (Tokens& prompt : Choose(given, static_cast<int>(samples - std::ssize(prompts_)), seed_)) {
      prompts_.push_back(std::move(prompt));
    }
  }
}

std::string DataSource::Describe() const {
  if (!sampled()) {
    return Concat(spec_.name, " (", rows_.size(), " sequences, ", CountTokens(rows_), " tokens)");
  }
  return Concat(spec_.name, " (", prompts_.size(), " sequences of up to ", length_,
                " tokens, sampled from the original)");
}

Json DataSource::SamplingInputs() const {
  return {{"prompts", Sha256(DumpLine(prompts_))},
          {"answers", !spec_.prompts.empty()},
          {"length", length_},
          {"seed", seed_}};
}

std::vector<Completion> DataSource::Sample(Decoder& decoder) const {
  const GenerationOptions options{.max_new_tokens = length_,
                                  .max_length = length_,
                                  .sampling = {.temperature = 1},
                                  .ignore_stop = spec_.prompts.empty()};
  return Generate(decoder, prompts_, options, SeedFor(seed_, kSelf), "sampling " + spec_.name);
}

void DataSource::Adopt(const std::vector<Completion>& completions) {
  rows_ = Completed(prompts_, completions);
  if (spec_.pack) rows_ = Pack(rows_, length_);
}

std::vector<CalibrationData> ForCalibration(const std::vector<DataSource>& sources) {
  std::vector<CalibrationData> data;
  data.reserve(sources.size());
  for (const DataSource& source : sources) {
    data.push_back({source.spec().name, source.rows()});
  }
  return data;
}

}  // namespace winnow
