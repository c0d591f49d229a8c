#pragma once

#include <functional>
#include <memory>

#include "cuda/score_tiles.h"

namespace winnow::cuda {

// The lanes of the scoring loops on a GPU: a stream and a cuBLAS handle each, on the device that is
// current when they are made. One thread uses them at a time.
class StreamLanes {
 public:
  StreamLanes();
  ~StreamLanes();

  // Calls `work`. What it queues on the lanes is asynchronous, and ordered like any other work on
  // `stream`, even if it throws.
  void Within(CUstream_st* stream, const std::function<void()>& work);

  template <typename T>
  void Multiply(int lane, const TileProduct<T>& product);
  template <typename Kernel>
  void Run(int lane, const Kernel& kernel) {
    Launch(kernel, StreamOf(lane));
  }

 private:
  struct Lane;
  CUstream_st* StreamOf(int lane) const;

  std::unique_ptr<Lane[]> lanes_;  // [kScoreLanes]
};

}  // namespace winnow::cuda
