#pragma once

#include <functional>
#include <memory>

#include "ops/runtime.h"

namespace winnow {

// Work that a GPU records once, as a CUDA graph, and can then repeat with a single launch. Where it
// cannot be recorded, the work is simply called again.
class Graph {
 public:
  // Records `work`, if the runtime allows. `work` must read only tensors whose addresses stay the
  // same, and give the same result when it is repeated. It must not wait for the device, copy from
  // the host or draw random numbers.
  //
  // A recording that gives another result than `work` counts as a failed kernel check. If recording
  // fails, only this graph stays unrecorded. Three such failures in a row, other than for lack of
  // memory, also count as a failed check.
  //
  // A recording keeps the memory of the work's temporaries for itself. If `larger` is a recorded
  // graph, this one uses the same memory, and the two must be run on the same stream.
  Graph(std::function<Tensor()> work, const Runtime& runtime, const Graph* larger = nullptr);
  ~Graph();

  // Whether work is recorded on this runtime.
  static bool Records(const Runtime& runtime);

  // How many times Run() has replayed a recording in this process.
  static int64_t Replays();

  bool recorded() const { return recording_ != nullptr; }

  // Runs the work on the current contents of its inputs, and returns the result. The next call may
  // overwrite that result.
  Tensor Run();

 private:
  class Recording;

  std::function<Tensor()> work_;
  std::unique_ptr<Recording> recording_;
};

}  // namespace winnow
