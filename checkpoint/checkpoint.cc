#include "checkpoint/checkpoint.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "checkpoint/format/model_folder.h"
#include "io/hash.h"
#include "io/hash_cache.h"
#include "io/progress.h"
#include "ops/parallel.h"

namespace winnow {
namespace {

constexpr int64_t kPieceBytes = 64 << 20;

// For each file, the joined hashes of its pieces. Pieces let one large file keep all threads busy.
std::vector<std::string> HashInPieces(const std::vector<Path>& files) {
  std::vector<std::vector<std::string>> hashes(files.size());
  std::vector<std::pair<size_t, int64_t>> pieces;  // the file, and the piece within it
  for (size_t file = 0; file < files.size(); ++file) {
    hashes[file].resize((file_size(files[file]) + kPieceBytes - 1) / kPieceBytes);
    for (int64_t piece = 0; piece < std::ssize(hashes[file]); ++piece)
      pieces.emplace_back(file, piece);
  }
  Progress progress("fingerprinting the weights", std::ssize(pieces));
  ParallelFor(std::ssize(pieces), [&](int64_t index) {
    const auto [file, piece] = pieces[index];
    hashes[file][piece] = Sha256OfFile(files[file], piece * kPieceBytes, kPieceBytes);
    progress.Advance();
  });
  std::vector<std::string> joined;
  joined.reserve(files.size());
  for (const std::vector<std::string>& of_file : hashes)
    joined.push_back(absl::StrJoin(of_file, ", "));
  return joined;
}

}  // namespace

Checkpoint::Checkpoint(const Path& folder) : Checkpoint(folder, ReadModelConfig(folder)) {}

Checkpoint::Checkpoint(const Path& folder, const ModelConfig& config, Mapping mapping)
    : Checkpoint(folder, config, Shards(folder, WeightsEntryOf(config), mapping)) {}

Checkpoint::Checkpoint(Path folder, ModelConfig config, Shards shards)
    : folder_(std::move(folder)), config_(std::move(config)), shards_(std::move(shards)) {
  config_.quantization = AsStored(config_.quantization, shards_);
  inventory_ = TakeInventory(config_, shards_);
}

// Of a tied pair, either may be the one that is stored.
const Tensor& Checkpoint::Embedding() const {
  const std::string name = inventory_.roots.embedding();
  return shards_.Get(shards_.Has(name) ? name : inventory_.roots.head + ".weight");
}

Tensor Checkpoint::OutputHead(at::Device device) const {
  const Tensor own = Weight(inventory_.roots.head + ".weight", device);
  return own.defined() ? own : DecodeWeight({{"", Embedding()}}, {}, device);
}

Tensor Checkpoint::Weight(const std::string& name, at::Device device) const {
  config_.RequireDecodable("read its weights");
  const auto saved = inventory_.saved_names.find(name);
  const StoredWeight stored = FindWeight(
      shards_, saved == inventory_.saved_names.end() ? name : saved->second, config_.quantization);
  if (stored.empty()) return {};
  // Integers without scales are a table of numbers: the inventory allows them nowhere else.
  if (const Tensor& first = stored.begin()->second;
      stored.size() == 1 && at::isIntegralType(first.scalar_type(), /*includeBool=*/false))
    return first;
  return AtPlace(Concat(folder_, ": tensor ", name),
                 [&] { return DecodeWeight(stored, config_.quantization, device); });
}

int Checkpoint::StoredIndex(int layer, int expert) const {
  return config_.compact_slots.empty() ? expert : config_.compact_slots.at(layer).at(expert);
}

Tensor Checkpoint::Router(int layer) const {
  const std::string name = inventory_.InBlock(layer, layout().router);
  return config_.quantization.kind == Quantization::kOpaque ? shards_.Get(name) : Weight(name);
}

StoredExpert Checkpoint::Stored(int layer, int expert) const {
  const int index = StoredIndex(layer, expert);
  StoredExpert stored;
  for (const std::string& name : inventory_.expert_tensors.at(layer)) {
    const Tensor& whole = shards_.Get(inventory_.InBlock(layer, name, index));
    stored[name] = IsFused(name) ? whole[index] : whole;
  }
  return stored;
}

void Checkpoint::Evict(int layer, int expert) const {
  for (const auto& [name, tensor] : Stored(layer, expert)) winnow::Evict(tensor);
}

Expert Checkpoint::ExpertAt(int layer, int expert, at::Device device) const {
  config_.RequireDecodable("read its experts");
  return AtPlace(Concat(folder_, ": layer ", layer, ", expert ", expert), [&] {
    return DecodeExpert(Stored(layer, expert), layout(), config_.quantization, device);
  });
}

const std::string& Checkpoint::Fingerprint() const {
  std::call_once(hashed_, [&] {
    std::vector<Path> files;
    for (const SafetensorsFile& file : shards_.files()) files.push_back(file.path());
    const std::vector<std::string> hashes = RememberedHashes(
        files, absl::StrCat("sha256 of each ", kPieceBytes, " bytes"), HashInPieces);
    const SortedJson config =
        ExportedConfig(config_, config_.experts, config_.expert_width, config_.compact_slots);
    fingerprint_ = Sha256(config.dump() + absl::StrJoin(hashes, ", "));
  });
  return fingerprint_;
}

}  // namespace winnow
