// The fields of rows by their use, and which of them count when a row has several of one use.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "io/json.h"

namespace winnow {

using FieldNames = std::vector<std::string>;

// The fields that hold a whole sample, a request, a reply and a reply's reasoning. Each list is in
// order of preference.
inline const FieldNames kWholes = {"input_ids", "messages", "conversations", "conversation",
                                   "text"};
inline const FieldNames kRequests = {"prompt_ids", "prompt", "instruction", "question"};
inline const FieldNames kReplies = {"completion_ids", "completion", "output",
                                    "response",       "answer",     "answerKey"};
inline const FieldNames kThoughts = {"reasoning_content", "reasoning", "thinking"};
// The fields that name a row, and those that hold nothing but the right answer to its request.
inline const FieldNames kIds = {"id", "task_id", "question_id", "doc_id"};
inline const FieldNames kReferences = {"reference", "target", "ground_truth"};

// Returns the first of `names` that `row` has with a value other than null, or "" if there is none.
std::string FirstOf(const Json& row, const FieldNames& names);

// Returns the right answer to a row's request, or null: one of kReferences, or else its reply or
// the last turn of its chat. The calls of such a turn come as a list of {name, arguments}. `plain`
// is the row as InPlainShape() gives it for a prompt.
Json ReferenceOf(const Json& plain);

// Removes from `row` the fields that would compete with those that the user `named`. Also removes
// empty fields that compete with filled ones, as in a table that mixes several row shapes. With
// `as_prompt`, an empty reply is kept.
void DropRivals(Json& row, const std::map<std::string, std::string>& named, bool as_prompt);

// Returns whether the value of a kThoughts field is a setting, such as "on", and not reasoning.
bool IsSetting(const Json& value);

}  // namespace winnow
