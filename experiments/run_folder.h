#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/savepoint.h"
#include "experiments/run_ledger.h"
#include "report/results/results.h"

namespace winnow {

// Describes what a stage writes beyond its one output file.
struct OutputOptions {
  std::string companion;        // a second file that the stage may write
  std::set<std::string> parts;  // what the output must hold; one that holds more will do too
  // A folder that the stage may fill, and that belongs with the output. It holds the companion.
  std::string folder;
};

// A run's folder, locked against other runs. Its ledger, winnow-run.json, records for each stage a
// fingerprint of what made the output, and a hash of the output itself. In a job, all ranks
// construct a RunFolder and call Output(); the other methods are for rank 0, which alone writes.
class RunFolder {
 public:
  // Writes a stage's output to the given path.
  using Produce = std::function<void(const Path&)>;

  // Throws an InputError unless `path` is new, empty or a run's folder. Returns the date that a run
  // there has fixed, or an empty string.
  static std::string Check(const Path& path);

  // Creates the folder if necessary, and locks it. `common` holds the inputs of every stage.
  RunFolder(const Path& path, const std::string& date, Json common);

  const Path& path() const { return path_; }
  RunLedger& ledger() { return *ledger_; }
  // Returns the savepoint of the stage whose output is being produced.
  const Savepoint& savepoint() const { return savepoint_; }
  // Returns the time that each stage so far took, in order.
  const std::vector<Timing>& timings() const { return timings_; }
  // Returns the tuned kernels that failed their check in this run's stages, reused ones included.
  std::vector<std::string> kernel_fallbacks() const {
    return {fallbacks_.begin(), fallbacks_.end()};
  }

  // Calls `produce` to write the file `output`, a path within the folder, unless it was already
  // made from the same `inputs` and is unchanged. A file that the user has changed is moved aside
  // first. Returns a hash of the file, for the inputs of later stages.
  std::string Output(const std::string& output, const Json& inputs, const Produce& produce,
                     const OutputOptions& options = {});
  // Calls `produce` to write the checkpoint folder `output`, unless it was already made from the
  // same `inputs`. An outdated checkpoint is replaced only if all its files are still as they were
  // written; otherwise this throws an InputError. If the ledger has no hashes of the weights,
  // `can_be_made_again` decides whether they may be replaced.
  void OutputFolder(const std::string& output, const Json& inputs, const Produce& produce,
                    const std::function<bool(const Path&)>& can_be_made_again);

  // Replaces the file `name` of a checkpoint that OutputFolder() wrote, unless the user has changed
  // it. Returns whether the file now has these contents.
  bool Revise(const std::string& output, const std::string& name, const std::string& contents);

  // Returns whether the ledger records `output` as made from `inputs`. Its files are not checked.
  bool IsCurrent(const std::string& output, const Json& inputs) const {
    return Recorded(output, "fingerprint") == Fingerprint(output, inputs);
  }
  // Returns the hash that Output() returned when it last made this output.
  std::string RecordedHash(const std::string& output) const;
  // Throws an InputError if the ledger shows that OutputFolder() could not replace this checkpoint.
  void RequireReplaceable(const std::string& output) const;
  // Removes a saved checkpoint, if the ledger shows that it is as it was written.
  void RemoveIfAsWritten(const std::string& output) const;

  // Removes all work that was saved for resuming. Call it after the last stage.
  void Finish() const;
  // Returns the outputs of earlier runs that still exist, and that this run has not asked for.
  std::vector<std::string> Leftovers() const;

 private:
  // The recorded hashes of a stage's output, its companion and the files of its folder, by path.
  Json RecordedFiles(const std::string& output, const OutputOptions& options) const;
  // Whether the files that the stage left in its folder are unchanged. It warns of one that is
  // gone.
  bool FolderIsIntact(const std::string& output) const;
  // Counts the stage as reused if it is intact and its entry in the ledger has this fingerprint.
  bool Reuse(const std::string& output, const std::string& fingerprint, bool intact);
  void Record(const std::string& output, Json entry, double seconds,
              const std::set<std::string>& fallbacks, const std::vector<std::string>& files = {});
  std::string Fingerprint(const std::string& output, const Json& inputs) const;
  const Json& Recorded(const std::string& output, const std::string& key) const {
    return ledger_->Recorded(output, key);
  }

  Path path_;
  std::optional<OutputClaim> claim_;
  Savepoint savepoint_;
  Json common_;
  std::optional<RunLedger> ledger_;
  std::vector<Timing> timings_;
  std::set<std::string> visited_;
  std::set<std::string> fallbacks_;
};

}  // namespace winnow
