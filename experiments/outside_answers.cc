#include "experiments/outside_answers.h"

#include <algorithm>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include "text/records.h"
#include "text/row_fields.h"
#include "text/row_shapes.h"

namespace winnow {
namespace {

// Whether a finish_reason, as one of the usual servers spells it, says that the model ended.
bool IsStop(const std::string& finish_reason) {
  const std::set<std::string> stops = {"stop", "eos", "eos_token", "end_turn", "stop_sequence"};
  const std::set<std::string> cuts = {"length", "max_tokens", "max_new_tokens"};
  const std::string reason = absl::AsciiStrToLower(finish_reason);
  if (stops.contains(reason) || cuts.contains(reason)) return stops.contains(reason);
  throw InputError("'finish_reason' is ", Excerpt(finish_reason), ", and must be one of ",
                   absl::StrJoin(stops, ", "), ", ", absl::StrJoin(cuts, ", "),
                   "; or give 'stopped'");
}

struct Reply {
  std::string text;
  bool has_more = false;  // reasoning or calls, which stand apart from the text
};

Reply ReplyOf(const Json& given, const DataSpec& spec) {
  const Json row = InPlainShape(given, spec, {.as_prompt = true}).row;
  const bool has_thought = std::any_of(kThoughts.begin(), kThoughts.end(), [&](const auto& name) {
    return Has(row, name) && !IsEmptyText(row[name]) && !IsSetting(row[name]);
  });
  if (const auto text = Find<std::string>(row, "completion")) return {*text, has_thought};
  const Json& messages = Member(row, "messages");
  if (messages.is_array() && !messages.empty() && Member(messages.back(), "role") == "assistant") {
    const Json& turn = messages.back();
    return {Get<std::string>(turn, "content"), Has(turn, "reasoning") || Has(turn, "tool_calls")};
  }
  // Beside a tool's own response, an 'answer' is the reference.
  for (const char* field : {"response", "output", "answer"}) {
    if (const auto text = Find<std::string>(row, field)) return {*text, has_thought};
  }
  throw InputError("a row needs 'completion', 'completion_ids', 'response' or a last turn by the ",
                   "assistant; found ", Excerpt(given));
}

Fields AnswerFields() {
  Fields fields = ShapeFields();
  fields.minor.insert(fields.minor.end(), kIds.begin(), kIds.end());
  fields.text.emplace_back("finish_reason");
  fields.values.emplace_back("stopped");
  return fields;
}

// The rows of a file that may answer the run's prompts, to be looked up by those.
class AnswerFile {
 public:
  AnswerFile(const DataSpec& spec, const std::vector<PromptSource>& sources, Codec& codec) {
    int max_new_tokens = 0;
    for (const PromptSource& source : sources) {
      max_new_tokens = std::max(max_new_tokens, source.max_new_tokens);
      for (const Prompt& prompt : source.prompts) {
        ++prompts_;
        by_ids_[prompt.ids];
        if (prompt.text) by_text_[*prompt.text];
        if (!prompt.labels.contains("id")) continue;
        const std::string id = IdText(prompt.labels["id"]);
        // An id that two prompts have tells nothing.
        if (!with_own_id_.emplace(id, &prompt).second) with_own_id_[id] = nullptr;
      }
    }
    int64_t guessed = 0;
    int64_t echoes = 0;
    int64_t partial = 0;
    ForEachRecord(spec, AnswerFields(), [&](const Record& record) {
      const Json& row = record.row;
      const std::optional<Prompt> prompt = PromptOf(row, spec, codec);
      if (rows_++ == 0) has_prompts_ = prompt.has_value();
      if (has_prompts_ != prompt.has_value())
        throw InputError("give a prompt in every row, or in none");
      const bool by_text = spec.fields.contains("completion");
      const auto ids = by_text ? std::nullopt : Find<Tokens>(row, "completion_ids");
      if (ids) codec.CheckIds(*ids, "'completion_ids'");
      const auto [text, has_more] = ids ? Reply() : ReplyOf(row, spec);
      const bool asked = (prompt && Index(*prompt)) || IndexById(row, prompt);
      if (!asked && (prompt || rows_ > prompts_)) return;

      partial += has_more ? 1 : 0;
      echoes += prompt && prompt->text && text.starts_with(*prompt->text) ? 1 : 0;
      Completion& completion = completions_.emplace_back(
          Completion{ids ? *ids : codec.Encode(text, /*add_special_tokens=*/false)});
      if (const auto stopped = Find<bool>(row, "stopped")) {
        completion.stopped = *stopped;
      } else if (const auto reason = Find<std::string>(row, "finish_reason");
                 reason && !reason->empty()) {
        completion.stopped = IsStop(*reason);
      } else if (!ids) {
        completion.stopped = std::ssize(completion.ids) < max_new_tokens;
        ++guessed;
      }
    });
    if (2 * echoes > std::ssize(completions_)) {
      Warn(Concat(spec, ": ", echoes, " completions begin with their prompt, which is scored too"));
    }
    if (partial > 0) {
      Warn(Concat(spec, ": ", partial,
                  " answers have reasoning or tool calls apart from their text, ",
                  "and only the text is scored; give the model's raw output as 'completion'"));
    }
    if (guessed == 0) return;
    Warn(Concat(spec, ": ", guessed,
                " rows have no 'stopped' or 'finish_reason', so those of under ", max_new_tokens,
                " tokens count as stopped"));
  }

