// Runs an experiment as stages, each of which writes one output and is skipped when that is
// current. One model is on the device at a time: the original calibrates, each variant generates
// and scores the held-out text, and the original then scores all the generations.

#include <ATen/Version.h>

#include "checkpoint/export.h"
#include "checkpoint/plan_file.h"
#include "eval/metrics.h"
#include "eval/records.h"
#include "experiments/job.h"
#include "experiments/run_folder.h"
#include "io/build.h"
#include "io/hash.h"
#include "model/generate.h"
#include "report/report.h"

namespace winnow {
namespace {

constexpr const char* kStatisticsFile = "statistics.safetensors";
constexpr const char* kStatesFile = "states.safetensors";
constexpr const char* kGenerationsFile = "generations.jsonl";
constexpr const char* kTextScoresFile = "text-scores.jsonl";

std::string InVariant(const std::string& name, const std::string& file) {
  return "variants/" + name + "/" + file;
}

// A hub name, or a folder's own name.
std::string Title(const Path& model) {
  return model.is_absolute() ? (model / "").lexically_normal().parent_path().filename() : model;
}

Json CommonInputs(NamedModel& model) {
  const Runtime& runtime = model.runtime();
  return {{"weights", model.checkpoint()->Fingerprint()},
          {"build", BuildFingerprint()},
          {"libtorch", at::show_config()},
          {"device", runtime.device.is_cuda() ? "cuda" : "cpu"},
          {"dtype", DtypeName(runtime.dtype)},
          {"tuned", runtime.tuned}};
}

// A variant under evaluation.
struct Subject {
  VariantResult result;
  Variant variant;
  std::string identity;     // a hash of how it differs from the original
  std::string generations;  // a hash of that file
};

class Runner {
 public:
  explicit Runner(Job& job)
      : job_(job),
        experiment_(job.experiment),
        checkpoint_(job.model.checkpoint()),
        folder_(job.folder, job.settings.date, CommonInputs(job.model)) {}

  Results Run() {
    RemoveResults(folder_.path());  // they must never stand beside another config
    WriteFileAtomically(folder_.path() / "resolved-config.yaml", ResolvedConfig(experiment_));
    subjects_.push_back(
        {{.name = kOriginal, .kind = VariantKind::kOriginal}, Variant(checkpoint_)});
    PlanVariants(CalibrateOnce());
    for (size_t i = 0; i < job_.outside.size(); ++i) {
      const auto& checkpoint = job_.outside[i].checkpoint();
      subjects_.push_back({{.name = experiment_.compare[i].name, .kind = VariantKind::kOutside},
                           Variant(checkpoint),
                           checkpoint->Fingerprint()});
    }
    if (job_.text) SampleIfSelf(*job_.text, "data/held-out");
    for (Subject& subject : subjects_) {
      if (!job_.prompts.empty()) GenerateWith(subject);
      ScoreText(subject);
    }
    for (Subject& subject : subjects_) {
      if (!job_.prompts.empty()) ScoreGenerations(subject);
    }
    if (folder_.reused() > 0) Note(Concat("reused ", folder_.reused(), " finished stages"));
    WarnOfLeftovers();
    return Collect();
  }

 private:
  // Keeps the last decoder, and frees it before it makes another.
  Decoder& DecoderFor(const Subject& subject) {
    if (loaded_ != subject.result.name) {
      decoder_.emplace(subject.variant, job_.model.runtime());
      loaded_ = subject.result.name;
    }
    return *decoder_;
  }
  Decoder& Original() { return DecoderFor(subjects_[0]); }

  std::string Stage(const std::string& output, const Json& inputs,
                    const RunFolder::Produce& produce, const StageOptions& options = {}) {
    hashes_.push_back(folder_.Stage(output, inputs, produce, options));
    return hashes_.back();
  }

  void SampleIfSelf(DataSource& source, const std::string& subfolder) {
    if (!source.sampled()) return;
    const std::string output = subfolder + "/" + source.spec().name + ".jsonl";
    const Json inputs = {source.SamplingInputs(), checkpoint_->config().stop_tokens};
    Stage(output, inputs, [&](const Path& path) {
      WriteGenerations(path, source.prompts(), source.Sample(Original()), job_.model.codec());
    });
    source.Adopt(ReadCompletions(folder_.path() / output));
  }

