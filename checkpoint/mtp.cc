#include "checkpoint/mtp.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

namespace winnow {
namespace {

bool IsOfExperts(const std::string& name) { return name.find("experts.") != std::string::npos; }

std::string RootOf(const Checkpoint& model) {
  const ModelConfig& config = model.config();
  const MtpFamily& family = config.family->mtp;
  return family.numbered() ? model.inventory().roots.InLayer(config.layers, "") : family.root;
}

// For each name in the small decoder, the name in the model's files.
std::map<std::string, std::string> NamesOf(const Checkpoint& model) {
  const TensorRoots& roots = model.inventory().roots;
  const std::string root = RootOf(model);
  std::map<std::string, std::string> names;
  for (const auto& [name, file] : model.shards().locations()) {
    if (name == roots.embedding() || name.starts_with(roots.head + ".")) names[name] = name;
  }
  for (const std::string& name : model.inventory().mtp) {
    if (!name.starts_with(root)) {
      if (IsOfExperts(name))
        throw InputError("the model has several such blocks, and winnow can cut only one");
      continue;
    }
    const std::string rest = name.substr(root.size());
    for (const auto& [stored, own] : model.config().family->mtp.names) {
      if (!rest.starts_with(stored)) continue;
      names[roots.InDecoder(own + rest.substr(stored.size()))] = name;
      break;
    }
  }
  return names;
}

// A block with several streams maps each of them and the embedding, and adds the two. Any other
// maps the embedding and the state side by side.
void CheckJoin(const Checkpoint& mtp) {
  const ModelConfig& config = mtp.config();
  const int64_t hidden = config.hidden;
  const auto require = [&](const std::string& part,
                           const std::vector<std::vector<int64_t>>& shapes) {
    const std::string name = mtp.inventory().roots.InDecoder("join." + part + ".weight");
    const StoredWeight stored = FindWeight(mtp.shards(), name, config.quantization);
    if (stored.empty() ||
        std::ranges::count(shapes, DecodedShape(stored, config.quantization)) == 0)
      throw InputError("tensor ", name, " is missing, or has another shape");
  };
  require("embedding_norm", {{hidden}});
  require("hidden_norm", {{hidden}, {config.stream_size()}});
  if (config.streams == 1) return require("both", {{hidden, 2 * hidden}});
  require("embedding", {{hidden, hidden}});
  require("hidden", {{hidden, hidden}});
}

// Returns an error's `message` about the small decoder, with the names of the model's own files.
std::string InModelsNames(const std::string& message, const Checkpoint& model) {
  std::vector<std::pair<std::string, std::string>> names;
  for (const auto& [stored, own] : model.config().family->mtp.names) {
    names.emplace_back("tensor " + model.inventory().roots.InDecoder(own),
                       absl::StrCat("tensor ", RootOf(model), stored));
  }
  return absl::StrReplaceAll(message, names);
}

}  // namespace

bool HasMtpExperts(const Checkpoint& model) {
  return std::ranges::any_of(model.inventory().mtp, IsOfExperts);
}

std::shared_ptr<const Checkpoint> OpenMtp(const Checkpoint& model) {
  if (model.config().family->mtp.config.empty())
    throw InputError("winnow cannot run such a block in the family ", model.config().model_type);
  auto names = NamesOf(model);
  try {
    auto mtp = std::make_shared<const Checkpoint>(model.folder(), MtpConfigOf(model.config()),
                                                  model.shards().Renamed(std::move(names)));
    if (mtp->config().quantization.kind != Quantization::kOpaque) CheckJoin(*mtp);
    return mtp;
  } catch (const InputError& error) {
    throw InputError("the block is not as expected: ", InModelsNames(error.what(), model));
  }
}

std::string WhyMtpCannotOpen(const Checkpoint& model) {
  try {
    OpenMtp(model);
    return "";
  } catch (const InputError& error) {
    return error.what();
  }
}

std::string MtpNameInModel(const Checkpoint& model, const std::string& name) {
  const std::string rest(absl::StripPrefix(name, model.inventory().roots.InDecoder("")));
  for (const auto& [stored, own] : model.config().family->mtp.names) {
    if (rest.starts_with(own)) return absl::StrCat(RootOf(model), stored, rest.substr(own.size()));
  }
  TORCH_CHECK(false, name, " is no tensor of multi-token prediction");
}

}  // namespace winnow
