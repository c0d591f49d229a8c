#include "text/tokenizer/pre_tokenizer.h"

#include <string>

#include "text/pattern.h"
#include "text/tokenizer/byte_level.h"
#include "text/tokenizer/metaspace.h"
#include "text/tokenizer/steps.h"
#include "text/tokenizer/unicode_versions.h"

namespace winnow {
namespace {

using Splitter = PreTokenizer::Splitter;

// GPT-2's pattern, which the ByteLevel step implies.
constexpr const char* kByteLevelWords =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

// What becomes of a delimiter.
enum class Behavior { kRemoved, kIsolated, kMergedWithPrevious, kMergedWithNext, kContiguous };

Behavior ParseBehavior(const std::string& name) {
  return static_cast<Behavior>(
      IndexOfName("behavior", name,
                  {"Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"}));
}

// Takes the consecutive spans of a text, each a delimiter or not, and joins them into pieces.
class PieceBuilder {
 public:
  PieceBuilder(Piece whole, Behavior behavior, const PieceSink& sink)
      : whole_(whole), behavior_(behavior), sink_(sink) {}

  size_t end() const { return end_; }

  void AddSpan(size_t end, bool delimiter) {
    if (!JoinsPrevious(delimiter)) Flush();
    end_ = end;
    after_delimiter_ = delimiter;
  }

  void Flush() {
    const bool removed = behavior_ == Behavior::kRemoved && after_delimiter_;
    if (begin_ < end_ && !removed) sink_(whole_.Part(begin_, end_));
    begin_ = end_;
  }

 private:
  bool JoinsPrevious(bool delimiter) const {
    if (behavior_ == Behavior::kMergedWithPrevious) return delimiter && !after_delimiter_;
    if (behavior_ == Behavior::kMergedWithNext) return !delimiter && after_delimiter_;
    return behavior_ == Behavior::kContiguous && delimiter == after_delimiter_;
  }

  Piece whole_;
  Behavior behavior_;
  const PieceSink& sink_;
  size_t begin_ = 0;
  size_t end_ = 0;
  bool after_delimiter_ = false;
};

// The delimiters are the matches or, with `invert`, the gaps between them.
Splitter SplitOn(const Pattern& pattern, Behavior behavior, bool invert = false) {
  return [=](Piece whole, const PieceSink& sink) {
    const std::string_view text = whole.text;
    PieceBuilder pieces(whole, behavior, sink);
    pattern.ForEachMatch(text, [&](size_t begin, size_t end) {
      if (pieces.end() < begin) pieces.AddSpan(begin, invert);
      pieces.AddSpan(end, !invert);
    });
    if (pieces.end() < text.size()) pieces.AddSpan(text.size(), invert);
    pieces.Flush();
  };
}

// The steps below spell the text anew. No Metaspace can follow them, so they drop the lead.

void AddPrefixSpace(Piece piece, const PieceSink& sink) {
  if (piece.text.starts_with(' ')) {
    sink(piece);
  } else {
    sink({" " + std::string(piece.text)});
  }
}

void SpellBytes(Piece piece, const PieceSink& sink) { sink({ToByteAlphabet(piece.text)}); }

Splitter MarkSpaces(const Metaspace& metaspace) {
  return [=](Piece piece, const PieceSink& sink) {
    const bool wanted = metaspace.prepend == Metaspace::Prepend::kAlways ||
                        (metaspace.prepend == Metaspace::Prepend::kFirst && piece.lead > 0);
    const bool marked = piece.text.starts_with(' ') || piece.text.starts_with(metaspace.mark);
    std::string text = wanted && !marked ? metaspace.mark : "";
    for (const char byte : piece.text) {
      if (byte == ' ') {
        text += metaspace.mark;
      } else {
        text += byte;
      }
    }
    sink({text});
  };
}

void AppendSplitters(const Step& step, std::vector<Splitter>& splitters) {
  const Json& settings = *step.settings;
  if (step.type == "ByteLevel") {
    if (Get<bool>(settings, "add_prefix_space")) splitters.emplace_back(AddPrefixSpace);
    if (Find<bool>(settings, "use_regex").value_or(true)) {
      splitters.push_back(SplitOn(Pattern::Regex(kByteLevelWords), Behavior::kIsolated));
    }
    splitters.emplace_back(SpellBytes);
  } else if (step.type == "Metaspace") {
    const Metaspace metaspace(settings);
    splitters.push_back(MarkSpaces(metaspace));
    if (metaspace.split) {
      splitters.push_back(SplitOn(Pattern::Literal(metaspace.mark), Behavior::kMergedWithNext));
    }
  } else if (step.type == "Split") {
    const Pattern pattern = ReadPattern(settings);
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
  int spellings = 0;
  for (const Step& step : ListSteps(stage, "pretokenizers",
                                    {"ByteLevel", "Metaspace", "Split", "Digits", "Punctuation"})) {
    if ((step.type == "ByteLevel" || step.type == "Metaspace") && ++spellings > 1) {
      throw InputError("a second 'ByteLevel' or 'Metaspace' is not supported");
    }
    AtPlace(step.type, [&] { AppendSplitters(step, steps_); });
  }
}

void PreTokenizer::SplitFrom(size_t step, Piece piece, const PieceSink& word) const {
  if (step == steps_.size()) {
    word(piece);
    return;
  }
  const auto rest = [&](Piece part) { SplitFrom(step + 1, part, word); };
  steps_[step](piece, std::cref(rest));  // A reference spares std::function an allocation.
}

}  // namespace winnow
