#include <array>
#include <utility>

#include "report/page/page.h"

namespace winnow {
namespace {

struct FigureKind {
  Figures (*draw)(const Analysis&);
  std::string_view title;
  std::string_view guide;
};

constexpr std::array<FigureKind, 9> kKinds = {{
    {QualityFigures, "Quality against size",
     "Each line follows one method over the ratios, and the bars are 95% intervals. Compare the "
     "methods at one size, and look for the ratio at which a line turns steep. Bars that overlap "
     "can still hide a clear difference, which the paired differences below would show."},
    {CrossPerplexityFigures, "Cross perplexity, given the prompt",
     "Each variant answers the prompts, and the original reads each prompt and scores the answer: "
     "the lower, the less it was surprised. <b>A low value with a high loop or empty rate is no "
     "win</b>, since a loop is easy to predict once it has begun. A violin is the density of the "
     "logarithms and ends at the extremes; the black bar is the interquartile range and the white "
     "line the median. Empty answers are counted apart."},
    {CrossPerplexityNoPromptFigures, "Cross perplexity, without the prompt",
     "The REAP paper's form: the original scores the completion alone, from its second token. This "
     "measures how natural the text is, and not whether it answers the question. A completion of "
     "one token has no value here, so empty answers drop out of n."},
    {DiversityFigures, "N-gram diversity",
     "A completion's diversity is its distinct n-grams of tokens over all its n-grams. The "
     "original sets the level to expect, and a variant well below it repeats itself. Very short "
     "answers score high, so read it beside the mean length."},
    {PositionFigures, "JSD by position",
     "The Jensen–Shannon divergence between the next-token distributions of the original and a "
     "variant, at each position of the answer. Each model follows <b>its own</b> completion, so "
     "once the two texts part the curve rises towards ln 2 ≈ 0.693, even for a good variant. What "
     "matters is how soon it rises; late positions rest on the few answers that are that long."},
    {DepthMinKFigures, "Memorisation by depth",
     "A question of depth 1 recalls a fact, one of depth 2 applies it, and one of depth 3 reasons "
     "with it. Min-K% is the mean surprise of a model at the least likely tokens of its own "
     "answer, so a higher value suggests less memorised text. A box spans the quartiles, and "
     "points are outliers."},
    {DepthGapFigures, "The score gap between depths 3 and 2",
     "A gap is the score of a depth-3 answer minus that of a depth-2 question that it rests on, "
     "divided by 4. Left of 0, the model did worse on the deeper question. The two curves are for "
     "the depth-3 questions with the lowest quarter of Min-K%, the most memorised, and with the "
     "highest."},
    {ExpertMapFigures, "What was dropped or grouped",
     "A cell is one expert of one layer of the original. Its colour is REAP's saliency <b>for "
     "every method</b>, whatever that method itself ranks by. So a variant that drops salient "
     "cells disagrees with REAP, which need not make it worse."},
    {SubspaceFigures, "Expert subspace",
     "A point is an expert's mean output over its tokens, on the first two principal components "
     "of the original's experts. Merged experts tend to lie near the centre. One that was kept "
     "whole moves "
     "only as far as its tokens changed. Two components show only the share of the variance that "
     "the axes give."},
}};

}  // namespace

std::vector<FigureSection> DrawFigures(const Analysis& analysis) {
  std::vector<FigureSection> sections;
  for (const FigureKind& kind : kKinds) {
    Figures figures = kind.draw(analysis);
    if (!figures.empty())
      sections.push_back({kind.title, kind.guide, std::move(figures), kind.draw == QualityFigures});
  }
  return sections;
}

}  // namespace winnow
