// Tasks: requests that have a right answer, and how they are put to a model.
#pragma once

#include "text/dataset.h"

namespace winnow {

// How the rows of a source of tasks are asked.
struct TaskFormat {
  std::string field_template;  // makes the request from a row's fields; empty for the row's own
  // Whether to ask in the chat template. If unset, a row is asked in its own shape, and one made by
  // `field_template` as text to continue.
  std::optional<bool> chat;
  int shots = 0;      // solved examples before each request
  DataSpec examples;  // whose first rows they are; if empty, the source's own, which are not asked
};

struct TaskItem {
  Json id;         // the row's own, or else "row-N"
  Json reference;  // as ReferenceOf() gives it; null if there is none
  Json request;    // a row in a plain shape, without the answer
  std::string place;
  std::string text;  // the request as people read it

  // Returns the references that count as right, as a Checker takes them. A list of texts or
  // numbers gives one each.
  std::vector<std::string> References() const;
};

struct TaskSet {
  std::vector<TaskItem> examples;
  std::vector<TaskItem> items;  // at least one, with ids that differ
};

// Returns whether the first row has GSM8K's shape: a question, and an answer that ends in "#### N".
bool LooksLikeGsm8k(const DataSpec& spec);

// Reads the examples and the selected rows, which may have any shape that a prompt may have.
TaskSet ReadTasks(const DataSpec& spec, const TaskFormat& format, const Selection& selection);

// Returns each item's prompt in a model's tokens, after the examples. In a chat those are earlier
// turns. In text each is followed by a space, its answer and a blank line, as in
// lm-evaluation-harness. The prompts are checked by CheckPrompts().
std::vector<Prompt> EncodeTasks(const TaskSet& tasks, const DataSpec& spec, Codec& codec,
                                int64_t context);

// Returns an id as text, in which 7 and "7" are the same.
std::string IdText(const Json& id);

}  // namespace winnow
