// One reader for each format of a data file.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "io/columns.h"
#include "io/data_spec.h"

namespace winnow {

inline constexpr size_t kLongestRow = size_t{64} << 20;  // bytes
inline constexpr int kMostColumns = 10'000;              // or keys of one object

// The first bytes of each of Arrow's two forms.
inline constexpr std::string_view kArrowStreamStart = "\xFF\xFF\xFF\xFF";
inline constexpr std::string_view kArrowFileStart = "ARROW1";

// Iterates over the rows of a data file. Call Next() before each Read().
class Reader {
 public:
  // What a row is in the file.
  enum class Unit {
    kJsonLine,
    kCells,       // a line of a table, in which every value is text
    kLineOfText,  // a line of plain text, read as {"text": line}
    kItem,        // an item of a JSON list, a Parquet or Arrow row, or a whole file
  };

  virtual ~Reader() = default;

  // Advances to the next row, parsing as little of it as possible. Returns false at the end. Its
  // InputErrors name the place in the file.
  virtual bool Next() = 0;
  // Returns the current row as an object with the file's own keys. Its InputErrors do not name the
  // file or row; the caller adds those.
  virtual Json Read() const = 0;
  virtual Unit unit() const = 0;
  // Returns the current row's first line, or its item number for Unit::kItem. Both count from 1.
  virtual int64_t number() const = 0;
};

// Opens JSON Lines, a sequence of objects that span lines, or a single JSON list.
std::unique_ptr<Reader> OpenJson(const Path& path);
// Opens a CSV or TSV file. The wanted `columns` are used to detect its header and separator.
std::unique_ptr<Reader> OpenCsv(const Path& path, const Columns& columns);
// Opens a Parquet file, of which only the wanted `columns` are decoded.
std::unique_ptr<Reader> OpenParquet(const Path& path, const Columns& columns);
// Opens an Arrow stream, which `datasets` writes, or an Arrow file, also called Feather.
std::unique_ptr<Reader> OpenArrow(const Path& path, const Columns& columns);
// Opens a text file that gives a row for each line that is not blank.
std::unique_ptr<Reader> OpenLines(const Path& path);
// Opens a text file whose whole contents are one row.
std::unique_ptr<Reader> OpenDocument(const Path& path);
// Opens rows that are in memory. Both arguments must outlive the reader.
std::unique_ptr<Reader> OpenHeldRows(const HeldRows& rows, const Columns& columns);

}  // namespace winnow
