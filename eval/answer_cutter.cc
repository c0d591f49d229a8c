#include "eval/answer_cutter.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>

namespace winnow {
namespace {

constexpr std::array<std::string_view, 5> kReasoningStarts = {
    "<think>", "[THINK]", "◁think▷", "<|channel|>analysis", "<|channel>thought"};
constexpr std::array<std::string_view, 6> kReasoningEnds = {
    "</think>", "[/THINK]", "◁/think▷", "<channel|>",
    // gpt-oss goes on to a call, or to its final answer.
    "<|end|><|start|>assistant", "<|channel|>final<|message|>"};

// Returns the offset just after the last of any of `marks`, or 0 if there is none.
size_t AfterLast(std::string_view text, std::span<const std::string_view> marks) {
  size_t end = 0;
  for (const std::string_view mark : marks) {
    if (const size_t at = text.rfind(mark); at != text.npos) end = std::max(end, at + mark.size());
  }
  return end;
}

std::span<const Token> Tail(std::span<const Token> ids, size_t most) {
  return ids.last(std::min(ids.size(), most));
}

}  // namespace

std::string AnswerCutter::Text(std::span<const Token> ids, bool skip_special_tokens) const {
  return codec_.Decode(ids, skip_special_tokens).value_or("");
}

size_t AnswerCutter::FirstStop(const std::string& text) const {
  size_t first = text.npos;
  for (const std::string& stop : bounds_.stop) first = std::min(first, text.find(stop));
  return first;
}

TaskAnswer AnswerCutter::AfterReasoning(std::span<const Token> prompt,
                                        std::span<const Token> completion) const {
  TaskAnswer whole{Text(completion, /*skip_special_tokens=*/true), Text(completion)};
  if (bounds_.keep_reasoning) return whole;
  const size_t start = AfterLast(whole.raw, kReasoningEnds);
  if (start == 0) {
    constexpr size_t kLongestStart = 16;  // tokens
    const std::string lead(absl::StripTrailingAsciiWhitespace(Text(Tail(prompt, kLongestStart))));
    const std::string opening(absl::StripLeadingAsciiWhitespace(whole.raw));
    const auto opens = [&](std::string_view mark) {
      return lead.ends_with(mark) || opening.starts_with(mark);
    };
    return std::ranges::any_of(kReasoningStarts, opens) ? TaskAnswer() : whole;
  }
  // The mark may end within a token, whose rest belongs to the answer.
  const auto within_reasoning = [&](const Token& token) {
    return Text({completion.data(), &token}).size() < start;
  };
  const size_t tokens =
      std::partition_point(completion.begin(), completion.end(), within_reasoning) -
      completion.begin();
  TaskAnswer answer{Text(completion.first(tokens)).substr(start) +
                        Text(completion.subspan(tokens), /*skip_special_tokens=*/true),
                    whole.raw.substr(start)};
  absl::StripLeadingAsciiWhitespace(&answer.text);
  absl::StripLeadingAsciiWhitespace(&answer.raw);
  return answer;
}

TaskAnswer AnswerCutter::Cut(std::span<const Token> prompt,
                             std::span<const Token> completion) const {
  const TaskAnswer answer = AfterReasoning(prompt, completion);
  return {answer.text.substr(0, FirstStop(answer.text)),
          answer.raw.substr(0, FirstStop(answer.raw))};
}

bool AnswerCutter::HasEnded(std::span<const Token> prompt,
                            std::span<const Token> completion) const {
  size_t longest = 0;  // in bytes, of which a token has at least one
  for (const std::string& stop : bounds_.stop) longest = std::max(longest, stop.size());
  return FirstStop(Text(Tail(completion, longest + 1))) != std::string::npos &&
         FirstStop(AfterReasoning(prompt, completion).raw) != std::string::npos;
}

}  // namespace winnow
