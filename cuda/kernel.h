// What a kernel is, and the two ways to run one.
//
// A kernel is a trivially copyable struct that holds its parameters and has:
//
//   static constexpr int kThreads;  // of a block: whole warps
//   struct Shared;                  // a block's shared memory: trivial, and not initialised
//   int64_t blocks() const;
//   template <typename Thread>
//   WINNOW_DEVICE void operator()(Thread& thread, Shared& shared) const;
//
// Thread is DeviceThread or HostThread, which have the same public members.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "cuda/host_launcher.h"
#include "cuda/scalars.h"

struct CUstream_st;  // what a cudaStream_t points to

namespace winnow::cuda {

inline constexpr int kWarp = 32;

WINNOW_HOST_DEVICE constexpr int64_t DivideUp(int64_t value, int64_t step) {
  return (value + step - 1) / step;
}

// One thread of a kernel that runs on the host. `line` tells a launcher where the thread waits.
class HostThread {
 public:
  int64_t block() const { return block_; }
  int index() const { return index_; }  // in the block
  int warp() const { return index_ / kWarp; }
  int lane() const { return index_ % kWarp; }

  // A barrier that every thread of the block must reach.
  void Sync(int line = __builtin_LINE()) { WaitForBlock(line); }

  // All 32 lanes of a warp must reach each of the rest together. Only the first orders memory.
  void SyncWarp(int line = __builtin_LINE()) { Exchange(0, line); }

  // The value of lane `source`. V is a number of 4 or 8 bytes.
  template <typename V>
  V Shuffle(V value, int source, int line = __builtin_LINE()) {
    static_assert(std::is_arithmetic_v<V> && (sizeof(V) == 4 || sizeof(V) == 8));
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    memcpy(&value, Exchange(bits, line) + (source & (kWarp - 1)), sizeof value);
    return value;
  }
  template <typename V>
  V ShuffleXor(V value, int mask, int line = __builtin_LINE()) {
    return Shuffle(value, lane() ^ mask, line);
  }

  // A bit for each lane whose `value` is this lane's.
  uint32_t Match(int value, int line = __builtin_LINE()) {
    const uint64_t* all = Exchange(value, line);
    uint32_t lanes = 0;
    for (int i = 0; i < kWarp; ++i) lanes |= uint32_t{all[i] == all[lane()]} << i;
    return lanes;
  }

 protected:
  ~HostThread() = default;
  virtual void WaitForBlock(int line) = 0;
  // Returns the `bits` of every lane, which stay valid until this thread next waits.
  virtual const uint64_t* Exchange(uint64_t bits, int line) = 0;

  int64_t block_ = 0;
  int index_ = 0;
};

// A kernel without its type.
struct HostKernel {
  int64_t blocks;
  int threads;
  size_t shared_bytes;
  const void* kernel;
  void (*run)(const void* kernel, HostThread& thread, void* shared);
};

template <typename Kernel>
inline constexpr bool kIsKernel =
    std::is_trivially_copyable_v<Kernel>&& std::is_trivial_v<typename Kernel::Shared> &&
    sizeof(typename Kernel::Shared) <= 48 << 10 && Kernel::kThreads % kWarp == 0 &&
    Kernel::kThreads <= 1024;

// Queues the kernel on the current device. A .cu file instantiates this with WINNOW_KERNEL.
template <typename Kernel>
void Launch(const Kernel& kernel, CUstream_st* stream);

template <typename Kernel>
void LaunchOnHost(const Kernel& kernel, HostLauncher launcher) {
  static_assert(kIsKernel<Kernel>);
  using Shared = typename Kernel::Shared;
  launcher({kernel.blocks(), Kernel::kThreads, sizeof(Shared), &kernel,
            [](const void* erased, HostThread& thread, void* shared) {
              (*static_cast<const Kernel*>(erased))(thread, *static_cast<Shared*>(shared));
            }});
}

// The sum over each aligned group of `lanes` lanes, a power of two. Every lane of a group gets the
// same bits.
template <typename Thread, typename V>
WINNOW_DEVICE V WarpSum(Thread& thread, V value, int lanes = kWarp) {
  WINNOW_UNROLL
  for (int mask = kWarp / 2; mask > 0; mask /= 2) {
    if (mask < lanes) value += thread.ShuffleXor(value, mask);
  }
  return value;
}

}  // namespace winnow::cuda
