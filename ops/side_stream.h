#pragma once

#ifdef WINNOW_WITH_CUDA

#include <map>
#include <mutex>

#include <c10/cuda/CUDAStream.h>

namespace winnow {

// A second stream of the device. It is always the same one, since LibTorch keeps freed memory and
// cuBLAS's workspace by stream.
inline c10::cuda::CUDAStream SideStream(at::DeviceIndex device) {
  static std::mutex mutex;
  static std::map<at::DeviceIndex, c10::cuda::CUDAStream> streams;
  const std::lock_guard lock(mutex);
  return streams.try_emplace(device, c10::cuda::getStreamFromPool(false, device)).first->second;
}

}  // namespace winnow

#endif  // WINNOW_WITH_CUDA
