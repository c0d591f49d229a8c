#include "strategy/repairing/repair_walk.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "calibration/plugins.h"
#include "checkpoint/plan/plan_file.h"
#include "distributed/collectives.h"
#include "io/hash.h"
#include "io/random.h"
#include "io/units.h"
#include "model/layer.h"
#include "strategy/narrowing/narrow_layer.h"
#include "strategy/repairing/block_streams.h"
#include "strategy/repairing/layer_in_repair.h"
#include "strategy/repairing/walk_sample.h"
#include "strategy/sampled_data.h"

namespace winnow {
namespace {

class RepairWalk {
 public:
  RepairWalk(const Plan& plan, const Treatment& treatment, uint64_t seed, const Sample& sample,
             int64_t trained, int64_t wanted, const PlanInputs& inputs)
      : planned_(inputs.checkpoint, plan),
        treatment_(treatment),
        seed_(seed),
        inputs_(inputs),
        config_(inputs.checkpoint->config()),
        at_width_(config_.WithWidth(planned_.width())),
        original_(inputs.checkpoint),
        kept_bytes_(RepairBytesPerToken(config_) * sample.tokens()),
        trained_(trained),
        held_out_(sample.tokens() - trained),
        wanted_(wanted),
        share_(ShareOf(sample)),
        own_trained_(std::max<int64_t>(0, trained - share_.first_token)),
        walk_(original_, share_.sequences, kept_bytes_, inputs.runtime),
        token_weights_(TokenWeights(sample, inputs.data)
                           .narrow(0, share_.first_token, share_.tokens)
                           .to(inputs.runtime.device)),
        state_(planned_, walk_.Embed(),
               {Sha256(DumpLine(sample.sequences)), sample.tokens(), share_.first_token}, inputs,
               inputs.savepoint.Part(absl::StrCat(treatment.name(), "-", wanted)), treatment),
        progress_(absl::StrCat(treatment.activity(), " on ", trained_, " tokens"),
                  std::ssize(config_.moe_layers) * LayerInRepair::kProgressUnits,
                  std::ssize(state_.record.errors) * LayerInRepair::kProgressUnits),
        shared_{state_,
                {at_width_, inputs.runtime, treatment.narrowing.has_value()},
                walk_,
                inputs.runtime,
                progress_,
                treatment.name(),
                seed,
                trained,
                inputs.runtime.memory - kept_bytes_} {}

  Plan Run() {
    const RepairRecord& record = state_.record;
    if (record.short_of_memory) {
      Warn(absl::StrCat(
          "the saved layers stay as they are, though for lack of memory some had only ",
          record.tokens, " tokens, and ", record.experts_at_once, " experts at a time"));
    }
    const Tensor aim_choices = RoomForChoices(state_.aim, config_);
    for (; state_.layer <= config_.moe_layers.back(); state_.Advance()) {
      const int layer = state_.layer;
      {
        const LayerWeights weights = walk_.Load(original_, layer);
        walk_.FeedForward(state_.aim, walk_.Mix(state_.aim, weights, layer, aim_choices), weights);
      }
      const Tensor x = walk_.Mix(state_.stream, walk_.LoadTrunk(state_.variant, layer), layer);
      if (config_.IsMoe(layer)) {
        if (layer < record.layers) {
          state_.ShareSavedLayer();
        } else {
          Treat(layer, x);
        }
      }
      walk_.FeedForward(state_.stream, x, walk_.Load(state_.variant, layer));
      // Rank 0 has the result, so the others need not hold it.
      if (config_.IsMoe(layer) && !IsLead()) Revert(layer);
    }
    Plan plan = state_.Result();
    if (treatment_.narrowing) RecordNarrowing(plan.provenance);
    if (treatment_.repair) RecordRepair(*treatment_.repair, plan.provenance);
    return plan;
  }

 private:
  void RecordNarrowing(Json& provenance) const {
    Json& done = provenance["narrowing"] = {{"seed", seed_}, {"tokens", state_.record.tokens}};
    if (state_.record.short_of_memory) done["short_of_memory"] = true;
  }

