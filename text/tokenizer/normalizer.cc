#include "text/tokenizer/normalizer.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "text/tokenizer/steps.h"
#include "text/tokenizer/unicode_versions.h"
#include "text/tokenizer/utf8.h"
#include "text/tokenizer/white_space.h"

namespace winnow {
namespace {

using Characters = std::vector<utf8proc_int32_t>;

int CombiningClass(utf8proc_int32_t character) {
  return utf8proc_get_property(character)->combining_class;
}

void AppendDecomposed(char32_t character, utf8proc_option_t options, Characters& characters) {
  std::array<utf8proc_int32_t, 18> parts{};  // Unicode promises that none is longer.
  const utf8proc_ssize_t count =
      utf8proc_decompose_char(character, parts.data(), parts.size(), options, nullptr);
  characters.insert(characters.end(), parts.begin(), parts.begin() + count);
}

// Canonical ordering. utf8proc's own is quadratic in the length of a run of marks.
void SortMarks(Characters& characters) {
  for (auto run = characters.begin(); run != characters.end();) {
    const auto end = std::find_if(run + 1, characters.end(),
                                  [](auto character) { return CombiningClass(character) == 0; });
    if (end - run > 1) {
      std::stable_sort(run, end,
                       [](auto a, auto b) { return CombiningClass(a) < CombiningClass(b); });
    }
    run = end;
  }
}

// Orders the decomposed characters, composes them if `options` say so, and moves them to `text`.
void FlushPending(Characters& pending, utf8proc_option_t options, std::string& text) {
  if (pending.size() > 1) {
    SortMarks(pending);
    pending.resize(utf8proc_normalize_utf32(pending.data(), pending.size(), options));
  }
  for (const utf8proc_int32_t character : pending) AppendCharacter(character, text);
  pending.clear();
}

template <int kForm>
std::string NormalForm(std::string_view text) {
  const auto options = static_cast<utf8proc_option_t>(kForm | UTF8PROC_STABLE);
  std::string normalized;
  normalized.reserve(text.size());
  Characters pending;
  for (size_t offset = 0; offset < text.size();) {
    const char32_t character = NextCharacter(text, offset);
    if (character < 0x80) {  // ASCII combines with nothing before it.
      FlushPending(pending, options, normalized);
      pending.push_back(character);
    } else if (IsLeftUnnormalized(character)) {
      FlushPending(pending, options, normalized);
      AppendCharacter(character, normalized);
    } else {
      AppendDecomposed(character, options, pending);
    }
  }
  FlushPending(pending, options, normalized);
  return normalized;
}

std::string Lowercase(std::string_view text) {
  std::string lower;
  lower.reserve(text.size());
  for (size_t offset = 0; offset < text.size();) {
    AppendLowercase(NextCharacter(text, offset), lower);
  }
  return lower;
}

Normalizer::Rewrite Mapping(std::string (*map)(std::string_view)) {
  return [=](Piece piece, GrowthLimit /*limit*/) {
    RewrittenPiece mapped{map(piece.text)};
    // The lead may have combined with what follows it.
    mapped.lead = std::min(map(piece.text.substr(0, piece.lead)).size(), mapped.text.size());
    while ((mapped.text[mapped.lead] & 0xC0) == 0x80) ++mapped.lead;
    return mapped;
  };
}

Normalizer::Rewrite Prepending(const Json& settings) {
  return [prefix = Get<std::string>(settings, "prepend")](Piece piece, GrowthLimit /*limit*/) {
    if (piece.text.empty()) return RewrittenPiece();
    return RewrittenPiece{std::string(prefix).append(piece.text),
                          piece.lead > 0 ? prefix.size() + piece.lead : 0};
  };
}

Normalizer::Rewrite Stripping(const Json& settings) {
  const bool left = Get<bool>(settings, "strip_left");
  const bool right = Get<bool>(settings, "strip_right");
  return [=](Piece piece, GrowthLimit /*limit*/) {
    const size_t size = piece.text.size();
    const size_t begin = left ? SpaceAfter(piece.text, 0) : 0;
    const Piece kept = piece.Part(begin, right ? SpaceBefore(piece.text, size, begin) : size);
    return RewrittenPiece{std::string(kept.text), kept.lead};
  };
}

Normalizer::Rewrite ReadNormalizerStep(const Step& step) {
  if (step.type == "NFC") return Mapping(NormalForm<UTF8PROC_COMPOSE>);
  if (step.type == "NFD") return Mapping(NormalForm<UTF8PROC_DECOMPOSE>);
  if (step.type == "NFKC") return Mapping(NormalForm<UTF8PROC_COMPOSE | UTF8PROC_COMPAT>);
  if (step.type == "NFKD") return Mapping(NormalForm<UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT>);
  if (step.type == "Lowercase") return Mapping(Lowercase);
  if (step.type == "Prepend") return Prepending(*step.settings);
  if (step.type == "Strip") return Stripping(*step.settings);
  return std::bind_front(&Replacement::Apply, Replacement(*step.settings));
}

}  // namespace

Normalizer::Normalizer(const Json& stage) {
  for (const Step& step :
       ListSteps(stage, "normalizers",
                 {"NFC", "NFD", "NFKC", "NFKD", "Lowercase", "Prepend", "Replace", "Strip"})) {
    steps_.push_back(AtPlace(step.type, [&] { return ReadNormalizerStep(step); }));
  }
}

RewrittenPiece Normalizer::Apply(Piece piece) const {
  const GrowthLimit limit(piece.text.size());
  RewrittenPiece normalized{std::string(piece.text), piece.lead};
  for (const Rewrite& step : steps_) {
    normalized = step(normalized.view(), limit);
    limit.Check(normalized.text.size());
  }
  return normalized;
}

}  // namespace winnow
