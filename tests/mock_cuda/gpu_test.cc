// winnow's use of streams, memory and graphs, with LibTorch's real allocators over the mock runtime
// of cudart.h. The tests are in one file because LibTorch's headers take most of the time to
// compile.

#include <torch/library.h>

#include <mutex>
#include <thread>
#include <utility>

#include <ATen/Context.h>
#include <absl/strings/str_join.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <gmock/gmock.h>

#include "checkpoint/family/expected_weights.h"
#include "checkpoint/format/expert_format.h"
#include "engine/generate.h"
#include "engine/stepper.h"
#include "ops/cuda_device.h"
#include "ops/gpu/score.h"
#include "ops/graph.h"
#include "ops/kernel_check.h"
#include "ops/upload.h"
#include "tests/mock_cuda/cudart.h"
#include "tests/support/errors.h"
#include "tests/support/scratch.h"

// LibTorch asks the driver this, and not the runtime, unless it is given another function.
namespace c10::cuda::_internal {
void setHasPrimaryContext(bool (*has)(DeviceIndex));
}

namespace winnow {
namespace {

namespace allocator = c10::cuda::CUDACachingAllocator;
using testing::HasSubstr;

constexpr int64_t kMiB = 1 << 20;

cudaStream_t CurrentStream() { return c10::cuda::getCurrentCUDAStream(); }

bool Capturing() {
  cudaStreamCaptureStatus status{};
  cudaStreamIsCapturing(CurrentStream(), &status);
  return status != cudaStreamCaptureStatusNone;
}

int64_t BytesOfTensors() { return allocator::getDeviceStats(0).allocated_bytes[0].current; }

// cuBLAS needs a driver, so the products too do nothing.
Tensor Product(const Tensor& left, const Tensor& right) {
  std::vector<int64_t> sizes = left.sizes().vec();
  sizes.back() = right.size(-1);
  return left.new_empty(sizes);
}

Tensor& ProductInto(const Tensor& /*left*/, const Tensor& /*right*/, Tensor& out) { return out; }

// The host takes the size of the experts' output from the plain routing's counts and their running
// sum. These two give every choice to the first expert.
Tensor& CountChoices(Tensor& counts, int64_t /*dim*/, const Tensor& choices,
                     const Tensor& /*ones*/) {
  counts[0].copy_(at::empty({}, at::kLong).fill_(choices.numel()));
  return counts;
}

Tensor RunningSum(const Tensor& values, int64_t dim, std::optional<at::ScalarType> type) {
  return values.cpu().cumsum(dim, type).to(values.device());
}

// A new tensor is filled with zeros on its stream. So every kernel gives zeros, and passes its
// first-use check against a plain form that does too.
void StartLibTorch() {
  c10::cuda::_internal::setHasPrimaryContext([](c10::DeviceIndex) { return true; });
  at::globalContext().lazyInitDevice(at::kCUDA);
  allocator::attachAllocatorTraceTracker([](const allocator::TraceEntry& entry) {
    if (entry.action_ != allocator::TraceEntry::ALLOC) return;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    cudaMemsetAsync(reinterpret_cast<void*>(entry.addr_), 0, entry.size_,
                    static_cast<cudaStream_t>(entry.stream_));
  });
  static torch::Library replaced(torch::Library::IMPL, "aten", c10::DispatchKey::CUDA, __FILE__,
                                 __LINE__);
  const auto level = std::exchange(FLAGS_caffe2_log_level, c10::GLOG_ERROR);  // it warns of these
  replaced.impl("mm", Product).impl("bmm", Product).impl("mm.out", ProductInto);
  replaced.impl("scatter_add_", CountChoices).impl("cumsum", RunningSum);
  FLAGS_caffe2_log_level = level;
}

class MockGpu : public testing::Test {
 protected:
  void SetUp() override {
    static std::once_flag started;
    std::call_once(started, StartLibTorch);
    allocator::emptyCache();
    runtime_ = MakeRuntime({.device = "cuda:0", .dtype = "bfloat16"});
    mock::gpu.most_used = before_ = mock::gpu.used;
  }

