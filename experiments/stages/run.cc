#include "experiments/stages/run.h"

#include <absl/strings/str_cat.h>

#include "distributed/collectives.h"
#include "engine/generate.h"
#include "eval/generations.h"
#include "experiments/stage_inputs.h"
#include "io/hash.h"
#include "io/host_memory.h"

namespace winnow {

Run::Run(OpenedExperiment& given)
    : opened(given),
      experiment(opened.experiment),
      folder(opened.folder, opened.settings.date, InputsOf(opened.model)) {
  ConnectDevices(opened.model.runtime().device);
  variants.push_back({{.name = kOriginal, .kind = VariantKind::kOriginal, .contender = kOriginal},
                      Variant(opened.model.checkpoint())});
}

const EncodedTasks& Run::TasksOf(const RunVariant& variant) const {
  const Outside* outside = variant.outside;
  return outside != nullptr && outside->model ? outside->encoded : opened.encoded;
}

Decoder& Run::DecoderFor(const std::string& name, const Variant& variant) {
  if (decoder_ && &decoder_->variant().checkpoint() != &variant.checkpoint()) FreeDecoder();
  if (!decoder_) {
    decoder_.emplace(variant, opened.model.runtime());
  } else if (loaded_ != name) {
    decoder_->Switch(variant);
  }
  loaded_ = name;
  return *decoder_;
}

void Run::FreeDecoder() {
  decoder_.reset();
  EvictMappedFiles();
  ReturnFreedMemory();
}

Path Run::Output(const std::string& output, const Json& inputs, const RunFolder::Produce& produce,
                 const OutputOptions& options) {
  if (!hashes_.contains(output)) hashes_[output] = folder.Output(output, inputs, produce, options);
  return folder.path() / output;
}

std::string Run::Fingerprint() const {
  return Sha256(DumpLine(Json::array({InputsOf(opened.model), hashes_})));
}

void Run::Sample(DataSource& source, const std::string& subfolder) {
  if (!source.sampled()) return;
  const Json inputs = {source.SamplingInputs(), opened.model.config().stop_tokens};
  const auto sample = [&](const Path& path) {
    WriteGenerations(path, source.prompts(),
                     source.Sample(DecoderFor(original()), folder.savepoint()),
                     opened.model.codec());
  };
  source.Adopt(ReadCompletions(Output(
      absl::StrCat(subfolder, "/", FileNameFor(source.spec().name), ".jsonl"), inputs, sample)));
}

std::vector<Completion> Run::Complete(const RunVariant& variant, const std::string& file,
                                      const std::vector<Tokens>& prompts,
                                      const GenerationOptions& options, const Json& labels,
                                      const AnswerLabels& further) {
  const uint64_t seed = variant.result.seed.value_or(experiment.seed);
  Json inputs = {{"the variant", variant.identity},
                 {"the prompts", Sha256(DumpLine(Json::array({prompts, labels})))},
                 {"the stop tokens", variant.model->checkpoint().config().stop_tokens},
                 {"the options of generation", InputsOf(options)},
                 {"the seed", seed}};
  if (further.of) inputs["where answers end"] = further.settings;
  const std::string& name = variant.result.name;
  return ReadCompletions(Output(variant.File(file), inputs, [&](const Path& path) {
    const std::string label = Concat(name, ": answering ", Path(file).parent_path());
    const std::vector<Completion> completions =
        Generate(DecoderFor(variant), prompts, options, seed, label, folder.savepoint());
    Json all = labels;
    for (size_t i = 0; further.of && i < completions.size(); ++i)
      all[i].update(further.of(i, completions[i]));
    WriteGenerations(path, prompts, completions, opened.TokenizerOwner(name).codec(), all);
  }));
}

}  // namespace winnow
