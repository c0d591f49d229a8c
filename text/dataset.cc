#include "text/dataset.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "io/hash.h"
#include "io/progress.h"
#include "text/draw.h"
#include "text/row_encoding.h"
#include "text/row_fields.h"
#include "text/row_shapes.h"

namespace winnow {
namespace {

template <typename Item>
Draw<Item> Offered(const DataSpec& spec, Draw<Item> draw, const Fields& fields = ShapeFields()) {
  for (Records records(spec, fields); records.Next();) draw.Offer(records);
  return draw;
}

std::vector<Row> RowsOf(std::vector<EncodedRow> all, const DataSpec& spec) {
  std::vector<Row> rows;
  OmissionCount omissions;
  for (EncodedRow& one : all) {
    omissions.Add(one.omissions, one.row.place);
    rows.push_back(std::move(one.row));
  }
  omissions.Report(spec);
  return rows;
}

// The lines of a book or a program are no samples of their own: the model would see no context.
void SuggestPacking(const std::vector<EncodedRow>& all, const DataSpec& spec) {
  constexpr int64_t kShortLine = 32;  // tokens
  int64_t lines = 0;
  int64_t tokens = 0;
  for (const EncodedRow& one : all) {
    if (!one.is_line_of_text) continue;
    ++lines;
    tokens += std::ssize(one.row.ids) + one.tokens_cut;
  }
  if (lines < 2 || tokens >= kShortLine * lines) return;
  Warn(
      Concat(spec, ": each line is a sequence of its own, with only ", (tokens + lines / 2) / lines,
             " tokens on average; --pack, or 'pack: true' in a config, joins them into long ones"));
}

// Gives the number of tokens that the row loses.
int64_t Cut(Row& row, int64_t length) {
  const int64_t excess = std::ssize(row.ids) - length;
  if (excess <= 0) return 0;
  row.ids.resize(length);
  row.ids.shrink_to_fit();
  row.prompt_length = std::min(row.prompt_length, length);
  return excess;
}

void Count(Truncation& cut, int64_t tokens) {
  cut.rows += tokens > 0 ? 1 : 0;
  cut.tokens += tokens;
}

void WarnOfCut(const Truncation& cut, const std::vector<Row>& rows, int64_t length,
               const std::string& source) {
  if (cut.rows == 0) return;
  Warn(absl::StrCat(source, ": ", cut.rows, " of ", rows.size(), " rows were cut to ", length,
                    " tokens, which leaves out ", cut.tokens, " of ",
                    cut.tokens + CountTokens(rows)));
}

Sequences ReadCut(const DataSpec& spec, Codec& codec, const SequenceOptions& options) {
  const auto convert = [&](const Record& record) {
    EncodedRow one = EncodeRow(record, spec, codec);
    one.tokens_cut = Cut(one.row, options.length);
    return one;
  };
  const auto weigh = [](const EncodedRow& one) { return one.row.ids.empty() ? 0 : 1; };
  std::vector<EncodedRow> all =
      Offered(spec, Draw<EncodedRow>(options.selection, convert, weigh)).InStreamOrder();
  SuggestPacking(all, spec);
  Truncation cut;
  for (const EncodedRow& one : all) Count(cut, one.tokens_cut);
  Sequences sequences{RowsOf(std::move(all), spec), cut};
  WarnOfCut(cut, sequences.rows, options.length, spec.path);
  return sequences;
}

Sequences ReadPacked(const DataSpec& spec, Codec& codec, const SequenceOptions& options) {
  const auto convert = [&](Record record) {
    // Lines would otherwise run into one another.
    if (record.is_line_of_text && record.row.front().is_string())
      record.row.front().get_ref<std::string&>() += '\n';
    return EncodeRow(record, spec, codec);
  };
  const auto weigh = [](const EncodedRow& one) { return std::ssize(one.row.ids); };
  const auto& [samples, seed] = options.selection;
  const Draw<EncodedRow> draw({samples * options.length, seed}, convert, weigh);
  std::vector<Row> rows = Pack(RowsOf(Offered(spec, draw).AsDrawn(), spec), options.length);
  if (samples > 0 && std::ssize(rows) > samples) rows.resize(samples);
  return {std::move(rows)};
}

}  // namespace

std::vector<Row> ReadRows(const DataSpec& spec, Codec& codec, const Selection& selection,
                          bool may_pack) {
  const auto convert = [&](const Record& record) { return EncodeRow(record, spec, codec); };
  std::vector<EncodedRow> all = Offered(spec, Draw<EncodedRow>(selection, convert)).InStreamOrder();
  if (may_pack) SuggestPacking(all, spec);
  std::vector<Row> rows = RowsOf(std::move(all), spec);
  WarnIfFewer(spec, rows.size(), selection.samples);
  return rows;
}

Sequences ReadSequences(const DataSpec& spec, Codec& codec, const SequenceOptions& options) {
  Sequences sequences = (options.pack ? ReadPacked : ReadCut)(spec, codec, options);
  if (sequences.rows.empty()) throw InputError(spec, ": is empty: none of its rows has a token");
  WarnIfFewer(spec, sequences.rows.size(), options.selection.samples);
  return sequences;
}

std::vector<Prompt> ReadPrompts(const DataSpec& spec, Codec& codec, int64_t context,
                                const Selection& selection) {
  const auto convert = [&](const Record& record) { return EncodePrompt(record, spec, codec); };
  Fields fields = ShapeFields();
  fields.minor.insert(fields.minor.end(), kIds.begin(), kIds.end());
  fields.minor.insert(fields.minor.end(), kReferences.begin(), kReferences.end());
  std::vector<Prompt> prompts =
      Offered(spec, Draw<Prompt>(selection, convert), fields).InStreamOrder();
  CheckPrompts(prompts, spec, context);
  return prompts;
}

void CheckPrompts(const std::vector<Prompt>& prompts, const DataSpec& spec, int64_t context) {
  OmissionCount omissions;
  for (const Prompt& prompt : prompts) {
    omissions.Add(prompt.omissions, prompt.place);
    if (prompt.ids.empty()) throw InputError(prompt.place, ": the prompt is empty");
    if (std::ssize(prompt.ids) >= context) {
      throw InputError(prompt.place, ": the prompt has ", prompt.ids.size(),
                       " tokens, which leaves no room for an answer within ", context);
    }
  }
  omissions.Report(spec);
}

Json LabelsOf(const std::vector<Prompt>& prompts) {
  Json labels = Json::array();
  for (const Prompt& prompt : prompts) labels.push_back(prompt.labels);
  return std::ranges::all_of(labels, &Json::empty) ? Json() : labels;
}

std::vector<Tokens> IdsOf(const std::vector<Prompt>& prompts) {
  std::vector<Tokens> ids;
  ids.reserve(prompts.size());
  for (const Prompt& prompt : prompts) ids.push_back(prompt.ids);
  return ids;
}

std::vector<Row> Pack(const std::vector<Row>& rows, int64_t length) {
  std::vector<Row> packed;
  for (const Row& row : rows) {
    for (const Token id : row.ids) {
      if (packed.empty() || std::ssize(packed.back().ids) == length) {
        packed.push_back({.place = row.place});
      }
      packed.back().ids.push_back(id);
    }
  }
  return packed;
}

void Truncate(std::vector<Row>& rows, int64_t length, const std::string& source) {
  Truncation cut;
  for (Row& row : rows) Count(cut, Cut(row, length));
  WarnOfCut(cut, rows, length, source);
}

void WarnIfFewer(const DataSpec& spec, size_t found, int64_t samples) {
  if (static_cast<int64_t>(found) >= samples) return;
  Warn(Concat(spec, ": has only ", found, " samples of the ", samples, " asked for"));
}

std::vector<Tokens> SequencesOf(const std::vector<Row>& rows) {
  std::vector<Tokens> sequences;
  sequences.reserve(rows.size());
  for (const Row& row : rows) sequences.push_back(row.ids);
  return sequences;
}

int64_t LongestRow(const std::vector<Row>& rows) {
  int64_t longest = 0;
  for (const Row& row : rows) longest = std::max(longest, std::ssize(row.ids));
  return longest;
}

int64_t CountTokens(const std::vector<Row>& rows) {
  int64_t tokens = 0;
  for (const Row& row : rows) tokens += std::ssize(row.ids);
  return tokens;
}

std::string FingerprintOf(const std::vector<Row>& rows) {
  std::string hashes;
  for (const Row& row : rows) {
    const auto* bytes = reinterpret_cast<const char*>(row.ids.data());
    hashes += absl::StrCat(row.prompt_length, ":", Sha256({bytes, row.ids.size() * sizeof(Token)}));
  }
  return Sha256(hashes);
}

}  // namespace winnow
