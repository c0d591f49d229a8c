#include "cuda/hopper.cuh"
#include "cuda/score_fused.h"

namespace winnow::cuda {

// Each architecture's code has a copy, so the device reads that of the code which it runs.
__device__ bool compiled_for_hopper = WINNOW_ON_HOPPER;

bool DeviceIsHopper() {
  bool hopper = false;
  if (cudaMemcpyFromSymbol(&hopper, compiled_for_hopper, sizeof hopper) == cudaSuccess)
    return hopper;
  // Callers ask in order to choose a kernel, and so are outside any kernel's fallback.
  cudaGetLastError();
  return false;
}

template void MapOnDevice(decltype(ScanSpans<Bfloat16>::hidden)&);
template void MapOnDevice(decltype(ScanSpans<Bfloat16>::weight)&);
template void MapOnDevice(decltype(ScanSpans<Float16>::hidden)&);
template void MapOnDevice(decltype(ScanSpans<Float16>::weight)&);
WINNOW_KERNEL(ScanSpans<Bfloat16>);
WINNOW_KERNEL(ScanSpans<Float16>);
WINNOW_KERNEL(ScanSpans<Bfloat16, true>);
WINNOW_KERNEL(ScanSpans<Float16, true>);
WINNOW_KERNEL(MergeSpans);

}  // namespace winnow::cuda
