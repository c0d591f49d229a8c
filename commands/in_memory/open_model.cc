#include "commands/in_memory/open_model.h"

#include "checkpoint/plan/export.h"
#include "checkpoint/plan/plan_file.h"
#include "commands/check_output.h"
#include "commands/compression_card.h"
#include "experiments/output_place.h"
#include "io/context.h"
#include "io/hash.h"
#include "strategy/planning.h"

namespace winnow {
namespace {

// Returns text that changes when the file is written or removed.
std::string VersionOf(const Path& path) {
  std::error_code ignored;
  return Concat(file_size(path, ignored), " ",
                last_write_time(path, ignored).time_since_epoch().count());
}

// Returns a hash of every number that the plan holds.
std::string HashOfWeights(const Plan& plan) {
  std::string hashes;
  const auto add = [&](const Tensor& tensor) {
    ThrowIfStopped();
    if (tensor.defined()) hashes += Sha256(BytesOf(tensor.cpu().contiguous()));
  };
  const auto add_expert = [&](const Expert& expert) {
    for (const ExpertPart& part : kExpertParts) add(expert.*part.tensor);
  };
  for (const auto& [layer, own] : plan.layers) {
    add(own.router);
    add_expert(own.shared);
    for (const PlannedExpert& expert : own.experts) {
      if (const auto* fitted = std::get_if<Fitted>(&expert)) add_expert(fitted->tensors);
      if (const auto* blend = std::get_if<Blend>(&expert)) {
        hashes += DumpLine(blend->weights);
        add(blend->permutations);
      }
    }
    for (const auto& [source, stored] : plan.StoredIn(layer)) {
      for (const auto& [name, tensor] : stored) add(tensor);
    }
  }
  return Sha256(hashes);
}

}  // namespace

OpenModel::OpenModel(const std::string& name, Settings settings, Path scratch)
    : named_(std::make_shared<NamedModel>(name, settings)),
      settings_(std::move(settings)),
      scratch_(std::move(scratch)) {
  for (const SafetensorsFile& file : named_->checkpoint()->shards().files())
    versions_[file.path()] = VersionOf(file.path());
}

OpenModel OpenModel::WithPlan(Plan plan, CardSections card) const {
  OpenModel planned = *this;
  planned.plan_ = std::make_shared<const Plan>(std::move(plan));
  planned.card_ = std::move(card);
  planned.variant();  // refuses a plan that does not fit
  return planned;
}

OpenModel OpenModel::WithPlanFile(const Path& path) const {
  named_->config().RequireExperts();
  const Path file = is_directory(path) ? path / kPlanFile : path;
  Plan plan = ReadPlan(file, named_->config());
  plan.provenance.emplace("method", "plan");
  return AtPlace(file, [&] {
    RequireOwnModel(plan, *named_->checkpoint());
    return WithPlan(std::move(plan), SectionsOf({.plan = file}, settings_, *named_));
  });
}

NamedModel& OpenModel::Reopen() const {
  for (const auto& [path, version] : versions_) {
    if (VersionOf(path) != version)
      throw InputError(path, ": has changed since the model was loaded; load it again");
  }
  named_->ForgetRuntime();
  return *named_;
}

std::string OpenModel::Fingerprint() const {
  const std::string& weights = named_->checkpoint()->Fingerprint();
  return plan_ ? Sha256(weights + HashOfGroups(*plan_) + HashOfWeights(*plan_)) : weights;
}

void OpenModel::Save(const Path& folder, Layout layout) const {
  CheckOutput(CompressRequest{.model = named_->name(), .out = folder});
  const OutputClaim claim(folder, "another command is writing this");
  const Runtime runtime = Reopen().runtime();
  const Variant planned = variant();
  Export(planned, layout, folder, runtime, ModelCard(planned, layout, *named_, card_));
}

void OpenModel::SavePlan(const Path& folder) const {
  RequireNoModelChanges(folder);
  CheckOutputFolder(folder);
  const OutputClaim claim(folder, "another command is writing this");
  Staging staging(folder);
  create_directory(staging.path());
  AtPlace(folder, [&] { WritePlan(variant().plan(), named_->config(), staging.path()); });
  staging.Commit(/*last=*/kPlanFile);
}

}  // namespace winnow
