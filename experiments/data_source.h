#pragma once

#include <optional>
#include <string>
#include <vector>

#include "calibration/calibrate.h"
#include "experiments/named_model.h"
#include "io/random.h"

namespace winnow {

// The path that stands for text that the model generates itself.
inline constexpr const char* kSelf = "self";
inline constexpr int kFileLength = 2048;  // the default limit on a file's sequences, in tokens

// Where a source's sequences come from, and how many of what length to take.
struct SourceSpec {
  DataSpec data;  // its path is kSelf for text that the model samples
  std::string name;
  DataSpec prompts;    // what a kSelf source answers; if empty, it writes from the start token
  int samples = 0;     // sequences; 0 means all of a file, or for kSelf one per prompt, or else 64
  int max_length = 0;  // when 0, 2,048 for a file and 256 for kSelf; never above the context
  bool pack = false;   // join the rows into sequences of `max_length` tokens
  std::optional<double> weight;  // relative to the other calibration sources
};

// Returns the folder of the data files that come with winnow.
Path BundledData();

// Returns whether a path stands for generated text: kSelf alone, or "self:NAME" for the model's
// answers to a set of prompts that comes with winnow.
bool IsSelf(const std::string& path);
// Sets the data, the name and the prompts of `spec` for such a path. Throws an InputError if there
// is no such set of prompts.
void SetToSelf(const std::string& path, SourceSpec& spec);

// Sequences for calibration or evaluation, which are read from files or sampled from the model.
class DataSource {
 public:
  // Reads and checks the files, but runs no model. No sequence will be longer than `context`.
  DataSource(SourceSpec spec, NamedModel& model, int context, uint64_t seed);

  const SourceSpec& spec() const { return spec_; }
  // Returns a description such as "256 sequences, 51200 tokens".
  std::string Describe() const;

  // Returns whether the model generates this source. If so, it has no rows until Adopt(Sample()).
  bool sampled() const { return spec_.data.path == kSelf; }
  const std::vector<Tokens>& prompts() const { return prompts_; }
  // Returns the options with which Sample() generates.
  GenerationOptions sampling() const;
  // Returns all that Sample() depends on, apart from the model.
  Json SamplingInputs() const;
  // Generates a completion for each of prompts().
  std::vector<Completion> Sample(Decoder& decoder, const Savepoint& savepoint) const;
  // Makes the source's rows from prompts() and their completions.
  void Adopt(const std::vector<Completion>& completions);

  const std::vector<Row>& rows() const { return rows_; }
  // Returns how many rows and tokens of the files were cut to fit the maximum length.
  const Truncation& cut() const { return cut_; }
  // Returns the number of tokens in all rows, or an upper bound if they are yet to be sampled.
  int64_t tokens() const;
  // Returns the length of the longest row, or an upper bound if the rows are yet to be sampled.
  int64_t longest() const;
  // Returns the tokens that come from a file: the sequences, or the prompts of a sampled source.
  std::vector<Tokens> Given() const;

 private:
  void PreparePrompts(NamedModel& model);

  SourceSpec spec_;
  uint64_t seed_;
  int length_;
  std::vector<Tokens> prompts_;
  std::vector<Row> rows_;
  Truncation cut_;
};

// Returns each source's name, rows and weight, in the form that Calibrate() takes.
std::vector<CalibrationData> ForCalibration(const std::vector<DataSource>& sources);

}  // namespace winnow
