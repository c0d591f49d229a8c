#include "checkpoint/plan/draft.h"

#include <fcntl.h>

#include <cstring>

#include "checkpoint/plan/mtp_plan.h"
#include "checkpoint/plan/narrow_forms.h"
#include "checkpoint/plan/plan_file.h"
#include "checkpoint/plan/router_forms.h"
#include "io/disk_usage.h"
#include "io/progress.h"
#include "ops/parallel.h"

namespace winnow {
namespace {

constexpr size_t kPieceBytes = 8 << 20;
// More threads that copy do not make a disk faster.
constexpr int kCopiers = 4;

// A plan holds only the router's weight, and holds it unquantised.
NamedTensors RouterIn(Destination destination, const Variant& variant, int layer) {
  if (destination != Destination::kPlan) return StoredRouter(variant, layer);
  const std::string& name = variant.checkpoint().layout().router;
  const Tensor decoded = variant.RouterTensor(layer, name);
  const Tensor& own = variant.plan().layers.at(layer).router;
  return {{name, own.defined() ? own.to(decoded.options()).contiguous() : decoded}};
}

}  // namespace

Draft::Draft(const Variant& variant, Destination destination, Path folder, const Metadata& metadata)
    : destination_(destination),
      folder_(std::move(folder)),
      blueprint_(variant, destination, metadata) {}

int64_t Draft::BytesLeft() const {
  return std::max<int64_t>(0, blueprint_.BytesFrom(0) - BytesOnDisk({folder_}));
}

bool Draft::Exists() const {
  return std::all_of(blueprint_.files.begin(), blueprint_.files.end(), [&](const auto& file) {
    std::error_code missing;
    return std::cmp_equal(file_size(folder_ / file.name, missing), file.bytes);
  });
}

void Draft::Create() const {
  create_directory(folder_);
  for (size_t index = 0; index < blueprint_.files.size(); ++index) {
    remove(PathOf(index));  // an earlier file may have another name too, and must stay as it is
    File file(PathOf(index), O_WRONLY | O_CREAT | O_EXCL);
    file.Seek(blueprint_.files[index].bytes - 1);
    file.Write(std::string(1, '\0'));
  }
}

void Draft::Map() {
  mappings_.clear();
  for (size_t file = 0; file < blueprint_.files.size(); ++file)
    mappings_.push_back(std::make_shared<MappedFile>(PathOf(file)));
}

const char* Draft::Address(const Place& place) const {
  return mappings_.empty() ? nullptr : mappings_[place.file]->bytes().data() + place.offset;
}

Tensor Draft::View(const Blueprint::Piece& piece) const {
  const Place place = blueprint_.PlacesOf(piece)[0];
  return at::from_blob(
      const_cast<char*>(Address(place)), piece.spec.shape,
      [keep = mappings_.at(place.file)](void*) {}, at::TensorOptions(piece.spec.dtype));
}

// In pieces, each of which leaves the memory for the disk at once.
void Draft::Put(const Tensor& tensor, const Place& place, Progress* progress) const {
  const std::string_view all = BytesOf(tensor);
  File file(PathOf(place.file), O_WRONLY);
  file.Seek(place.offset);
  for (size_t at = 0; at < all.size(); at += kPieceBytes) {
    const std::string_view piece = all.substr(at, kPieceBytes);
    file.Write(piece);
    file.StartSync(place.offset + static_cast<int64_t>(at), std::ssize(piece));
    EvictMapped(piece);
    if (progress != nullptr) progress->Advance(std::ssize(piece));
  }
}

void Draft::PutEverywhere(const Tensor& tensor, const Blueprint::Piece& piece,
                          Progress* progress) const {
  TORCH_CHECK(tensor.is_contiguous() && std::cmp_equal(tensor.nbytes(), piece.spec.bytes()),
              "a tensor does not fit the place of ", piece.spec.name);
  const std::vector<Place> places = blueprint_.PlacesOf(piece);
  if (tensor.const_data_ptr() != Address(places[0])) {
    for (const Place& place : places) Put(tensor, place, progress);
  } else if (progress != nullptr) {
    progress->Advance(piece.spec.bytes() * std::ssize(places));
  }
}

void Draft::PutExpert(int layer, int expert, const StoredExpert& stored) const {
  for (const auto& [name, piece] : blueprint_.model.experts.at({layer, expert}))
    PutEverywhere(stored.at(name), piece, nullptr);
}

StoredExpert Draft::ExpertAt(int layer, int expert) const {
  StoredExpert stored;
  for (const auto& [name, piece] : blueprint_.model.experts.at({layer, expert}))
    stored[name] = View(piece);
  return stored;
}

void Draft::PutRouter(const Variant& variant, int layer) const {
  for (const auto& [name, tensor] : RouterIn(destination_, variant, layer))
    PutEverywhere(tensor, blueprint_.model.routers.at(layer).at(name), nullptr);
}

Tensor Draft::RouterAt(const Checkpoint& source, int layer) const {
  NamedTensors stored;
  for (const auto& [name, piece] : blueprint_.model.routers.at(layer)) stored[name] = View(piece);
  const Quantization& quantization = source.config().quantization;
  return DecodeWeight(WeightOf(stored, source.layout().router, quantization), quantization,
                      at::kCPU);
}

void Draft::Sync() const {
  for (size_t file = 0; file < blueprint_.files.size(); ++file) File(PathOf(file), O_WRONLY).Sync();
}

// The format lets a header end in spaces, which fill the room that shorter metadata leaves.
void Draft::WriteHeaders(const Metadata& metadata) const {
  for (size_t index = 0; index < blueprint_.files.size(); ++index) {
    const Blueprint::WeightsFile& file = blueprint_.files[index];
    std::string header = SafetensorsHeader(file.specs, metadata);
    TORCH_CHECK(std::ssize(header) <= file.header_bytes, "the header outgrew its room");
    header.resize(file.header_bytes, ' ');
    const uint64_t length = header.size() - sizeof length;
    std::memcpy(header.data(), &length, sizeof length);
    File(PathOf(index), O_WRONLY).Write(header);
  }
}

void Draft::Finish(const Variant& variant, const Metadata& metadata, int64_t memory) const {
  int64_t bytes = 0;
  for (const Blueprint::WeightsFile& file : blueprint_.files)
    bytes += file.bytes - file.header_bytes;
  Progress progress(
      destination_ == Destination::kPlan ? "writing the plan" : "writing the checkpoint", bytes);
  WriteHeaders(metadata);

  Write(variant, blueprint_.fixed, blueprint_.model, memory, progress);
  if (!blueprint_.mtp.routers.empty())
    Write(MtpExport(variant).cut.value(), {}, blueprint_.mtp, memory, progress);
  Sync();
}

// A merged expert is computed once and written wherever it is repeated. The threads need no order.
void Draft::Write(const Variant& variant, const Blueprint::Pieces& fixed,
                  const Blueprint::Planned& planned, int64_t memory, Progress& progress) const {
  std::vector<std::pair<Place, Tensor>> copies;
  const auto copy = [&](const Tensor& tensor, const Blueprint::Piece& piece) {
    for (const Place& place : blueprint_.PlacesOf(piece)) copies.emplace_back(place, tensor);
  };
  for (const auto& [name, piece] : fixed) copy(variant.checkpoint().shards().Get(name), piece);
  for (const auto& [layer, pieces] : planned.routers) {
    for (const auto& [name, tensor] : RouterIn(destination_, variant, layer))
      copy(tensor, pieces.at(name));
  }
  std::vector<std::pair<int, int>> computed;
  for (const auto& [key, pieces] : planned.experts) {
    if (!variant.IsCopy(key.first, key.second)) {
      computed.push_back(key);
      continue;
    }
    for (const auto& [name, tensor] : variant.Stored(key.first, key.second))
      copy(tensor, pieces.at(name));
  }
  std::sort(copies.begin(), copies.end(),
            [](const auto& a, const auto& b) { return a.first < b.first; });

  ParallelFor(
      std::ssize(copies),
      [&](int64_t task) { Put(copies[task].second, copies[task].first, &progress); }, kCopiers);
  ParallelFor(
      std::ssize(computed),
      [&](int64_t task) {
        const auto [layer, expert] = computed[task];
        for (const auto& [name, tensor] : variant.Stored(layer, expert))
          PutEverywhere(tensor, planned.experts.at(computed[task]).at(name), &progress);
        variant.Evict(layer, expert);
      },
      memory / MergeBytes(variant.checkpoint().config()));
  for (const auto& [layer, pieces] : planned.shared) {
    const LayerPlan& plan = variant.plan().layers.at(layer);
    const NamedTensors tensors =
        destination_ == Destination::kPlan
            ? SharedInPlan(layer, plan)
            : SharedTensors(variant.checkpoint(), layer, variant.width(), plan.shared);
    for (const auto& [name, piece] : pieces) PutEverywhere(tensors.at(name), piece, &progress);
    EvictMappedFiles();
  }
}

void Draft::LinkInto(const Path& folder) const {
  create_directories(folder);
  for (const Blueprint::WeightsFile& file : blueprint_.files) {
    std::error_code unsupported;
    create_hard_link(folder_ / file.name, folder / file.name, unsupported);
    if (unsupported) rename(folder_ / file.name, folder / file.name);
  }
}

}  // namespace winnow
