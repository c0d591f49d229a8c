#include "ops/parallel.h"

#include <algorithm>
#include <atomic>

#include <ATen/Parallel.h>
#include <absl/cleanup/cleanup.h>

#include "io/context.h"
#include "ops/tensor.h"

namespace winnow {

void ParallelFor(int64_t count, const std::function<void(int64_t)>& task, int64_t at_once) {
  const int64_t threads = std::clamp<int64_t>(at_once, 1, ThreadCount());
  std::atomic<int64_t> next = 0;
  const Context& context = CurrentContext();
  at::parallel_for(0, std::min(count, threads), 1, [&](int64_t, int64_t) {
    const ContextScope scope(context);
    const absl::Cleanup end_the_others = [&] { next = count; };  // if a task throws
    for (int64_t index = next++; index < count; index = next++) {
      ThrowIfStopped();
      task(index);
    }
  });
}

void ParallelRanges(int64_t count, int64_t step,
                    const std::function<void(int64_t, int64_t)>& task) {
  ParallelFor((count + step - 1) / step,
              [&](int64_t index) { task(index * step, std::min(count, (index + 1) * step)); });
}

int ThreadCount() { return at::get_num_threads(); }

void SetThreadCount(int threads) { at::set_num_threads(threads); }

void SettleVectorMath() { at::zeros({1}).cos(); }

}  // namespace winnow
