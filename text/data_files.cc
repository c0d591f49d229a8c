#include "text/data_files.h"

#include <algorithm>
#include <set>

#include "hub/repository.h"
#include "io/data_layout.h"
#include "io/progress.h"

namespace winnow {
namespace {

namespace fs = std::filesystem;

bool Exists(const Path& path) {
  std::error_code error;
  return fs::exists(path, error);
}

bool IsFolder(const Path& path) {
  std::error_code error;
  return fs::is_directory(path, error);
}

std::vector<Path> Matches(const Path& base, const Path& pattern) {
  const auto warn = [](const Path& link) {
    Warn(Concat(link, ": a link to a folder is not followed; name it as a source of its own"));
  };
  return Glob(base, pattern, {.on_folder_link = warn});
}

DataLayout LayoutOfFolder(const DataSpec& spec) {
  const Path root = spec.path;
  DataTree tree{.locate = [root](const std::string& file) { return root / file; }};
  for (const Path& file : Matches(root, "**")) tree.files.push_back(file.lexically_relative(root));
  std::sort(tree.files.begin(), tree.files.end());
  return {spec, std::move(tree)};
}

std::vector<Path> ListFolder(const DataSpec& spec) {
  const DataLayout layout = LayoutOfFolder(spec);
  std::vector<Path> files;
  for (const std::string& file : AtPlace(spec.path, [&] { return layout.Choose(); })) {
    files.push_back(Path(spec.path) / file);
  }
  return files;
}

std::vector<Path> ListGlob(const DataSpec& spec) {
  std::vector<Path> files = Matches("", spec.path);
  if (files.empty()) throw InputError(spec, ": no file matches");
  if (ReadsAnyText(spec) || !IsGlob(Path(spec.path).filename())) return files;
  const auto metadata = std::stable_partition(
      files.begin(), files.end(), [](const Path& file) { return !IsMetadata(file, Exists); });
  if (metadata == files.begin()) {
    throw InputError(spec, ": matches only metadata, such as ", *metadata);
  }
  if (metadata != files.end()) Note(Concat(spec, ": leaving out metadata, such as ", *metadata));
  files.erase(metadata, files.end());
  return files;
}

}  // namespace

bool MayBeHubData(const std::string& path) { return ParseHubName(path) && !FormatInName(path); }

bool IsHubData(const std::string& path) { return MayBeHubData(path) && !Exists(path); }

std::vector<Path> ListDataFiles(const DataSpec& spec) {
  if (spec.path == "-") throw InputError("the data must be a path; standard input is /dev/stdin");
  if (IsFolder(spec.path)) return ListFolder(spec);
  if (!Exists(spec.path) && !IsGlob(spec.path)) return {spec.path};  // its reader says why
  std::vector<Path> files = Exists(spec.path) ? std::vector<Path>{spec.path} : ListGlob(spec);
  if (!spec.subset.empty() || !spec.split.empty()) {
    throw InputError(spec, ": only a folder or a data set on the hub has subsets and splits");
  }
  return files;
}

std::set<Path> ReachOfData(const DataSpec& spec, const std::vector<Path>& planned) {
  if (spec.empty() || spec.held || IsHubData(spec.path)) return {};
  const bool is_folder = IsFolder(spec.path);
  if (!is_folder && Exists(spec.path)) return {RealPath(spec.path)};
  std::set<Path> reach;
  for (const Path& file :
       is_folder ? Glob(spec.path, "**", {planned}) : Glob("", spec.path, {planned})) {
    const bool is_read = !is_folder || !spec.format.empty() || FormatInName(file) ||
                         file == Path(spec.path) / kCardName;
    if (is_read) reach.insert(RealPath(file));
  }
  return reach;
}

void LimitPartsToSourcesWithThem(std::vector<DataSpec>& specs) {
  if (specs.size() < 2 || (specs[0].subset.empty() && specs[0].split.empty())) return;
  std::vector<DataSpec*> without_subsets;
  std::vector<DataSpec*> without_splits;
  for (DataSpec& spec : specs) {
    if (IsHubData(spec.path)) continue;
    const auto layout = IsFolder(spec.path) ? std::optional(LayoutOfFolder(spec)) : std::nullopt;
    if (!layout || !layout->has_subsets()) without_subsets.push_back(&spec);
    if (!layout || !layout->has_splits()) without_splits.push_back(&spec);
  }
  if (without_subsets.size() < specs.size()) {
    for (DataSpec* spec : without_subsets) spec->subset.clear();
  }
  if (without_splits.size() < specs.size()) {
    for (DataSpec* spec : without_splits) spec->split.clear();
  }
}

std::string NameOfData(const DataSpec& spec) {
  if (spec.empty()) return "";  // which is refused when it is read
  if (spec.held) return spec.path;
  std::string name;
  if (IsHubData(spec.path)) {
    name = Path(ParseHubName(spec.path)->repository).filename();
  } else {
    Path path = fs::absolute(spec.path).lexically_normal();
    while (path.has_relative_path() && (!path.has_filename() || (IsGlob(path) && !Exists(path)))) {
      path = path.parent_path();
    }
    name = IsFolder(path) ? path.filename() : UnpackedName(path).stem();
  }
  for (const std::string& part : {spec.subset, spec.split}) name += part.empty() ? "" : "-" + part;
  return name;
}

}  // namespace winnow
