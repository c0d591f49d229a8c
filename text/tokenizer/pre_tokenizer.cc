#include "text/tokenizer/pre_tokenizer.h"

#include <algorithm>
#include <optional>
#include <string>

#include "text/tokenizer/byte_level.h"
#include "text/tokenizer/pattern.h"
#include "text/tokenizer/steps.h"
#include "text/tokenizer/unicode_versions.h"

namespace winnow {
namespace {

using Sink = PreTokenizer::Sink;
using Splitter = PreTokenizer::Splitter;

// GPT-2's pattern, which the ByteLevel step implies.
constexpr const char* kByteLevelWords =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

// What becomes of a delimiter.
enum class Behavior { kRemoved, kIsolated, kMergedWithPrevious, kMergedWithNext, kContiguous };

Behavior ParseBehavior(const std::string& name) {
  const std::vector<std::string> names = {"Removed", "Isolated", "MergedWithPrevious",
                                          "MergedWithNext", "Contiguous"};
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw InputError(UnknownName("behavior", name, names));
  return static_cast<Behavior>(found - names.begin());
}

// Takes the consecutive spans of a text, each a delimiter or not, and joins them into pieces.
class PieceBuilder {
 public:
  PieceBuilder(std::string_view text, Behavior behavior, const Sink& sink)
      : text_(text), behavior_(behavior), sink_(sink) {}

  size_t end() const { return end_; }

  void AddSpan(size_t end, bool delimiter) {
    if (!JoinsPrevious(delimiter)) Flush();
    end_ = end;
    after_delimiter_ = delimiter;
  }

  void Flush() {
    const bool removed = behavior_ == Behavior::kRemoved && after_delimiter_;
    if (begin_ < end_ && !removed) sink_(text_.substr(begin_, end_ - begin_));
    begin_ = end_;
  }

 private:
  bool JoinsPrevious(bool delimiter) const {
    if (behavior_ == Behavior::kMergedWithPrevious) return delimiter && !after_delimiter_;
    if (behavior_ == Behavior::kMergedWithNext) return !delimiter && after_delimiter_;
    return behavior_ == Behavior::kContiguous && delimiter == after_delimiter_;
  }

  std::string_view text_;
  Behavior behavior_;
  const Sink& sink_;
  size_t begin_ = 0;
  size_t end_ = 0;
  bool after_delimiter_ = false;
};

// The delimiters are the matches or, with `invert`, the gaps between them.
Splitter SplitOn(const Pattern& pattern, Behavior behavior, bool invert = false) {
  return [=](std::string_view text, const Sink& sink) {
    PieceBuilder pieces(text, behavior, sink);
    pattern.ForEachMatch(text, [&](size_t begin, size_t end) {
      if (pieces.end() < begin) pieces.AddSpan(begin, invert);
      pieces.AddSpan(end, !invert);
    });
    if (pieces.end() < text.size()) pieces.AddSpan(text.size(), invert);
    pieces.Flush();
  };
}

void AddPrefixSpace(std::string_view text, const Sink& sink) {
  if (text.starts_with(' ')) {
    sink(text);
  } else {
    sink(" " + std::string(text));
  }
}

void SpellBytes(std::string_view text, const Sink& sink) { sink(ToByteAlphabet(text)); }

Pattern ReadPattern(const Json& pattern) {
  if (const auto regex = Find<std::string>(pattern, "Regex")) return Pattern::Regex(*regex);
  if (const auto text = Find<std::string>(pattern, "String")) return Pattern::Literal(*text);
  throw InputError("'pattern' must hold a 'Regex' or a 'String', not ", Excerpt(pattern));
}

void AppendSplitters(const Step& step, std::vector<Splitter>& splitters) {
  const Json& settings = *step.settings;
  if (step.type == "ByteLevel") {
    if (Get<bool>(settings, "add_prefix_space")) splitters.emplace_back(AddPrefixSpace);
    if (Find<bool>(settings, "use_regex").value_or(true)) {
      splitters.push_back(SplitOn(Pattern::Regex(kByteLevelWords), Behavior::kIsolated));
    }
    splitters.emplace_back(SpellBytes);
  } else if (step.type == "Split") {
    const Pattern pattern = ReadPattern(Member(settings, "pattern"));
    const Behavior behavior = ParseBehavior(Get<std::string>(settings, "behavior"));
    splitters.push_back(SplitOn(pattern, behavior, Get<bool>(settings, "invert")));
  } else if (step.type == "Digits") {
    const Behavior behavior =
        Get<bool>(settings, "individual_digits") ? Behavior::kIsolated : Behavior::kContiguous;
    splitters.push_back(SplitOn(Pattern::Regex(DigitPattern()), behavior));
  } else {
    const Behavior behavior =
        ParseBehavior(Find<std::string>(settings, "behavior").value_or("Isolated"));
    splitters.push_back(SplitOn(Pattern::Regex(PunctuationPattern()), behavior));
  }
}

}  // namespace

PreTokenizer::PreTokenizer(const Json& stage) {
  for (const Step& step :
       ListSteps(stage, "pretokenizers", {"ByteLevel", "Split", "Digits", "Punctuation"})) {
    AtPlace(step.type, [&] { AppendSplitters(step, steps_); });
  }
}

void PreTokenizer::SplitFrom(size_t step, std::string_view text, const Sink& word) const {
  if (step == steps_.size()) {
    word(text);
    return;
  }
  const auto rest = [&](std::string_view piece) { SplitFrom(step + 1, piece, word); };
  steps_[step](text, std::cref(rest));  // A reference spares std::function an allocation.
}

}  // namespace winnow
