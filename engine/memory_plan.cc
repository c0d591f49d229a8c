#include "engine/memory_plan.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "io/units.h"
#include "ops/memory_advice.h"

namespace winnow {
namespace {

constexpr int64_t kLeastBatch = 64;
// Scoring against a reference holds a wave's states this many times.
constexpr int64_t kWaveCopies = 4;

// What no plan can shrink.
int64_t Fixed(const Footprint& footprint, const Workload& workload) {
  return footprint.workspace + workload.kept_bytes + workload.row_bytes;
}

int64_t Temporaries(const Footprint& footprint, const Workload& workload, int64_t batch,
                    int64_t slice, bool blocks) {
  return std::max(batch, workload.longest) * (footprint.mixer + kWaveCopies * footprint.stream) +
         slice * (footprint.feed_forward + (blocks ? footprint.in_blocks : 0));
}

int64_t LeastTemporaries(const Footprint& footprint, const Workload& workload) {
  return Temporaries(footprint, workload, kLeastBatch, kLeastBatch, /*blocks=*/true);
}

// While streaming, the embedding's pages leave before the first layer comes.
int64_t Streamed(const Footprint& footprint, int64_t layers_bytes) {
  return footprint.head + std::max(layers_bytes, footprint.embedding);
}

// Returns the bytes of the weights that are loaded at once, which leave a fifth of `room`.
int64_t PlanWeights(const Footprint& footprint, const Workload& workload, const Runtime& runtime,
                    int64_t room, MemoryPlan& memory_plan) {
  const int64_t most = std::min(room / 5 * 4, room - LeastTemporaries(footprint, workload));
  // In a pass, keeping mapped layers saves no time to speak of, so under a limit they leave.
  const bool leaves = runtime.limited() && footprint.free_to_load && workload.row_bytes == 0;
  memory_plan.resident = footprint.all <= most && !leaves;
  const int64_t two_layers = Streamed(footprint, 2 * footprint.layer());
  memory_plan.prefetch = !runtime.cpu_kernels() && (memory_plan.resident || two_layers <= most);
  if (memory_plan.resident) return footprint.all;
  if (memory_plan.prefetch) return two_layers;
  const int64_t one_layer = Streamed(footprint, footprint.layer());
  if (one_layer <= most || footprint.experts <= 1) return one_layer;
  // Every batch loads all blocks, so the memory does more good in a large batch than a large block.
  memory_plan.expert_block = std::clamp<int64_t>(
      (most - footprint.head - footprint.trunk) / 4 / footprint.expert, 1, footprint.experts);
  return Streamed(footprint, footprint.trunk + memory_plan.expert_block * footprint.expert);
}

// Sizes are powers of two, so that they do not change with every megabyte that happens to be free.
int64_t PlanTokens(const Footprint& footprint, const Workload& workload, const Runtime& runtime,
                   int64_t spare, MemoryPlan& memory_plan) {
  const bool blocks = memory_plan.expert_block > 0;
  const auto needs = [&](int64_t batch, int64_t slice) {
    return Temporaries(footprint, workload, batch, slice, blocks);
  };
  int64_t batch = int64_t{runtime.on_device() ? 16'384 : 1'024} * (blocks ? 16 : 1);
  while (batch > kLeastBatch && needs(batch, batch) > spare) batch /= 2;
  int64_t slice = batch;
  while (slice < workload.longest && needs(batch, 2 * slice) <= spare) slice *= 2;
  memory_plan.batch_tokens = batch;
  memory_plan.slice_tokens =
      workload.row_bytes > 0 && needs(batch, 2 * slice) <= spare ? 2 * slice : slice;

  // A larger wave only saves loading the layers again. A CPU computes for so much longer than it
  // loads that states of a fraction of a layer's size are enough.
  const int64_t used = needs(batch, memory_plan.slice_tokens);
  int64_t more =
      memory_plan.resident || blocks ? 0 : std::max<int64_t>(0, spare - used) / kWaveCopies;
  if (!runtime.on_device())
    more = std::min(more, footprint.layer() / (footprint.free_to_load ? 8 : 2));
  memory_plan.wave_tokens = batch + more / footprint.stream;
  return used + kWaveCopies * more;
}

// What a GPU takes to record a generation's steps, however few the rows: cuBLAS's workspace for
// another stream, whole segments of the allocator, and the temporaries of the rows that pad a step.
int64_t RecordingBytes(const Footprint& footprint) {
  constexpr int64_t kMostPadding = 32;
  return (int64_t{128} << 20) + kMostPadding * (footprint.mixer + footprint.feed_forward);
}

}  // namespace

int64_t LeastMemory(const Footprint& footprint, const Workload& workload) {
  return Fixed(footprint, workload) + LeastTemporaries(footprint, workload) +
         Streamed(footprint, footprint.trunk + footprint.expert);
}

int64_t MemoryToStayResident(const Footprint& footprint, const Workload& workload) {
  return Fixed(footprint, workload) + footprint.all +
         std::max(footprint.all / 4 + 5, LeastTemporaries(footprint, workload));
}

MemoryPlan PlanMemory(const Footprint& footprint, const Workload& workload,
                      const Runtime& runtime) {
  const int64_t least = LeastMemory(footprint, workload);
  if (least > runtime.memory) {
    std::vector<std::string> parts;
    const auto add = [&](int64_t bytes, const std::string& what) {
      if (bytes > 0) parts.push_back(absl::StrCat(FormatBytes(bytes), " for ", what));
    };
    add(runtime.reserved, "the program itself");
    add(Streamed(footprint, footprint.trunk + footprint.expert),
        "the output head and one layer with one expert");
    add(footprint.workspace + LeastTemporaries(footprint, workload),
        workload.longest > kLeastBatch
            ? absl::StrCat("reading a sequence of ", workload.longest, " tokens")
            : "temporaries");
    add(workload.row_bytes, "the KV cache of one sequence");
    add(workload.kept_bytes, "statistics, gradients or a second head");
    throw InputError("needs ", FormatBytes(runtime.reserved + least), " of memory, and has ",
                     FormatBytes(runtime.reserved + runtime.memory), ": ",
                     absl::StrJoin(parts, ", "), MemoryAdvice(least, runtime));
  }
  MemoryPlan memory_plan;
  const int64_t room = runtime.memory - Fixed(footprint, workload);
  const int64_t weights = PlanWeights(footprint, workload, runtime, room, memory_plan);
  // In a pass, a quarter is left for what the allocator wastes. A generation gives most to its
  // rows, and on a device more still: there each row of a step adds to the speed.
  const int64_t spare = room - weights;
  const int64_t for_prompts = spare / (runtime.on_device() ? 8 : 4);
  const int64_t temporaries =
      PlanTokens(footprint, workload, runtime, workload.row_bytes > 0 ? for_prompts : spare / 4 * 3,
                 memory_plan);
  memory_plan.bytes = footprint.workspace + workload.kept_bytes + weights + temporaries;
  if (workload.row_bytes == 0) return memory_plan;
  // A device wastes little of the rows' memory, most of which is a cache that is allocated once.
  const int64_t for_rows = (spare - temporaries) / 10 * (runtime.on_device() ? 9 : 8);
  // Steps can do without a recording, so it is no part of the least memory.
  const bool records = memory_plan.resident && runtime.tuned && runtime.device.is_cuda();
  const int64_t recording = records ? std::min(for_rows, RecordingBytes(footprint)) : 0;
  memory_plan.rows = 1 + (for_rows - recording) / workload.row_bytes;
  memory_plan.bytes += recording;
  return memory_plan;
}

}  // namespace winnow
