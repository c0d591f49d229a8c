// Data files as rows of token ids.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/data_spec.h"
#include "text/codec.h"
#include "text/omissions.h"

namespace winnow {

// One sequence of token ids from a data file.
struct Row {
  Tokens ids;
  int64_t prompt_length = 0;  // the ids that are context only, when the row has a completion
  std::string place;          // in its file
};

// Reads and tokenises the selected rows, in file order. They may have any shape in
// text/row_shapes.h; a row with both ids and text is read as ids. Warns of content that does not
// reach the tokens, and throws an InputError if there are no rows. `may_pack` says that the command
// has a packing option, which a warning then suggests if the rows are short lines.
std::vector<Row> ReadRows(const DataSpec& spec, Codec& codec, const Selection& selection = {},
                          bool may_pack = false);

// How much was lost in cutting rows to a length.
struct Truncation {
  int64_t rows = 0;
  int64_t tokens = 0;
};

struct SequenceOptions {
  Selection selection;  // counts sequences, not rows
  int64_t length = 0;   // the most tokens in a sequence
  bool pack = false;    // join the rows and cut the result into sequences
};

struct Sequences {
  std::vector<Row> rows;  // none is empty
  Truncation cut;
};

// Reads sequences of at most `options.length` tokens. Without packing, each non-empty row is one
// sequence, cut with a warning if it is too long. With packing, rows are drawn until they fill the
// selected number of sequences. Throws an InputError if no row has a token.
Sequences ReadSequences(const DataSpec& spec, Codec& codec, const SequenceOptions& options);

// A prompt for generation, read from one row.
struct Prompt {
  Tokens ids;
  // What a row of text or messages asks, without the chat template. Empty for a row of ids.
  std::optional<std::string> text;
  std::string place;
  Omissions omissions;
  Json labels = Json::object();  // the row's "id" and "reference", where it has them
};

// Returns the prompt in a row of `spec`, without its reply or completion. Returns nothing if the
// row has no field that a prompt can be made from.
std::optional<Prompt> PromptOf(const Json& row, const DataSpec& spec, Codec& codec);
// Reads the prompts of the selected rows, and calls CheckPrompts().
std::vector<Prompt> ReadPrompts(const DataSpec& spec, Codec& codec, int64_t context,
                                const Selection& selection = {});
// Warns of content that the prompts leave out. Throws an InputError if one is empty, or leaves no
// room for a further token within `context` tokens.
void CheckPrompts(const std::vector<Prompt>& prompts, const DataSpec& spec, int64_t context);
std::vector<Tokens> IdsOf(const std::vector<Prompt>& prompts);
// Returns a list of each prompt's labels, or null if none has any.
Json LabelsOf(const std::vector<Prompt>& prompts);

// Joins the rows, with nothing between them, and cuts the whole into rows of `length` ids.
std::vector<Row> Pack(const std::vector<Row>& rows, int64_t length);

// Cuts each row to its first `length` ids. Warns, naming `source`, if any tokens are lost.
void Truncate(std::vector<Row>& rows, int64_t length, const std::string& source);

// Warns if the data gave fewer samples than were asked for.
void WarnIfFewer(const DataSpec& spec, size_t found, int64_t samples);

std::vector<Tokens> SequencesOf(const std::vector<Row>& rows);
int64_t CountTokens(const std::vector<Row>& rows);
// Returns the number of ids in the longest row, or 0 if there are no rows.
int64_t LongestRow(const std::vector<Row>& rows);
// Returns a hash of the rows' ids and prompt lengths.
std::string FingerprintOf(const std::vector<Row>& rows);

}  // namespace winnow