  // Returns a hash of the data, or nothing if the methods need none.
  std::string CalibrateOnce() {
    const std::set<std::string> wanted = StatisticsFor(experiment_.methods);
    if (wanted.empty()) return "";
    Json inputs = Json::array();
    for (DataSource& source : job_.calibration) {
      SampleIfSelf(source, "data/calibration");
      inputs.push_back(Json::array({source.spec().name, FingerprintOf(source.rows())}));
    }
    const auto calibrate = [&](const Path& path) {
      WriteStatistics(Calibrate(Original(), ForCalibration(job_.calibration), wanted), path);
    };
    folder_.Stage(kStatisticsFile, inputs, calibrate, {.parts = wanted});
    return Sha256(DumpLine(inputs));
  }

  void PlanVariants(const std::string& data_hash) {
    Statistics statistics;
    Json weights = Json::array();
    if (!data_hash.empty()) {
      statistics = ReadStatistics({folder_.path() / kStatisticsFile}, *checkpoint_);
      for (size_t i = 0; i < job_.calibration.size(); ++i) {
        statistics.sources.at(i).weight = job_.calibration[i].spec().weight;
        weights.push_back(OrNull(statistics.sources[i].weight));
      }
      WarnOfUnusedExperts(statistics);
    }
    const ModelConfig& config = checkpoint_->config();
    for (size_t i = 0; i < experiment_.variants.size(); ++i) {
      const VariantSpec& spec = experiment_.variants[i];
      const Budget budget{job_.keep[i], experiment_.seed, job_.model.runtime()};
      const std::string output = InVariant(spec.name, kPlanFile);
      const auto plan = [&](const Path& path) {
        WritePlan(MakePlan(spec.method, statistics, budget, *checkpoint_), config,
                  path.parent_path());
      };
      const std::string identity =
          Stage(output, {data_hash, weights, spec.method.spec, budget.keep, budget.seed}, plan,
                {.companion = InVariant(spec.name, kPlanTensorsFile)});
      subjects_.push_back({{.name = spec.name, .method = spec.method.spec, .ratio = spec.ratio},
                           Variant(checkpoint_, ReadPlan(folder_.path() / output, config)),
                           identity});
      if (spec.save) Save(subjects_.back());
    }
  }

  void Save(const Subject& subject) {
    Json inputs = {subject.identity, experiment_.layout};
    for (const Path& name : SideFiles(checkpoint_->folder())) {
      inputs.push_back(Concat(name, ":", Sha256OfFile(checkpoint_->folder() / name)));
    }
    folder_.StageFolder(
        Concat(kCheckpointsFolder, "/", subject.result.name), inputs,
        [&](const Path& path) { Export(subject.variant, experiment_.layout, path); });
  }

  void WarnOfLeftovers() const {
    std::set<std::string> places;
    for (const std::string& output : folder_.Leftovers()) {
      const std::string variant = Path(output).parent_path().filename();
      const bool gone =
          std::none_of(subjects_.begin(), subjects_.end(),
                       [&](const Subject& subject) { return subject.result.name == variant; });
      places.insert(output.starts_with("variants/") && gone ? "variants/" + variant : output);
    }
    if (places.empty()) return;
    Warn(Concat(folder_.path(),
                ": left from other settings, and no part of these results: ", Join(places)));
  }

  void GenerateWith(Subject& subject) {
    const GenerationOptions& options = experiment_.generation;
    const Json inputs = {subject.identity,
                         Sha256(DumpLine(job_.prompts)),
                         subject.variant.checkpoint().config().stop_tokens,
                         options.max_new_tokens,
                         options.max_length,
                         options.sampling.temperature,
                         options.sampling.top_p,
                         options.sampling.top_k,
                         experiment_.seed};
    const std::string& name = subject.result.name;
    subject.generations = Stage(InVariant(name, kGenerationsFile), inputs, [&](const Path& path) {
      const auto completions = Generate(DecoderFor(subject), job_.prompts, options,
                                        experiment_.seed, name + ": generating");
      WriteGenerations(path, job_.prompts, completions, job_.model.codec());
    });
  }