  // Rows without prompts are in order unless they have the prompts' ids. If there is one for each
  // prompt, and only some ids match, the rows are numbered in another way.
  bool in_order() const {
    return !has_prompts_ && (with_id_ == 0 || (rows_ == prompts_ && with_id_ < rows_));
  }
  size_t size() const { return rows_; }
  size_t prompts() const { return prompts_; }
  size_t unused() const { return size() - used_.size(); }

  bool AnswersAny(const PromptSource& source) {
    return std::ranges::any_of(source.prompts,
                               [&](const Prompt& prompt) { return !RowsFor(prompt).empty(); });
  }

  // A prompt that is asked again takes its next row, if it has another.
  const Completion* Take(const Prompt& prompt) {
    const std::vector<size_t> rows = RowsFor(prompt);
    if (rows.empty()) return nullptr;
    const size_t row = *std::find_if(rows.begin(), rows.end() - 1,
                                     [&](size_t one) { return !used_.contains(one); });
    used_.insert(row);
    return &completions_.at(row);
  }

 private:
  std::vector<size_t> RowsFor(const Prompt& prompt) {
    std::vector<size_t> rows = in_order() ? std::vector{used_.size()} : by_ids_[prompt.ids];
    if (rows.empty() && prompt.text) rows = by_text_[*prompt.text];
    if (rows.empty() && prompt.labels.contains("id")) rows = by_id_[IdText(prompt.labels["id"])];
    return rows;
  }

  // Files the next completion under its prompt. False if the run does not ask that.
  bool Index(const Prompt& prompt) {
    const auto ids = by_ids_.find(prompt.ids);
    const auto text = prompt.text ? by_text_.find(*prompt.text) : by_text_.end();
    if (ids != by_ids_.end()) ids->second.push_back(completions_.size());
    if (text != by_text_.end()) text->second.push_back(completions_.size());
    return ids != by_ids_.end() || text != by_text_.end();
  }

  // Files the next completion under its row's id. False unless just one prompt has that id, and
  // holds whatever the row `asks`: the run may have put examples or a template around that.
  bool IndexById(const Json& row, const std::optional<Prompt>& asks) {
    const std::string field = FirstOf(row, kIds);
    const auto found = field.empty() ? with_own_id_.end() : with_own_id_.find(IdText(row[field]));
    if (found == with_own_id_.end() || found->second == nullptr) return false;
    const std::optional<std::string>& text = found->second->text;
    if (asks && (!asks->text || !text || !absl::StrContains(*text, *asks->text))) return false;
    by_id_[found->first].push_back(completions_.size());
    ++with_id_;
    return true;
  }

  size_t rows_ = 0;
  size_t prompts_ = 0;
  std::vector<Completion> completions_;
  size_t with_id_ = 0;
  bool has_prompts_ = false;
  std::map<std::string, std::vector<size_t>> by_id_;
  std::map<std::string, const Prompt*> with_own_id_;
  std::map<Tokens, std::vector<size_t>> by_ids_;
  std::map<std::string, std::vector<size_t>> by_text_;
  std::set<size_t> used_;
};

}  // namespace

Answers ReadOutsideAnswers(const DataSpec& spec, const std::vector<PromptSource>& sources,
                           Codec& codec, bool may_skip_sources) {
  AnswerFile file(spec, sources, codec);
  if (file.in_order() && file.size() != file.prompts()) {
    throw InputError(spec, ": has ", file.size(), " completions for ", file.prompts(),
                     " prompts, and no prompts to tell which is whose");
  }
  if (file.in_order()) Warn(Concat(spec, ": no row has a 'prompt', so they are taken in order"));
  Answers answers;
  for (const PromptSource& source : sources) {
    const bool is_last_chance = answers.empty() && &source == &sources.back();
    if (may_skip_sources && !is_last_chance && !file.AnswersAny(source)) continue;
    for (const Prompt& prompt : source.prompts) {
      const Completion* completion = file.Take(prompt);
      if (completion == nullptr) {
        throw InputError(spec, ": no row answers the prompt of ", prompt.place,
                         "; a row needs that prompt's text, or its ids (a chat template may print "
                         "the date into those), or its row's 'id'");
      }
      answers[source.spec.name].push_back(*completion);
    }
  }
  if (file.unused() > 0) {
    Warn(
        Concat(spec, ": ", file.unused(), " of ", file.size(), " rows are not used by any prompt"));
  }
  return answers;
}

Completion Conformed(Completion completion, const Tokens& stop_tokens, std::optional<Token> stop,
                     int64_t limit) {
  Tokens& ids = completion.ids;
  const auto end =
      std::find_first_of(ids.begin(), ids.end(), stop_tokens.begin(), stop_tokens.end());
  if (end != ids.end()) {
    ids.erase(end + 1, ids.end());
    completion.stopped = true;
  } else if (stop && (completion.stopped || ids.empty())) {
    ids.push_back(*stop);
    completion.stopped = true;
  }
  if (std::ssize(ids) > limit) {
    ids.resize(limit);
    completion.stopped = false;
  }
  return completion;
}

}  // namespace winnow