  void TearDown() override {
    const mock::Gpu usual;
    mock::gpu.driver = usual.driver;
    mock::gpu.capability = usual.capability;
    mock::gpu.loading_a_kernel = usual.loading_a_kernel;
    mock::gpu.capacity = usual.capacity;
    EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  }

  Tensor Bytes(int64_t count) const {
    return at::empty({count}, runtime_.options().dtype(at::kByte));
  }
  // What the test has taken from the driver.
  int64_t Used() const { return mock::gpu.used - before_; }

  Runtime runtime_;
  int64_t before_ = 0;
};

// A model whose stacks of experts are large enough for segments of their own, as a real one's are.
// Every expert's weight in a layer is the layer's number, from 1.
class Layers : public MockGpu {
 protected:
  static constexpr int kLayers = 4;
  static constexpr int kExperts = 16;
  static constexpr int64_t kExpertBytes = 3 * kMiB;
  static constexpr int64_t kLayerBytes = kExperts * kExpertBytes;
  // The segments of small tensors: the trunks, the routers and a test's own.
  static constexpr int64_t kSmallBytes = 12 * kMiB;
  static constexpr MemoryPlan kStreaming{.resident = false, .prefetch = true};
  static constexpr MemoryPlan kResident{.resident = true, .prefetch = true};