  std::vector<Completion> CompletionsOf(const std::string& name) const {
    return ReadCompletions(folder_.path() / InVariant(name, kGenerationsFile));
  }

  // The original comes first, and leaves its hidden states. It is scored from those, and the others
  // are compared with them.
  void ScoreText(Subject& subject) {
    const std::vector<Row> rows =
        job_.text ? job_.text->rows() : Completed(job_.prompts, CompletionsOf(kOriginal));
    const std::string& name = subject.result.name;
    const Json inputs = {subject.identity, FingerprintOf(rows)};
    const std::string states = InVariant(kOriginal, kStatesFile);
    const bool original = subject.result.kind == VariantKind::kOriginal;
    if (original) {
      Stage(states, inputs, [&](const Path& path) {
        StoreStates(Original(), rows, path, "original: reading the text");
      });
    }
    const std::string output = InVariant(name, kTextScoresFile);
    Stage(output, inputs, [&](const Path& path) {
      Decoder& decoder = DecoderFor(subject);
      const bool same_head = subject.result.kind != VariantKind::kOutside;
      const Head head = same_head ? decoder.head() : PlaceHead(*checkpoint_, decoder.runtime());
      const States stored = StoredStates(folder_.path() / states, decoder.runtime());
      const ScoringOptions options{.label = name + ": scoring the text",
                                   .reference = Reference{head, stored},
                                   .states = original ? stored : nullptr};
      WriteScores(path, decoder, rows, options);
    });
    const Json means = SummarizeScores(folder_.path() / output);
    subject.result.text = {means["tokens"], means["nll"], means["kl"], means["jsd"], means["top1"]};
  }

  void ScoreGenerations(Subject& subject) {
    const std::string& name = subject.result.name;
    const std::vector<Completion> completions = CompletionsOf(name);
    const auto perplexities = [&](const std::string& file, bool no_prompt) {
      Stage(InVariant(name, file), subject.generations, [&](const Path& path) {
        const std::string label =
            name + (no_prompt ? ": cross perplexity, no prompt" : ": cross perplexity");
        WriteScores(path, Original(), Completed(job_.prompts, completions), {label, no_prompt});
      });
      return ReadPerplexities(folder_.path() / InVariant(name, file));
    };
    const auto with_prompt = perplexities("cross-scores.jsonl", false);
    const auto alone = perplexities("cross-scores-no-prompt.jsonl", true);
    for (size_t i = 0; i < completions.size(); ++i) {
      const auto& [ids, stopped] = completions[i];
      subject.result.completions.push_back({static_cast<int>(ids.size()), stopped,
                                            stopped && ids.size() == 1, Loops(ids),
                                            with_prompt.at(i), alone.at(i)});
    }
  }

  Results Collect() {
    const Runtime& runtime = job_.model.runtime();
    Results results{
        .model = Title(experiment_.model),
        .fingerprint = Sha256(DumpLine({CommonInputs(job_.model), hashes_})),
        .version = Version(),
        .device = runtime.device.str(),
        .dtype = DtypeName(runtime.dtype),
        .text_source = job_.text ? job_.text->Describe() : "the original's answers to the prompts",
        .kernel_fallbacks = folder_.kernel_fallbacks()};
    for (Subject& subject : subjects_) {
      subject.result.bytes = subject.variant.Size(Layout::kCompact).bytes;
      subject.result.stock_bytes = subject.variant.Size(Layout::kStock).bytes;
      results.variants.push_back(subject.result);
    }
    return results;
  }

  Job& job_;
  const Experiment& experiment_;
  std::shared_ptr<const Checkpoint> checkpoint_;
  RunFolder folder_;
  std::vector<Subject> subjects_;  // the original first
  std::vector<std::string> hashes_;
  std::optional<Decoder> decoder_;
  std::string loaded_;  // the name of the decoder's subject
};

}  // namespace

FinishedRun RunExperiment(const RunRequest& request, const Settings& settings) {
  Job job(request, settings);
  job.CheckMemory();
  Runner runner(job);
  const Results results = runner.Run();
  WriteResults(results, job.folder);
  WriteReport(results, job.folder);
  return {job.folder, results};
}

}  // namespace winnow
