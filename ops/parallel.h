#pragma once

#include <cstdint>
#include <functional>

namespace winnow {

// Runs task(0) to task(count - 1) on LibTorch's threads, each of which takes the next task when it
// is free. At most `at_once` tasks run together, and at least one. Inside a task, tensor operations
// and nested calls use one thread. If a task throws, no further one starts, and the exception is
// rethrown here. Throws Cancelled between two tasks if the context asks for a stop.
void ParallelFor(int64_t count, const std::function<void(int64_t)>& task,
                 int64_t at_once = INT64_MAX);

// Splits [0, count) into ranges of at most `step`, and runs task(begin, end) on each, in parallel.
void ParallelRanges(int64_t count, int64_t step, const std::function<void(int64_t, int64_t)>& task);
// Returns a `step` for ParallelRanges() over rows of `numbers` elements: enough rows to be worth a
// task.
inline int64_t RowsPerTask(int64_t numbers) { return 1 + (int64_t{1} << 14) / (numbers + 1); }

// Returns the number of threads that LibTorch and ParallelFor() use.
int ThreadCount();
// Sets the number of threads that LibTorch and ParallelFor() use.
void SetThreadCount(int threads);

// Call this before several threads compute a cosine, an exponential or the like. MKL 2024, which is
// inside LibTorch, picks its code for those on the first call. If two threads make that call at
// once, one may get a form with thousands of times the error (PyTorch's issue 188792).
void SettleVectorMath();

}  // namespace winnow