  void RecordRepair(const ChosenRepair& repair, Json& provenance) const {
    const RepairRecord& record = state_.record;
    if (!record.unchanged.empty()) {
      Note(absl::StrCat(repair.name, " leaves as they were the layers that it did not improve: ",
                        absl::StrJoin(record.unchanged, ", ")));
    }
    Json done = Json::object();
    for (const auto& [key, value] : repair.object->SettingsFor(shared_.site))
      done[key] = std::visit([](auto number) { return Json(number); }, value);
    done.update({{"seed", seed_},
                 {"tokens", record.tokens},
                 {"held_out_tokens", record.held_out_tokens},
                 {"experts_at_once", record.experts_at_once},
                 {"held_out_errors", record.errors},
                 {"unchanged_layers", record.unchanged},
                 {"data", DescribeSources(inputs_.data)}});
    if (record.short_of_memory) done["short_of_memory"] = true;
    if (provenance.contains(repair.name)) done["after"] = provenance[repair.name];
    provenance[repair.name] = std::move(done);
  }

  void Revert(int layer) {
    state_.variant.Revise(layer, planned_.plan().layers.at(layer), planned_.plan().StoredIn(layer));
  }

  // A token's error counts against the size of its stream, as the next norm will take it.
  Tensor ErrorWeights() const {
    const Tensor after = MeanSquares(state_.aim, *inputs_.checkpoint);
    if (!treatment_.narrowing) return token_weights_ / after;
    return NarrowingWeights(token_weights_, MeanSquares(state_.stream, *inputs_.checkpoint), after);
  }

  void Treat(int layer, const Tensor& x) {
    RepairRecord& record = state_.record;
    record.tokens = std::min(record.tokens, trained_);
    record.held_out_tokens = std::min(record.held_out_tokens, held_out_);
    if (trained_ + held_out_ < wanted_) record.short_of_memory = true;
    const BlockStreams streams{layer, state_.stream, x, state_.aim, ErrorWeights()};
    Examples examples = streams.Slice(0, own_trained_).ExamplesFor(state_.variant, walk_);
    examples.first = share_.first_token;
    if (treatment_.narrowing) Narrow(*treatment_.narrowing, layer, examples);
    if (treatment_.repair)
      return Improve(*treatment_.repair, examples, streams.Slice(own_trained_));
    record.errors.push_back(nullptr);
    progress_.Advance(LayerInRepair::kProgressUnits);
  }

  // A repair overwrites the draft, and may be undone. So before one, the experts wait elsewhere.
  void Narrow(const Narrowing& narrowing, int layer, const Examples& examples) {
    KeepExpert keep;
    if (!treatment_.repair) keep = std::bind_front(&RepairState::Keep, &state_);
    walk_.Release();
    NarrowLayer({state_.variant, layer, inputs_.runtime, shared_.room, inputs_.scratch}, narrowing,
                examples, keep);
  }

  void Improve(const ChosenRepair& repair, const Examples& examples, const BlockStreams& held_out) {
    const int layer = held_out.layer;
    const auto held_out_error = [&] {
      const Tensor sum = held_out.ErrorOf(state_.variant, walk_);
      SumOverRanks({sum});
      return sum.item<double>() / static_cast<double>(held_out_);
    };
    const LayerPlan plan_before = state_.variant.plan().layers.at(layer);
    StoredBySource stored_before = state_.variant.plan().StoredIn(layer);
    const double error_before = held_out_error();
    const double error_after = Fit(repair, examples) ? held_out_error() : INFINITY;
    state_.record.errors.push_back({error_before, error_after});
    if (error_after < error_before) return;
    for (int index = 0; treatment_.narrowing && index < std::ssize(plan_before.experts); ++index) {
      StoredExpert& narrowed = stored_before.at(SourcesOf(plan_before.experts[index])[0]);
      narrowed = state_.Keep(index, narrowed);
    }
    state_.variant.Revise(layer, plan_before, std::move(stored_before));
    state_.record.unchanged.push_back(layer);
  }

  // Revises the variant, unless the repair gives up.
  bool Fit(const ChosenRepair& repair, const Examples& examples) {
    LayerInRepair layer(shared_, examples);
    bool fitted = false;
    RunRegistered("repair", repair.name, absl::StrCat(", at layer ", state_.layer), [&] {
      fitted = repair.object->Fit(layer);
      if (fitted) layer.Commit();
    });
    layer.ShowProgress(1);
    return fitted;
  }

