#pragma once

#include <functional>
#include <memory>

#include "ops/runtime.h"

namespace winnow {

// Work that a GPU records once, as a CUDA graph, and can then repeat with a single launch. Where it
// cannot be recorded, the work is simply called again.
class Graph {
 public:
  // `work` reads tensors that stay where they are, gives the same result when it is repeated, and
  // never waits for the device. A recording that does not give that result is a failed kernel
  // check.
  Graph(std::function<Tensor()> work, const Runtime& runtime);
  ~Graph();

  // Whether work is recorded on this runtime.
  static bool Records(const Runtime& runtime);

  // The result, from what the work's inputs hold now. The next call may overwrite it.
  Tensor Run();

 private:
  class Recording;

  std::function<Tensor()> work_;
  std::unique_ptr<Recording> recording_;
};

}  // namespace winnow
