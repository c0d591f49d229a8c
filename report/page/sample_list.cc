#include "report/page/sample_list.h"

#include <algorithm>

#include "io/concat.h"
#include "io/utf8.h"
#include "report/page/html.h"
#include "report/plot/escape.h"
#include "report/plot/text_layout.h"

namespace winnow {
namespace {

constexpr size_t kUnfolded = 2;  // samples whose answers show at once
constexpr size_t kListed = 20;   // samples whose line shows at once
constexpr size_t kBatch = 50;    // the others are folded so many together
constexpr size_t kExcerpt = 120;
constexpr size_t kLongestText = 4000;  // bytes

// The start of a prompt, on one line.
std::string Opening(const std::string& prompt) {
  const std::vector<Character> characters = SplitCharacters(prompt);
  std::string opening;
  for (size_t i = 0; i < std::min(kExcerpt, characters.size()); ++i) {
    opening += characters[i].code <= ' ' ? " " : characters[i].bytes;
  }
  return characters.size() > kExcerpt ? opening + "…" : opening;
}

// A long text keeps both its ends, since an answer's result comes last.
std::string Shown(std::string_view text) {
  if (text.size() <= kLongestText) return Preformatted(text);
  const size_t head = Utf8Prefix(text.substr(0, kLongestText / 2));
  const size_t tail = Utf8Prefix(text.substr(0, text.size() - kLongestText / 2));
  return Preformatted(Concat(text.substr(0, head), "\n[…]\n", text.substr(tail)));
}

std::string SampleFold(const ListedSample& sample, bool open) {
  const std::string opening = Opening(sample.prompt);
  const std::string whole =
      opening == sample.prompt ? "" : Element("blockquote", "", Shown(sample.prompt));
  return Fold(
      Concat(TextElement("b", "", sample.label), " ", EscapeMarkup(opening), sample.notes_html),
      whole + Element("div", "cards", sample.cards_html), open);
}

}  // namespace

std::string Flag(const std::string& text) { return " " + TextElement("span", "flag", text); }

std::string AnswerCard(const VariantResult& variant, const Results& results,
                       const std::string& flags_html, const std::string& facts,
                       const std::string& text) {
  const std::string header =
      NameWithSwatch(variant.name, variant, results) + flags_html + TextElement("small", "", facts);
  return Element("article", "", Element("header", "", header) + Shown(text)) + "\n";
}

std::string SampleList(size_t count, const std::function<ListedSample(size_t rank)>& sample_at,
                       size_t bytes, const std::string& csv_file) {
  std::vector<std::string> folds;
  for (size_t used = 0; folds.size() < count;) {
    std::string fold = SampleFold(sample_at(folds.size()), folds.size() < kUnfolded);
    used += fold.size();
    if (used > bytes) break;
    folds.push_back(std::move(fold));
  }
  std::string html;
  for (size_t start = 0, end = 0; start < folds.size(); start = end) {
    end = std::min(folds.size(), start == 0 ? kListed : start + kBatch);
    std::string batch;
    for (size_t rank = start; rank < end; ++rank) batch += folds[rank];
    html += start == 0 ? batch : Fold(Concat("<i>Places ", start + 1, " to ", end, "</i>"), batch);
  }
  if (folds.size() == count) return html;
  return html + TextElement("p", "note",
                            Concat("The page has room for ", folds.size(), " of ", count,
                                   ". All are in ", csv_file, "."));
}

}  // namespace winnow
