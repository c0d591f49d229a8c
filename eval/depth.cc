#include "eval/depth.h"

#include <absl/strings/str_cat.h>

#include "distributed/ranks.h"
#include "eval/endings.h"
#include "text/jinja/unicode.h"

namespace winnow {
namespace {

const std::vector<std::string> kDigits = {" 1", " 2", " 3", " 4", " 5"};

std::string AsUserTurn(const std::string& text, Codec& codec) {
  return codec.Render({Json::array({{{"role", "user"}, {"content", text}}})}).text;
}

std::string PlaceOf(const Question& question) { return "question " + Excerpt(question.id); }

std::vector<Row> JudgingRows(const Question& question, std::string_view answer, bool chat,
                             Codec& codec) {
  const std::string request = Concat(
      "Question: ", question.text, "\n\nCorrect answer: ", question.answer,
      "\n\nProposed answer: ", answer,
      "\n\nDoes the proposed answer agree with the correct answer? Rate it from 1 (it is wrong or "
      "off the topic) to 5 (it says the same).");
  const std::string context = (chat ? AsUserTurn(request, codec) : request + "\n\n") + "Rating:";
  return EncodeEndings(context, kDigits, /*add_special_tokens=*/!chat, codec);
}

}  // namespace

std::vector<Tokens> EncodeQuestions(const QuestionGraph& graph, Codec& codec,
                                    const ModelConfig& config) {
  const bool chat = codec.HasChatTemplate();
  std::vector<Tokens> prompts;
  for (const Question& question : graph.questions) {
    AtPlace(PlaceOf(question), [&] {
      prompts.push_back(codec.Encode(chat ? AsUserTurn(question.text, codec)
                                          : absl::StrCat("Question: ", question.text, "\nAnswer:"),
                                     /*add_special_tokens=*/!chat));
      if (std::ssize(prompts.back()) >= config.context) {
        throw InputError("has ", prompts.back().size(),
                         " tokens, which leaves no room for an answer within ", config.context);
      }
    });
  }
  return prompts;
}

std::vector<Row> EncodeJudging(const QuestionGraph& graph, const std::vector<std::string>& answers,
                               Codec& codec, const ModelConfig& config) {
  const bool chat = codec.HasChatTemplate();
  const auto too_long = [&](const Row& row) { return std::ssize(row.ids) - 1 > config.context; };
  std::vector<Row> all;
  int64_t cut = 0;
  for (size_t i = 0; i < graph.questions.size(); ++i) {
    const Question& question = graph.questions[i];
    AtPlace(PlaceOf(question), [&] {
      if (question.answer.empty()) {
        throw InputError("has no reference 'answer' for the judge; give one, or set 'judge: none'");
      }
      std::string_view answer = answers.at(i);
      std::vector<Row> rows = JudgingRows(question, answer, chat, codec);
      while (std::any_of(rows.begin(), rows.end(), too_long)) {
        if (answer.empty()) {
          throw InputError("with its reference it does not fit the judge's context of ",
                           config.context);
        }
        answer =
            answer.substr(0, jinja::ByteOffset(answer, jinja::CountCodePoints(answer) * 9 / 10));
        rows = JudgingRows(question, answer, chat, codec);
      }
      cut += answer.size() < answers[i].size() ? 1 : 0;
      all.insert(all.end(), rows.begin(), rows.end());
    });
  }
  if (cut > 0) {
    Warn(absl::StrCat(cut, " of ", answers.size(),
                      " answers lose their end, to fit the judge's context of ", config.context));
  }
  return all;
}

void WriteJudgedScores(const Path& path, const QuestionGraph& graph, const std::string& model,
                       const std::vector<Row>& rows, Decoder& judge, const Savepoint& savepoint) {
  const Tensor log_probs = ScoreEndings(judge, rows, model + ": judging the answers", savepoint)
                               .log_likelihoods.view({-1, std::ssize(kDigits)});
  const Tensor digits = at::arange(1, std::ssize(kDigits) + 1, at::kDouble);
  // Rounding may leave a certain judge's score a hair outside the scale.
  const auto scores =
      ToVector<double>((log_probs.softmax(1) * digits).sum(1).clamp(kLowestScore, kHighestScore));
  if (!IsLead()) return;
  AtomicFile file(path);
  for (int64_t i = 0; i < std::ssize(scores); ++i) {
    const Json record = {{"model", model},
                         {"id", graph.questions.at(i).id},
                         {"score", scores[i]},
                         {"probabilities", ToVector<double>(log_probs[i].exp())}};
    file.Write(DumpLine(record) + "\n");
  }
  file.Commit();
}

}  // namespace winnow
