#include "experiments/model_cost.h"

#include <cmath>

#include "engine/backward_walk.h"
#include "engine/generate.h"
#include "experiments/stored_size.h"
#include "io/host_memory.h"
#include "io/units.h"
#include "ops/memory_advice.h"
#include "strategy/budget.h"
#include "strategy/data_strategy.h"
#include "strategy/narrowing/narrow_layer.h"
#include "strategy/narrowing/shape_trial.h"
#include "strategy/narrowing/wide_expert.h"
#include "strategy/repairing/walk_sample.h"
#include "strategy/sampled_data.h"

namespace winnow {
namespace {

// What is not measured, in bytes per second.
constexpr double kDiskRate = 1e9;
constexpr double kUploadRate = 1e10;
constexpr double kConversionRate = 2e9;
// The time that LibTorch takes to issue the operations of one backward() and its forward pass.
constexpr double kBackwardSeconds = 2e-4;
constexpr double kDeviceBackwardSeconds = 1e-3;
// Of a large product's speed, what a whole model reaches.
constexpr double kEfficiency = 0.7;

double Real(int64_t value) { return static_cast<double>(value); }

// Of one source's statistics. For a moment the new state stands beside the old.
int64_t SavedBytes(const std::set<std::string>& statistics, const ModelConfig& config) {
  constexpr int64_t kHeaderBytes = 256;  // for each statistic and layer
  return 2 * (StatisticsBytes(statistics, config) +
              (std::ssize(statistics) + 1) * std::ssize(config.moe_layers) * kHeaderBytes + 8'192);
}

// The refusal's two amounts include the `program` bytes of the process itself.
void RequireBytes(const std::string& what, int64_t bytes, int64_t program, const Runtime& runtime) {
  if (bytes <= runtime.memory) return;
  throw InputError(what, " needs ", FormatBytes(program + bytes), " of memory, and has ",
                   FormatBytes(program + runtime.memory), MemoryAdvice(bytes, runtime));
}

// All their tokens, which must be enough to hold some out, and their longest sequence.
std::pair<int64_t, int64_t> SampleOf(const std::vector<DataSource>& sources) {
  int64_t tokens = 0;
  int64_t longest = 1;
  for (const DataSource& source : sources) {
    tokens += source.tokens();
    longest = std::max(longest, source.longest());
  }
  RequireSample(tokens);
  return {tokens, longest};
}

}  // namespace

std::string Cost::Placement() const {
  return in_blocks ? "a block of experts at a time"
         : streams ? "a layer at a time"
                   : "all layers at once";
}

void Cost::RequireMemory() const {
  if (!refusal.empty()) throw InputError(refusal);
}

ModelCost::ModelCost(NamedModel& model, const Runtime& runtime, const Speeds& speeds, Cost& cost)
    : model_(model),
      config_(model.config()),
      runtime_(runtime),
      program_(runtime.limited() || runtime.on_device() ? runtime.reserved : ProgramMemory()),
      speeds_(speeds),
      counts_(CountWeights(config_)),
      stored_bytes_(StoredSize(model).whole().bytes),
      footprint_(config_, model.stored_type(), ExpertCensus::Of(config_), runtime),
      cost_(cost) {
  config_.RequireDecodable("run the model");
}

Json ModelCost::DescribeMemory(int64_t longest) const {
  return {{"least_memory_bytes", program_ + LeastMemory(footprint_, {longest})},
          {"resident_memory_bytes", program_ + MemoryToStayResident(footprint_, {longest})},
          {"available_memory_bytes", program_ + runtime_.memory}};
}

// A merge may leave a layer all its experts.
ModelCost ModelCost::Keeping(LayerShape shape, bool merged) const {
  ModelCost variant = *this;
  const ExpertCensus census{merged ? config_.experts : shape.experts,
                            shape.experts * std::ssize(config_.moe_layers), merged, shape.width};
  variant.footprint_ = Footprint(config_, model_.stored_type(), census, runtime_);
  return variant;
}

void ModelCost::Need(int64_t bytes, const std::function<void()>& check) const {
  if (bytes <= cost_.least_memory) return;
  try {
    AtPlace(model_.name(), check);
  } catch (const InputError& error) {
    cost_.refusal = error.what();
  }
  cost_.least_memory = bytes;
}

// On a GPU the limit is on the device's memory, and work on the host is free of it.
void ModelCost::Hold(int64_t bytes, const std::string& what) const {
  if (runtime_.on_device() || bytes == 0) return;
  Need(bytes, [&] { RequireBytes(what, bytes, program_, runtime_); });
}

void ModelCost::ReserveWalk(int64_t longest, int64_t kept_bytes) const {
  const Footprint footprint =
      Keeping({config_.experts, config_.expert_width}, /*merged=*/true).footprint_;
  const Workload workload{longest, kept_bytes};
  Need(LeastMemory(footprint, workload), [&] { PlanMemory(footprint, workload, runtime_); });
}

MemoryPlan ModelCost::Reserve(const Workload& workload) const {
  const int64_t least = LeastMemory(footprint_, workload);
  Need(least, [&] { PlanMemory(footprint_, workload, runtime_); });
  Runtime enough = runtime_;
  enough.memory = std::max(enough.memory, least);
  const MemoryPlan memory_plan = PlanMemory(footprint_, workload, enough);
  cost_.memory = std::max(cost_.memory, program_ + memory_plan.bytes);
  cost_.streams = cost_.streams || !memory_plan.resident;
  cost_.in_blocks = cost_.in_blocks || memory_plan.expert_block > 0;
  return memory_plan;
}

double ModelCost::Flops(int64_t tokens, int64_t attended, int heads) const {
  int64_t products = counts_.trunks + heads * counts_.embedding +
                     std::ssize(config_.moe_layers) * config_.top_k * counts_.expert;
  for (const std::vector<NormedBlock>& layer : config_.blocks) {
    for (const NormedBlock& normed : layer) products += normed.block->MixingProducts(attended);
  }
  return 2 * Real(tokens) * Real(products);
}

double ModelCost::LoadSeconds(double share) const {
  const double reading = stored_bytes_ > FreeHostMemory() ? Real(stored_bytes_) / kDiskRate : 0;
  const double loading = runtime_.on_device()      ? Real(stored_bytes_) / kUploadRate
                         : footprint_.free_to_load ? 0
                                                   : Real(footprint_.all) / kConversionRate;
  return share * (reading + loading);
}

void ModelCost::Pass(int64_t tokens, int64_t longest, int heads, int64_t kept_bytes) const {
  const MemoryPlan memory_plan = Reserve({longest, kept_bytes});
  cost_.seconds += Flops(tokens, longest / 2, heads) / (kEfficiency * speeds_.flops);
  if (!memory_plan.resident)
    cost_.seconds += LoadSeconds(std::ceil(Real(tokens) / Real(memory_plan.wave_tokens)));
}

// As if no sequence stopped early.
void ModelCost::Generate(std::span<const Tokens> prompts, const GenerationOptions& options) const {
  if (prompts.empty()) return;
  const Workload workload = GenerationWorkload(config_, runtime_, prompts, options);
  const MemoryPlan memory_plan = Reserve(workload);
  const int64_t rows =
      std::min(GenerationRows(memory_plan, runtime_, options), std::ssize(prompts));
  cost_.memory = std::max(cost_.memory, program_ + memory_plan.bytes + rows * workload.row_bytes);
  cost_.slow_generation = cost_.slow_generation || !memory_plan.resident;

  int64_t read = 0;
  for (const Tokens& prompt : prompts) read += std::ssize(prompt);
  const double reached = config_.experts == 0
                             ? 1
                             : 1 - std::pow(1 - Real(config_.top_k) / config_.experts, Real(rows));
  const double step =
      std::max(Flops(rows, workload.longest + options.max_new_tokens / 2, 1) / speeds_.flops,
               reached * Real(footprint_.all) / speeds_.bytes) /
          kEfficiency +
      (memory_plan.resident ? 0 : LoadSeconds(memory_plan.expert_block > 0 ? reached : 1));
  cost_.seconds +=
      Flops(read, workload.longest / 2, 0) / (kEfficiency * speeds_.flops) +
      step * options.max_new_tokens * std::ceil(Real(std::ssize(prompts)) / Real(rows));
}

void ModelCost::Sample(const DataSource& source) const {
  if (!source.sampled()) return;
  Generate(source.prompts(), source.sampling());
  cost_.saved_bytes += 16 * source.tokens();
}

double ModelCost::ExpertSeconds(double runs) const {
  return 2 * runs * Real(counts_.expert * std::ssize(config_.moe_layers)) /
         (kEfficiency * speeds_.flops);
}

void ModelCost::Calibrate(const std::vector<DataSource>& sources,
                          const std::set<std::string>& statistics) const {
  for (const DataSource& source : sources) {
    Sample(source);
    if (statistics.empty()) continue;
    Pass(source.tokens(), source.longest(), 0,
         CalibrationBytes(statistics, config_, std::ssize(sources)));
    cost_.saved_bytes += SavedBytes(statistics, config_);
    for (const std::string& spec : statistics) {
      cost_.seconds += ExpertSeconds(
          StatisticRegistry().Make(spec).object->ExpertRuns(ShapeOf(config_), source.tokens()));
    }
  }
}

void ModelCost::Plan(const Method& method, const Budget& budget,
                     const std::vector<DataSource>& sources) const {
  const int64_t bytes = method.object->WorkingBytes(ShapeOf(config_));
  Hold(bytes, method.spec);
  if (method.object->merges()) Hold(MergeBytes(config_), "computing a merged expert");
  if (bytes > 0) cost_.seconds += Real(footprint_.all) / kConversionRate;
  if (const auto* strategy = dynamic_cast<const DataStrategy*>(&*method.object)) {
    const auto [tokens, longest] = SampleOf(sources);
    const MoeShape shape = ShapeOf(config_);
    const DataWork work = strategy->Work(shape, budget.keep, tokens);
    double expert_runs = work.expert_runs;
    for (const DataWork::Pass& pass : work.passes) {
      Pass(pass.tokens, longest, pass.heads,
           pass.statistics.empty()
               ? 0
               : CalibrationBytes(pass.statistics, config_, std::ssize(sources)));
      cost_.saved_bytes += std::ssize(sources) * SavedBytes(pass.statistics, config_);
      for (const std::string& spec : pass.statistics)
        expert_runs += StatisticRegistry().Make(spec).object->ExpertRuns(shape, pass.tokens);
    }
    const double in_a_layer =
        (work.flops / speeds_.flops + work.moved_bytes / speeds_.bytes) / kEfficiency;
    cost_.seconds += ExpertSeconds(expert_runs) + Real(std::ssize(config_.moe_layers)) * in_a_layer;
    ReserveWalk(longest, work.least_held_bytes);
    const int64_t held = Reserve({longest}).bytes + work.held_bytes;
    cost_.memory = std::max(cost_.memory, program_ + std::min(held, runtime_.memory));
  } else if (method.object->reads_data() && !method.object->narrowing()) {
    // A plugin, which does not say what it does with the data.
    const auto [tokens, longest] = SampleOf(sources);
    Pass(tokens, longest, 0);
  }
  if (const auto kept = method.object->KeptBesideGradients(ShapeOf(config_)))
    Gradients(*kept, sources);
  const Treatment treatment{method.object->narrowing(), RepairOf(method.options)};
  if (treatment.narrowing) Narrow(treatment, budget, sources);
  if (treatment.repair) Repair(treatment, ShapesOf(budget, config_)[0], sources);
}

void ModelCost::HoldInWalk(const std::string& what, int64_t least, int64_t full) const {
  Need(least, [&] { RequireBytes(what, least, program_, runtime_); });
  cost_.memory = std::max(cost_.memory, program_ + std::min(full, runtime_.memory));
}

void ModelCost::Narrow(const Treatment& treatment, const Budget& budget,
                       const std::vector<DataSource>& sources) const {
  const auto [all, longest] = SampleOf(sources);
  const auto add_flops = [&](LayerShape shape, int64_t tokens, int64_t layers) {
    cost_.seconds +=
        Real(layers) * NarrowingFlops(config_, shape, tokens) / (kEfficiency * speeds_.flops);
  };
  if (budget.shapes.size() > 1) {
    const TrialSize trial(config_, all);
    Pass(trial.fitted + trial.held_out, longest, 0);
    for (const LayerShape shape : budget.shapes)
      add_flops(shape, trial.fitted + trial.held_out, std::ssize(trial.layers));
  }
  const int64_t wanted =
      WalkTokens::Wanted(treatment, config_, budget.shapes[0].width, all, runtime_).total();
  const int64_t token_bytes =
      RepairBytesPerToken(config_) + NarrowingBytesPerToken(config_, budget.shapes.back().width);
  const int64_t tokens =
      std::min(wanted, std::max(kLeastSample, runtime_.memory / 2 / token_bytes));
  const int64_t working = WideExpert::WorkingBytes(config_);
  HoldInWalk("narrowing", 2 * std::max(working, kLeastSample * token_bytes),
             wanted * token_bytes + working + footprint_.layer());
  ReserveWalk(longest, kLeastSample * token_bytes);
  Hold(MergeBytes(config_), "rounding a narrowed expert");
  add_flops(budget.shapes[0], tokens, std::ssize(config_.moe_layers));
  if (config_.FateOfShared() == SharedFate::kNarrowed) Pass(tokens, longest, 0);
  if (treatment.repair) return;  // which counts the two streams' passes
  Pass(2 * tokens, longest, 0);
  cost_.seconds += LoadSeconds(3);
}

void ModelCost::Gradients(int64_t kept_bytes, const std::vector<DataSource>& sources) const {
  const auto [all, longest] = SampleOf(sources);
  const int64_t token_bytes = BackwardBytesPerToken(config_);
  const int64_t tokens = std::min(all, std::max(kLeastSample, runtime_.memory / 2 / token_bytes));
  kept_bytes += tokens * token_bytes + BackwardGraphBytes(config_, footprint_, longest);
  ReserveWalk(longest, kept_bytes);
  // Each layer runs again, and going backward takes twice the work of going forward.
  Pass(3 * tokens, longest, 1, kept_bytes);
}

void ModelCost::Repair(const Treatment& treatment, LayerShape shape,
                       const std::vector<DataSource>& sources) const {
  const auto [all, longest] = SampleOf(sources);
  const ChosenRepair& repair = treatment.repair.value();
  const WalkTokens wanted = WalkTokens::Wanted(treatment, config_, shape.width, all, runtime_);
  const RepairCost memory(treatment, config_.WithWidth(shape.width), shape.experts, wanted.total(),
                          runtime_);
  const int64_t tokens = memory.tokens_that_fit;
  const int64_t sampled = wanted.Within(tokens).sampled;
  const SamplingSize sampling(sampled, longest, config_);
  Generate(std::vector(sampling.count, Tokens(sampling.prompt_tokens)), sampling.options);
  cost_.saved_bytes += 16 * sampled;
  HoldInWalk("a " + repair.name, memory.least, memory.full);
  ReserveWalk(longest, memory.least_streams);
  Hold(MergeBytes(config_), "rounding a fitted expert");
  Pass(2 * tokens, longest, 0);

  const RepairWork& work = memory.layer;
  const double narrowed = Real(shape.width) / config_.expert_width;
  const double layers = Real(std::ssize(config_.moe_layers));
  const double per_call = runtime_.on_device() ? kDeviceBackwardSeconds : kBackwardSeconds;
  cost_.seconds +=
      ExpertSeconds(Real(work.expert_runs) * narrowed) +
      layers * (Real(work.moved_bytes) / speeds_.bytes + Real(work.backward_calls) * per_call);
  // Each layer is loaded once as the original has it, and three times as the variant has it: for
  // its error before and after, and its output. A fourth copy is trained. The fitted experts are
  // rounded on the host, and wait on the disk.
  const double share = Real(shape.experts) / config_.experts * narrowed;
  const int64_t fitted =
      shape.experts * ExpertParameters(config_, shape.width) * std::ssize(config_.moe_layers);
  cost_.seconds += LoadSeconds(1 + 4 * share) + Real(4 * fitted) / kConversionRate;
  Transfer(2 * fitted);
}

void ModelCost::Transfer(int64_t bytes) const { cost_.seconds += TransferSeconds(bytes); }

double TransferSeconds(int64_t bytes) { return Real(bytes) / kDiskRate; }

Cost RequireFit(NamedModel& model, const std::function<void(const ModelCost&)>& work,
                const Speeds& speeds) {
  Cost cost;
  work(ModelCost(model, model.ExpectedRuntime(), speeds, cost));
  cost.RequireMemory();
  return cost;
}

void RequireFitSideBySide(NamedModel& first, NamedModel& second,
                          const std::function<void(const ModelCost&)>& work) {
  const Runtime whole = first.ExpectedRuntime();
  Runtime half = whole;
  half.memory /= 2;
  Cost cost;
  for (NamedModel* model : {&first, &second}) work(ModelCost(*model, half, {}, cost));
  if (cost.least_memory <= half.memory) return;
  throw InputError(first.name(), " beside ", second.name(), ": needs ",
                   FormatBytes(whole.reserved + 2 * cost.least_memory), " of memory, and has ",
                   FormatBytes(whole.reserved + whole.memory),
                   ", since each of the two models gets half",
                   MemoryAdvice(cost.least_memory, whole, /*models=*/2));
}

}  // namespace winnow
