#pragma once

#include "commands/in_memory/open_model.h"

namespace winnow {

// Stands in for the --out of a command whose result stays in memory. It is a place in the model's
// scratch folder that depends only on the work, so the same call resumes that work, in this process
// or a later one. Making one removes saved work that nobody has touched for a week.
class ScratchOutput {
 public:
  // `inputs` is an object with all that the work depends on, apart from the model and the seed.
  // `slow_inputs` may return more, which takes long to compute and is asked for only if work is
  // saved.
  ScratchOutput(const OpenModel& model, const std::string& kind, uint64_t seed, const Json& inputs,
                const std::function<Json()>& slow_inputs = {});
  // Removes any file at path().
  ~ScratchOutput();

  // A path that no other work uses.
  const Path& path() const { return path_; }
  const Savepoint& savepoint() const { return output_->savepoint(); }
  // Removes the saved work. Tensors that are mapped from it stay valid.
  void Finish() const { savepoint().Clear(); }

 private:
  Path path_;
  std::optional<CommandOutput> output_;
};

}  // namespace winnow