  const Variant planned_;
  const Treatment& treatment_;
  const uint64_t seed_;
  const PlanInputs& inputs_;
  const ModelConfig& config_;
  const ModelConfig at_width_;
  const Variant original_;
  const int64_t kept_bytes_;
  const int64_t trained_;  // the first tokens; the others are held out
  const int64_t held_out_;
  const int64_t wanted_;  // the tokens that it would use with enough memory
  const Wave share_;      // this rank's
  const int64_t own_trained_;
  LayerWalk walk_;
  const Tensor token_weights_;
  RepairState state_;
  Progress progress_;
  LayerInRepair::Shared shared_;
};

Plan RepairWithin(const Plan& plan, const Treatment& treatment, uint64_t seed,
                  const PlanInputs& inputs) {
  const ModelConfig& config = inputs.checkpoint->config();
  const int width = Variant(inputs.checkpoint, plan).width();
  Sample all = WholeSample(inputs.data).Shuffled(SeedFor(seed, treatment.name()));
  const WalkTokens wanted =
      WalkTokens::Wanted(treatment, config, width, all.tokens(), inputs.runtime);
  const int64_t token_bytes = RepairBytesPerToken(config) +
                              (treatment.narrowing ? NarrowingBytesPerToken(config, width) : 0);
  const int64_t room = TokensThatFit(Variant(inputs.checkpoint), all.sequences, wanted.total(),
                                     token_bytes, treatment.name() + " use", inputs.runtime);
  const WalkTokens counts = wanted.Within(room);
  const auto [sample, trained] = DrawWalkSample(std::move(all), counts, treatment, seed, inputs);
  Plan treated = RepairWalk(plan, treatment, seed, sample, trained, wanted.total(), inputs).Run();
  if (counts.sampled > 0) treated.provenance[treatment.name()]["sampled_tokens"] = counts.sampled;
  return treated;
}

// The others read rank 0's plan from the disk. All must size their work alike, so none can shrink
// its own when it runs out of memory.
Plan RepairTogether(const Plan& plan, const Treatment& treatment, uint64_t seed,
                    PlanInputs inputs) {
  const ModelConfig& config = inputs.checkpoint->config();
  std::optional<Staging> folder;
  const Json name = FromLead([&] {
    WritePlan(plan, config, folder.emplace(inputs.scratch).path());
    return folder->path().filename();
  });
  const Path path = HiddenPath(inputs.scratch, "").parent_path() / name.get<Path>() / kPlanFile;
  AwaitFile(path);
  if (!IsLead()) inputs.scratch.clear();  // a layer at a time stays in memory
  inputs.runtime.memory = LeastOverRanks(inputs.runtime.memory);
  try {
    return RepairWithin(IsLead() ? plan : ReadPlan(path, config), treatment, seed, inputs);
  } catch (const c10::OutOfMemoryError&) {
    throw InputError("a ", treatment.name(), " ran out of device memory, having planned with ",
                     FormatBytes(inputs.runtime.memory), "; give a lower limit, such as --memory ",
                     inputs.runtime.memory / 2 >> 20, "MiB. The fitted layers are kept");
  }
}

}  // namespace

// The two streams and a temporary, and a block's input and its target.
int64_t RepairBytesPerToken(const ModelConfig& config) {
  const int64_t input = config.hidden + (config.ExpertsAreDirect() ? 0 : config.expert_size());
  return 3 * StreamBytesPerToken(config) + 4 * (input + config.hidden);
}

// The least is doubled because the tokens' streams may take half of the memory.
RepairCost::RepairCost(const Treatment& treatment, const ModelConfig& config, int64_t experts,
                       int64_t tokens, const Runtime& runtime) {
  const Repair& repair = *treatment.repair.value().object;
  const int64_t token_bytes = RepairBytesPerToken(config);
  tokens_that_fit = std::min(tokens, std::max(kLeastSample, runtime.memory / 2 / token_bytes));
  layer = repair.Work({config, runtime, treatment.narrowing.has_value()},
                      {experts, tokens_that_fit - tokens_that_fit / kHeldOutOneIn,
                       runtime.memory - tokens_that_fit * token_bytes});
  least_streams = kLeastSample * token_bytes;
  least = 2 * std::max(layer.least_held_bytes, least_streams);
  full = tokens * token_bytes + layer.held_bytes;
}

Plan Repaired(const Plan& plan, const Treatment& treatment, uint64_t seed,
              const PlanInputs& inputs) {
  if (RankCount() > 1) return RepairTogether(plan, treatment, seed, inputs);
  Plan repaired;
  PlanInputs own = inputs;
  HalvingMemory memory(own.runtime);
  ShrinkingOnFailure(memory, [&] { repaired = RepairWithin(plan, treatment, seed, own); });
  return repaired;
}

}  // namespace winnow
