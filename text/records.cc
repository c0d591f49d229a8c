#include "text/records.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include "hub/dataset.h"
#include "io/context.h"
#include "io/lfs_pointer.h"
#include "io/readers/reader.h"
#include "io/readers/text_stream.h"

namespace winnow {
namespace {

// JSON Lines and a spreadsheet's table are saved as ".txt" too.
DataFormat FormatOfTxt(const Path& file, const Columns& columns) {
  TextStream stream(file);
  if (!stream.SkipBlankLines()) return DataFormat::kLines;
  const size_t end = stream.EndOfLine();
  const std::string line(stream.window().substr(0, end));
  if (line.starts_with('{') && Json::accept(line)) return DataFormat::kJson;
  const std::vector<std::string> cells = absl::StrSplit(line, absl::ByAnyChar("\t,;"));
  // In prose a space follows a comma.
  const bool is_header =
      cells.size() > 1 && !absl::StrContains(line, ", ") && !absl::StrContains(line, "; ") &&
      std::any_of(cells.begin(), cells.end(), [&](auto& cell) { return columns.IsWanted(cell); });
  const bool is_list = line == "[" || line.starts_with("[{") || line.starts_with("[\"");
  if (is_header || is_list) {
    throw InputError(stream.place(), ": this may be ", is_list ? "a JSON list" : "a table's header",
                     " or a line of text; give the format, as ", is_list ? "json" : "csv",
                     " or lines, with --format, or with 'format' in a config");
  }
  return DataFormat::kLines;
}

std::string ReadStart(const Path& file) {
  std::string start;
  const auto append = [&](std::string_view piece) { start += piece; };
  StreamFile(file, append, /*offset=*/0, /*most=*/1024);
  return start;
}

std::unique_ptr<Reader> Open(const Path& file, DataFormat format, const Columns& columns) {
  switch (format) {
    case DataFormat::kCsv:
      return OpenCsv(file, columns);
    case DataFormat::kParquet:
      return OpenParquet(file, columns);
    case DataFormat::kArrow:
      return OpenArrow(file, columns);
    case DataFormat::kLines:
      return OpenLines(file);
    case DataFormat::kDocuments:
      return OpenDocument(file);
    case DataFormat::kJson:
      break;
  }
  return OpenJson(file);
}

int64_t BytesOfValue(const Json& value) {
  constexpr int64_t kAllocation = 64;
  if (value.is_string()) return kAllocation + std::ssize(value.get_ref<const std::string&>());
  if (!value.is_structured()) return 0;
  int64_t bytes = kAllocation;
  for (const Json& item : value) {
    bytes += BytesOfValue(item) + (value.is_object() ? kAllocation : int64_t{sizeof(Json)});
  }
  return bytes;
}

}  // namespace

Records::Records(DataSpec spec, const Fields& fields)
    : spec_(std::move(spec)),
      columns_(AtPlace(spec_.path, [&] { return Columns(fields, spec_.fields); })) {
  if (spec_.empty()) throw InputError("the name of the data is empty");
  if (!spec_.format.empty()) ParseDataFormat(spec_.format);
  if (spec_.held) {
    file_ = spec_.path;
    reader_ = OpenHeldRows(*spec_.held, columns_);
  } else if (IsHubData(spec_.path)) {
    hub_ = std::make_unique<HubDataset>(spec_);
  } else {
    files_ = ListDataFiles(spec_);
  }
}

Records::~Records() = default;

DataFormat Records::FormatOf(const Path& file) const {
  if (hub_ && hub_->is_parquet_copy()) return DataFormat::kParquet;
  if (!spec_.format.empty()) return ParseDataFormat(spec_.format);
  // No reader will look into such a file.
  if (IsUnreadable(file) && is_regular_file(file)) RefuseLfsPointer(file, ReadStart(file));
  const DataFormat format = FormatOfFile(file);
  const bool can_peek = format == DataFormat::kLines && is_regular_file(file);
  return can_peek ? FormatOfTxt(file, columns_) : format;
}

bool Records::OpenNextFile() {
  reader_.reset();
  if (opened_ == (hub_ ? hub_->size() : files_.size())) return false;
  file_ = hub_ ? hub_->Obtain(opened_) : files_[opened_];
  ++opened_;
  reader_ = Open(file_, FormatOf(file_), columns_);
  return true;
}

bool Records::Next() {
  ThrowIfStopped();
  if (spec_.first > 0 && rows_ == spec_.first) return false;
  while (!reader_ || !reader_->Next()) {
    if (OpenNextFile()) continue;
    if (rows_ == 0) throw InputError(spec_, ": is empty: it has no rows");
    return false;
  }
  ++rows_;
  return true;
}

Record Records::Read() const {
  const Reader::Unit unit = reader_->unit();
  Record record{
      .place = Concat(file_, unit == Reader::Unit::kItem ? ":row " : ":", reader_->number()),
      .number = reader_->number(),
      .is_line_of_text = unit == Reader::Unit::kLineOfText};
  AtPlace(record.place, [&] {
    const Json row = reader_->Read();
    // Later rows of JSON may do without a field such as "system".
    if (rows_ == 1) {
      std::vector<std::string> keys;
      for (const auto& entry : row.items()) keys.push_back(entry.key());
      columns_.RequireNamed(keys);
    }
    record.row = columns_.Renamed(row, /*of_cells=*/unit == Reader::Unit::kCells);
  });
  return record;
}

void ForEachRecord(const DataSpec& spec, const Fields& fields,
                   const std::function<void(const Record&)>& consume) {
  for (Records records(spec, fields); records.Next();) {
    const Record record = records.Read();
    AtPlace(record.place, [&] { consume(record); });
  }
}

int64_t BytesOf(const Record& record) {
  return 2 * int64_t{sizeof(Record)} + std::ssize(record.place) + BytesOfValue(record.row);
}

}  // namespace winnow
