#pragma once

#include <memory>

#include "cuda/score_tiles.h"

struct CUstream_st;  // what a cudaStream_t points to

namespace winnow::cuda {

// Scores tokens with cuBLAS tiles and an online reduction of each tile's rows. It owns streams and
// cuBLAS handles on the device that is current when it is made. One thread uses it at a time.
class Scorer {
 public:
  Scorer();
  ~Scorer();

  // Asynchronous, and ordered like any other work on `stream`. All pointers are on the device;
  // `workspace` has WorkspaceLayout(problem, shape).bytes and starts on 256 bytes.
  template <typename T>
  void Score(const ScoreProblem<T>& problem, TileShape shape, void* workspace, CUstream_st* stream);

 private:
  struct Lane;
  std::unique_ptr<Lane[]> lanes_;  // [kScoreStreams]
};

}  // namespace winnow::cuda