  static std::shared_ptr<const Checkpoint> Write(const Scratch& folder) {
    Json json = Json::parse(ReadFile(WINNOW_SOURCE_DIR "/models/pocket-moe/config.json"));
    json.update({{"num_hidden_layers", kLayers},
                 {"num_experts", kExperts},
                 {"hidden_size", 256},
                 {"moe_intermediate_size", 2'048}});
    folder.Write("config.json", json.dump());
    const ModelConfig config = ReadModelConfig(folder.path());
    const MoeLayout& layout = config.family->moe.layouts[0];
    const Inventory names{.layout = &layout};
    NamedTensors tensors;
    const auto add = [&](const std::string& name, const std::vector<int64_t>& shape, int value) {
      tensors[name] = at::empty({}, at::kBFloat16).fill_(value).expand(shape);
    };
    add(names.roots.embedding(), {config.vocabulary, config.hidden}, 0);
    add(names.roots.InDecoder(config.ending.norm.name), {config.hidden}, 0);
    for (int layer = 0; layer < kLayers; ++layer) {
      for (const ExpectedWeight& weight : TrunkWeights(config, layer))
        add(names.roots.InLayer(layer, weight.name), weight.shape(), 0);
      add(names.InBlock(layer, layout.router), {kExperts, config.hidden}, 0);
      for (int expert = 0; expert < kExperts; ++expert) {
        for (const ExpertTensor& part : layout.tensors)
          add(names.InBlock(layer, part.name, expert),
              ExpertShare(config, part, config.expert_width).shape(), layer + 1);
      }
    }
    WriteSafetensors(folder.path() / "model.safetensors", tensors, {});
    return std::make_shared<Checkpoint>(folder.path());
  }

  // The first `experts` of each layer.
  static Variant Keeping(int experts) {
    static const Scratch folder;
    static const std::shared_ptr<const Checkpoint> checkpoint = Write(folder);
    std::vector<PlannedExpert> copies;
    copies.reserve(experts);
    for (int expert = 0; expert < experts; ++expert) copies.emplace_back(Copy{expert});
    Plan plan;
    for (int layer = 0; layer < kLayers; ++layer)
      plan.layers[layer] = LayerPlan::FromExperts(copies);
    return Variant(checkpoint, plan);
  }

  // What a layer's kernel found when it ran.
  struct Seen {
    float weight = 0;
    int64_t uploaded = 0;  // bytes, since the pass began
  };

  // Takes the layers as a decoder does: it queues a kernel that reads one, and lets go of it.
  static std::vector<Seen> Pass(LayerLoader& loader) {
    std::vector<Seen> seen(kLayers);
    const int64_t start = mock::gpu.pinned_uploads;
    for (int layer = 0; layer < kLayers; ++layer) {
      loader.Get(layer)->experts.ForEach([&](const ExpertBank& bank) {
        mock::Enqueue(CurrentStream(), [&, layer, weights = bank.down.data_ptr<at::BFloat16>()] {
          seen[layer] = {weights[0], mock::gpu.pinned_uploads - start};
        });
      });
    }
    cudaDeviceSynchronize();
    return seen;
  }
};

TEST_F(Layers, APrefetchLeavesTheLayerThatComputesAlone) {
  LayerLoader loader(Keeping(kExperts), runtime_);
  loader.Follow(kStreaming);
  const std::vector<Seen> seen = Pass(loader);
  for (int layer = 0; layer < kLayers; ++layer) {
    EXPECT_EQ(seen[layer].weight, layer + 1);
    // Nothing made the next layer's upload wait for this one's kernel.
    EXPECT_GE(seen[layer].uploaded, std::min(layer + 2, kLayers) * kLayerBytes) << layer;
  }
}

TEST_F(Layers, StreamingTakesTheRoomOfTwoLayers) {
  LayerLoader loader(Keeping(kExperts), runtime_);
  loader.Follow(kStreaming);
  const int64_t others = BytesOfTensors();
  for (int pass = 0; pass < 2; ++pass) Pass(loader);
  EXPECT_LE(mock::gpu.most_used - before_, 2 * kLayerBytes + kSmallBytes);
  EXPECT_EQ(BytesOfTensors(), others);
}

TEST_F(Layers, ASwitchToFewerExpertsGivesTheirMemoryBack) {
  LayerLoader loader(Keeping(kExperts), runtime_);
  loader.Follow(kResident);
  Pass(loader);
  loader.Switch(Keeping(12));
  EXPECT_EQ(Pass(loader).back().weight, kLayers);
  EXPECT_LE(Used(), kLayers * 12 * kExpertBytes + kSmallBytes);
}

TEST_F(Layers, AnAttemptAfterRunningOutOfMemoryStartsWithNoneCached) {
  Decoder decoder(Keeping(kExperts), runtime_);
  std::vector<int64_t> used;
  ShrinkingOnFailure(decoder, [&] {
    decoder.Prepare({});
    used.push_back(Used());
    const Tensor batch = Bytes(decoder.Shrunk(64 * kMiB));
    TORCH_CHECK_WITH(OutOfMemoryError, used.size() > 1, "out of memory");
  });
  EXPECT_THAT(used, testing::ElementsAre(used[0], used[0]));
}

TEST_F(MockGpu, CachedMemoryCountsAsFree) {
  Bytes(64 * kMiB).reset();
  EXPECT_EQ(MakeRuntime({.device = "cuda:0"}).memory, runtime_.memory);
}

class Graphs : public MockGpu {
 protected:
  void SetUp() override {
    MockGpu::SetUp();
    ASSERT_TRUE(Graph::Records(runtime_));
    input_ = Bytes(1);
  }

  // Passes the input on through a temporary, and calls `when_captured` while it holds that.
  std::function<Tensor()> Work(
      int64_t temporary_bytes, const std::function<void()>& when_captured = [] {}) const {
    return [this, temporary_bytes, when_captured] {
      const Tensor temporary = Bytes(temporary_bytes).narrow(0, 0, 1).copy_(input_);
      if (Capturing()) when_captured();
      return temporary.clone();
    };
  }

  bool Passes(Graph& graph, int value) const {
    input_.copy_(at::empty({1}, at::kByte).fill_(value));
    return graph.Run().cpu().item<int>() == value;
  }

  // Fails as a capture does when its work waits for the device.
  static void Wait() { c10::cuda::getCurrentCUDAStream().synchronize(); }

  Tensor input_;
};

TEST_F(Graphs, ACaptureGetsTheMemoryThatWasCached) {
  mock::gpu.capacity = mock::gpu.used + 48 * kMiB;
  Bytes(32 * kMiB).reset();
  Graph graph(Work(32 * kMiB), runtime_);
  EXPECT_TRUE(graph.recorded());
  EXPECT_TRUE(Passes(graph, 7));
}

TEST_F(Graphs, ShareTheirTemporariesAndKeepTheirResults) {
  {
    Graph larger(Work(32 * kMiB), runtime_);
    const int64_t alone = Used();
    Graph smaller(Work(24 * kMiB), runtime_, &larger);
    EXPECT_EQ(Used(), alone);
    EXPECT_TRUE(Passes(smaller, 1));
    const Tensor result = smaller.Run();
    EXPECT_TRUE(Passes(larger, 2));
    EXPECT_EQ(result.cpu().item<int>(), 1);
  }
  ReturnCachedMemory(runtime_.device);
  EXPECT_LE(Used(), 2 * kMiB);
}

TEST_F(Graphs, AFailedCaptureLeavesLaterOnesAndTheAllocatorWorking) {
  const auto run_out = [] { TORCH_CHECK_WITH(OutOfMemoryError, false, "no room"); };
  const std::vector<std::function<void()>> failures = {run_out, run_out, run_out, Wait};
  for (const std::function<void()>& failure : failures) {
    Graph failed(Work(32 * kMiB, failure), runtime_);
    EXPECT_FALSE(failed.recorded());
    EXPECT_TRUE(Passes(failed, 3));
    ReturnCachedMemory(runtime_.device);
    EXPECT_LE(Used(), 2 * kMiB);
  }
  Graph later(Work(1), runtime_);
  EXPECT_TRUE(later.recorded());
  EXPECT_TRUE(Passes(later, 4));
}

// A failed check lasts for the process, so each of these two has a type of its own.
TEST_F(Graphs, AWrongReplayIsAFailedCheck) {
  runtime_.dtype = at::kHalf;
  const Tensor other = at::empty({1}, at::kByte).fill_(9).to(runtime_.device);
  Graph graph([&] { return (Capturing() ? other : input_).clone(); }, runtime_);
  EXPECT_TRUE(Passes(graph, 5));
  EXPECT_THAT(KernelFallbacks(), testing::Contains("graph on cuda:0 in float16"));
}

TEST_F(Graphs, CapturesThatKeepFailingAreAFailedCheck) {
  runtime_.dtype = at::kFloat;
  for (int attempt = 0; attempt < 3; ++attempt) {
    EXPECT_TRUE(Graph::Records(runtime_));
    EXPECT_FALSE(Graph(Work(1, Wait), runtime_).recorded());
  }
  EXPECT_THAT(KernelFallbacks(), testing::Contains("graph on cuda:0 in float32"));
}

TEST_F(Layers, AllSizesOfAStepShareTheRoomThatThePlanLeavesThem) {
  constexpr int64_t kRows = 256;
  Decoder decoder(Keeping(kExperts), runtime_);
  const Footprint footprint(decoder.config(), at::kBFloat16, ExpertCensus::Of(decoder.config()),
                            runtime_);
  const auto planned = [&](bool recording) {
    Runtime runtime = runtime_;
    runtime.tuned = recording;
    const Workload workload = GenerationWorkload(decoder.config(), runtime,
                                                 std::vector<Tokens>{{1}}, {.max_new_tokens = 1});
    return PlanMemory(footprint, workload, runtime).bytes + kRows * workload.row_bytes;
  };
  Stepper stepper(decoder, {kRows, 2});
  ASSERT_TRUE(stepper.records()) << absl::StrJoin(KernelFallbacks(), ", ");
  // A step that is recorded now is replayed twice, the first time to check it.
  const auto replays_of_step = [&](int64_t rows) {
    std::vector<Continuation> continuations;
    for (int64_t row = 0; row < rows; ++row) continuations.push_back({1, row, 0});
    const int64_t replays = mock::gpu.replays;
    stepper.Step(continuations, {}, {});
    ReturnCachedMemory(runtime_.device);
    return mock::gpu.replays - replays;
  };
  ReturnCachedMemory(runtime_.device);
  const int64_t unrecorded = Used();
  for (const int64_t rows : {64, 128, 256}) EXPECT_EQ(replays_of_step(rows), 2);
  const int64_t with_the_largest = Used();
  for (const int64_t rows : {224, 128, 64, 1}) EXPECT_EQ(replays_of_step(rows), 2);
  const int64_t counted = Graph::Replays();
  for (const int64_t rows : {250, 1, 128}) EXPECT_EQ(replays_of_step(rows), 1);
  EXPECT_EQ(Graph::Replays(), counted + 3);
  EXPECT_LE(Used(), with_the_largest + 4 * kMiB);
  EXPECT_LE(Used() - unrecorded, planned(true) - planned(false));
}

TEST_F(MockGpu, BackgroundWorkRunsOneAtATime) {
  std::atomic<bool> first_is_over = false;
  const std::future<void> first = InBackground(runtime_.device, [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    first_is_over = true;
  });
  InBackground(runtime_.device, [&] { EXPECT_TRUE(first_is_over); }).get();
}

TEST_F(MockGpu, QuantisedAndTransposedWeightsGoThroughPinnedBuffers) {
  const auto zeros = [](at::IntArrayRef shape, at::ScalarType type) {
    return at::zeros(shape, type);
  };
  const StoredWeight mxfp4 = {{"_blocks", zeros({8, 2, 16}, at::kByte)},
                              {"_scales", zeros({8, 2}, at::kByte)}};
  const StoredWeight fp8 = {{"", zeros({8, 64}, at::kFloat8_e4m3fn)},
                            {"_scale", zeros({}, at::kFloat)}};
  const MoeLayout transposed{.tensors = {{"down", {&Expert::down}, false, /*transposed=*/true}}};
  const Quantization both = ReadQuantization(
      {{"quantization_config", {{"quant_method", "fp8"}}}, {"expert_dtype", "fp4"}}, "config.json");
  DecodeWeight(mxfp4, both, runtime_.device);  // uploads its table
  cudaDeviceSynchronize();
  const int64_t pageable = mock::gpu.pageable_uploads;
  const int64_t pinned = mock::gpu.pinned_uploads;

  DecodeWeight(mxfp4, both, runtime_.device);
  DecodeWeight(fp8, both, runtime_.device);
  const Tensor down = at::arange(6, at::kFloat).view({2, 3});
  const Expert expert = DecodeExpert({{"down", down}}, transposed, {}, runtime_.device);
  cudaDeviceSynchronize();
  EXPECT_EQ(mock::gpu.pageable_uploads, pageable);
  EXPECT_EQ(mock::gpu.pinned_uploads - pinned, (256 + 16) + (512 + 4) + 24);
  EXPECT_TRUE(expert.down.cpu().equal(down.t()));
}

TEST_F(MockGpu, UploadsToABusyGpuPinLittleMemory) {
  const Tensor from = at::zeros({32 * kMiB}, at::kByte);
  const Tensor to = Bytes(from.numel());
  const int64_t pinned = mock::gpu.pinned;
  for (int i = 0; i < 8; ++i) Upload(from, to);
  EXPECT_LE(mock::gpu.pinned - pinned, 160 * kMiB);
}

// The second GPU, which no other test has had checked.
TEST_F(MockGpu, AGpuThatCannotBeUsedIsRefusedWithTheReason) {
  const auto refusal = [] { return ErrorOf([] { MakeRuntime({.device = "cuda:1"}); }); };
  mock::gpu.driver = 0;
  EXPECT_THAT(refusal(), HasSubstr("no NVIDIA driver"));
  mock::gpu.driver = 11'040;
  EXPECT_THAT(refusal(), HasSubstr("supports CUDA up to 11.4"));
  mock::gpu.driver = CUDART_VERSION;

  mock::gpu.capability = 75;
  EXPECT_THAT(refusal(), HasSubstr("(Mock, compute capability 7.5): winnow's kernels need"));
  EXPECT_TRUE(MakeRuntime({.device = "cuda:1", .kernels = "plain"}).device.is_cuda());

  mock::gpu.capability = 120;
  mock::gpu.loading_a_kernel = cudaErrorNoKernelImageForDevice;
  EXPECT_THAT(refusal(), HasSubstr("CMAKE_CUDA_ARCHITECTURES=120"));
  EXPECT_FALSE(gpu::HasFusedScore({.device = {at::kCUDA, 1}, .dtype = at::kBFloat16}));

  mock::gpu.loading_a_kernel = cudaSuccess;
  EXPECT_TRUE(MakeRuntime({.device = "cuda:1"}).device.is_cuda());
}

}  // namespace
}  // namespace winnow
