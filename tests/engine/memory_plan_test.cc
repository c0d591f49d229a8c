#include "engine/memory_plan.h"

#include <random>

#include <gtest/gtest.h>

#include "engine/generate.h"
#include "model/kv_cache.h"
#include "tests/support/errors.h"
#include "tests/support/scratch.h"

namespace winnow {
namespace {

ModelConfig Pocket() { return ReadModelConfig(WINNOW_SOURCE_DIR "/models/pocket-moe"); }

TEST(MemoryPlan, StaysWithinAnyMemoryThatItAccepts) {
  std::mt19937 random(0);
  const auto up_to = [&](int bits) {
    return 1 + static_cast<int>(random() % (1U << (random() % bits + 1)));
  };
  for (int trial = 0; trial < 2'000; ++trial) {
    ModelConfig config = Pocket();
    config.hidden = up_to(13);
    config.expert_width = up_to(13);
    config.experts = 3 + up_to(9);
    config.vocabulary = up_to(18);
    config.blocks = ReadBlocks(config.json, config);
    Runtime runtime{.tuned = false, .reserved = trial % 2};
    const Footprint footprint(config, trial % 3 == 0 ? at::kFloat : at::kHalf,
                              ExpertCensus::Of(config), runtime);
    const Workload workload{up_to(15), up_to(28), trial % 4 < 2 ? 0 : up_to(28)};
    const int64_t least = LeastMemory(footprint, workload);
    runtime.memory = least - 1;
    EXPECT_THROW(PlanMemory(footprint, workload, runtime), InputError);

    runtime.memory = least - 1 + int64_t{up_to(18)} * up_to(18);
    const MemoryPlan plan = PlanMemory(footprint, workload, runtime);
    ASSERT_LE(plan.bytes + plan.rows * workload.row_bytes, runtime.memory) << "trial " << trial;
    EXPECT_EQ(plan.rows > 0, workload.row_bytes > 0);
    EXPECT_GE(std::min(plan.slice_tokens, plan.wave_tokens), plan.batch_tokens);

    runtime = {.tuned = false, .memory = MemoryToStayResident(footprint, workload)};
    EXPECT_TRUE(PlanMemory(footprint, workload, runtime).resident);
  }
}

// On a device the workspace grows with the memory, so the least that was reported would not do.
TEST(MemoryPlan, TheAmountThatARefusalAdvisesDoes) {
  for (const Runtime& given :
       {Runtime{.memory = 1, .reserved = 300 << 20}, Runtime{.device = at::kMeta, .memory = 1}}) {
    for (const int64_t kept_bytes : {int64_t{0}, int64_t{1} << 30, int64_t{1} << 36}) {
      const auto refusal = [&](const Runtime& runtime) {
        const Footprint footprint(Pocket(), at::kHalf, ExpertCensus::Of(Pocket()), runtime);
        return ErrorOf([&] { PlanMemory(footprint, {512, kept_bytes}, runtime); });
      };
      const std::string message = refusal(given);
      Runtime advised = given;
      advised.memory =
          (std::stoll(message.substr(message.find("--memory ") + 9)) << 20) - given.reserved;
      EXPECT_EQ(refusal(advised), "no error");
      advised.memory = advised.memory / 10 * 9 - (34 << 20);
      EXPECT_NE(refusal(advised), "no error");
    }
  }
}

TEST(MemoryPlan, AnH100GeneratesFromQwen30BFor256RowsOf512Tokens) {
  const Scratch scratch;
  scratch.Write("config.json", R"({
    "model_type": "qwen3_moe", "vocab_size": 151936, "hidden_size": 2048, "num_hidden_layers": 48,
    "num_attention_heads": 32, "num_key_value_heads": 4, "head_dim": 128, "num_experts": 128,
    "moe_intermediate_size": 768, "num_experts_per_tok": 8, "tie_word_embeddings": false})");
  const ModelConfig config = ReadModelConfig(scratch.path());
  constexpr int64_t kFree = int64_t{80'400} << 20;  // of its 81,559 MiB, allowing for CUDA itself
  const Runtime runtime{.device = at::kCUDA, .dtype = at::kBFloat16, .memory = kFree / 20 * 19};
  const Footprint footprint(config, at::kBFloat16, ExpertCensus::Of(config), runtime);
  for (const int prompt : {32, 504}) {
    const std::vector<Tokens> prompts = {Tokens(prompt)};
    const Workload workload =
        GenerationWorkload(config, runtime, prompts, {.max_new_tokens = 512 - prompt});
    const MemoryPlan plan = PlanMemory(footprint, workload, runtime);
    EXPECT_TRUE(plan.resident);
    EXPECT_GE(plan.rows, 256);
    EXPECT_GE(plan.batch_tokens, 8192);
    EXPECT_LE(plan.bytes + plan.rows * workload.row_bytes, runtime.memory);
  }
}

// DeepSeek-V3's report gives (512 + 64) numbers for each token and layer.
TEST(KvCache, HoldsOnlyTheLatentsOfLatentAttention) {
  const Scratch scratch;
  scratch.Write("config.json", R"({
    "model_type": "deepseek_v3", "vocab_size": 129280, "hidden_size": 7168, "num_hidden_layers": 61,
    "num_attention_heads": 128, "kv_lora_rank": 512, "qk_rope_head_dim": 64, "v_head_dim": 128,
    "qk_nope_head_dim": 128, "intermediate_size": 18432, "moe_intermediate_size": 2048,
    "n_routed_experts": 256, "num_experts_per_tok": 8})");
  const ModelConfig config = ReadModelConfig(scratch.path());
  EXPECT_EQ(KvCache::BytesPerRow(config, at::kBFloat16, 10), 10 * 61 * 576 * 2);
  const std::map<std::string, Tensor> tensors = KvCache(config, {}, {1, 10}).Tensors();
  EXPECT_EQ(tensors.size(), 61);
  EXPECT_EQ(tensors.at("0").numel(), 10 * 576);
}

}  // namespace
}  // namespace winnow
