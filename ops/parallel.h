#pragma once

#include <cstdint>
#include <functional>

namespace winnow {

// Runs task(0) to task(count - 1) on LibTorch's threads, each taking the next as it comes free.
// Inside a task, tensor operations and further ParallelFors use one thread. Rethrows an exception.
void ParallelFor(int64_t count, const std::function<void(int64_t)>& task);

int ThreadCount();
void SetThreadCount(int threads);

}  // namespace winnow
