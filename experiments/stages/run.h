// What the stages of a run share. They write outputs, and reuse each one that is current.
#pragma once

#include <deque>

#include "experiments/opened_experiment.h"
#include "experiments/run_folder.h"
#include "io/file_name.h"

namespace winnow {

// A variant under evaluation.
struct RunVariant {
  VariantResult result;
  std::optional<Variant> model;      // a file of generations has none
  std::string identity;              // a hash of how it differs from the original
  const Outside* outside = nullptr;  // if it is one of `compare`
  Answers answers;                   // to the prompts, in the original's tokens
  std::vector<std::string> depth_answers;

  // Returns whether the variant gives distributions over the original's tokens.
  bool comparable() const { return model && (outside == nullptr || outside->same_tokens); }
  // Returns the path of this variant's file `name`, relative to the run's folder.
  std::string File(const std::string& name) const {
    return Concat(kVariantsFolder, "/", FileNameFor(result.name), "/", name);
  }
};

// Further fields for the lines of a file of generations, which follow from each completion.
struct AnswerLabels {
  Json settings;  // all that `of` and GenerationOptions::has_ended depend on
  std::function<Json(size_t index, const Completion&)> of;
};

// The state of a run in progress: its folder, its variants, and the results so far.
class Run {
 public:
  explicit Run(OpenedExperiment& given);

  RunVariant& original() { return variants.front(); }
  // Returns the tasks in the variant's own tokens.
  const EncodedTasks& TasksOf(const RunVariant& variant) const;

  // Returns a decoder for the variant, which `name` identifies. The run keeps one decoder, so
  // asking for another variant frees the weights that the two do not share.
  Decoder& DecoderFor(const std::string& name, const Variant& variant);
  Decoder& DecoderFor(const RunVariant& variant) {
    return DecoderFor(variant.result.name, *variant.model);
  }
  // Destroys the run's decoder, and gives back its memory.
  void FreeDecoder();

  // Calls RunFolder::Output() the first time that `output` is asked for. Returns the file's path.
  Path Output(const std::string& output, const Json& inputs, const RunFolder::Produce& produce,
              const OutputOptions& options = {});
  // Returns the hash of a file that Output() has made or reused, for the inputs of later stages.
  const std::string& HashOf(const std::string& output) const { return hashes_.at(output); }
  // Returns a hash of the weights, the build and every file that Output() has made or reused.
  std::string Fingerprint() const;

  // Gives a sampled source its rows, which the original generates into a file in `subfolder`. Does
  // nothing for any other source.
  void Sample(DataSource& source, const std::string& subfolder);
  // Returns the variant's completions of `prompts`, which are generated into its `file` unless that
  // is current. `labels` are as WriteGenerations() takes them.
  std::vector<Completion> Complete(const RunVariant& variant, const std::string& file,
                                   const std::vector<Tokens>& prompts,
                                   const GenerationOptions& options, const Json& labels = {},
                                   const AnswerLabels& further = {});

  OpenedExperiment& opened;
  const Experiment& experiment;
  RunFolder folder;
  std::deque<RunVariant> variants;  // the original first
  Results results;                  // without its variants, whose results are in `variants`

 private:
  std::map<std::string, std::string> hashes_;  // by output
  std::optional<Decoder> decoder_;
  std::string loaded_;  // the name of the decoder's model
};

}  // namespace winnow
