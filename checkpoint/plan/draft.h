#pragma once

#include "checkpoint/plan/blueprint.h"

namespace winnow {

class Progress;

// The weight files of an output, while they are being filled. They are sparse files that have their
// final size from the start. A repair writes each expert straight to its final offset and reads it
// back from there, so the disk holds it only once.
class Draft {
 public:
  // Computes the layout and touches no file. `metadata` must take at least as much room in a header
  // as the metadata later given to Finish().
  Draft(const Variant& variant, Destination destination, Path folder, const Metadata& metadata);

  Destination destination() const { return destination_; }
  const Blueprint& blueprint() const { return blueprint_; }
  // Returns the bytes of disk space that the files have yet to take.
  int64_t BytesLeft() const;

  // Returns whether the folder has all the files at their full size, from an earlier Create().
  bool Exists() const;
  // Creates the files as empty sparse files, replacing any earlier ones.
  void Create() const;
  // Memory-maps the files. Must be called before ExpertAt() or RouterAt().
  void Map();

  // Writes an expert into the files. `expert` indexes the layer's planned experts.
  void PutExpert(int layer, int expert, const StoredExpert& stored) const;
  // Returns read-only views of a planned expert's tensors in the files.
  StoredExpert ExpertAt(int layer, int expert) const;
  // Writes the router that `variant` has in this layer.
  void PutRouter(const Variant& variant, int layer) const;
  // Returns a router's weight, as a read-only view or decoded. `source` is the variant's
  // checkpoint.
  Tensor RouterAt(const Checkpoint& source, int layer) const;
  // Blocks until everything written so far is on the disk.
  void Sync() const;

  // Writes the headers and every tensor of `variant` that is not already a view of these files,
  // then syncs. `memory`, in bytes, limits how many merged experts are computed at once.
  void Finish(const Variant& variant, const Metadata& metadata, int64_t memory) const;
  // Hard-links the files into `folder`, on the same file system, so that the draft survives if the
  // output in `folder` fails. Moves the files if hard links are unsupported.
  void LinkInto(const Path& folder) const;

 private:
  using Place = Blueprint::Place;

  Path PathOf(size_t file) const { return folder_ / blueprint_.files[file].name; }
  const char* Address(const Place& place) const;  // null unless the files are mapped
  Tensor View(const Blueprint::Piece& piece) const;
  void Put(const Tensor& tensor, const Place& place, Progress* progress) const;
  void PutEverywhere(const Tensor& tensor, const Blueprint::Piece& piece, Progress* progress) const;
  void Write(const Variant& variant, const Blueprint::Pieces& fixed,
             const Blueprint::Planned& planned, int64_t memory, Progress& progress) const;
  void WriteHeaders(const Metadata& metadata) const;

  Destination destination_;
  Path folder_;
  Blueprint blueprint_;
  std::vector<std::shared_ptr<const MappedFile>> mappings_;  // by file
};

}  // namespace winnow
