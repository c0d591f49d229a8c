#include "text/choices.h"

#include <gmock/gmock.h>

#include "tests/support/errors.h"
#include "tests/support/scratch.h"
#include "text/field_template.h"

namespace winnow {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

ChoiceItem Read(const std::string& row, const std::string& field_template = "") {
  const Scratch scratch;
  return ReadChoiceItems({scratch.Write("quiz.jsonl", "\n" + row)}, field_template).at(0);
}

TEST(Choices, TheUsualShapesAreOneItem) {
  for (const char* row : {
           R"({"question": "q", "choices": ["x", "y", "z"], "answer": 1})",
           R"({"question": "q", "options": ["x", "y", "z"], "answer": "B"})",
           R"({"query": "q", "choices": ["x", "y", "z"], "gold": [1]})",
           R"({"context": "q", "choices": ["x", "y", "z"], "answer": "y"})",
           R"({"ctx": "q", "endings": ["x", "y", "z"], "label": "1"})",
           R"({"question": "q", "choices": {"text": ["x", "y", "z"], "label": ["1", "2", "3"]},)"
           R"( "answerKey": "2"})",
           R"({"question": "q", "choices": {"text": ["x", "y", "z"], "label": ["1", "2", "3"]},)"
           R"( "answerKey": 2})",
           R"({"question": "q", "options": {"A": "x", "B": "y", "C": "z"}, "answer": "y"})",
           R"({"question": "q", "choices": ["x", "y", "z"], "label": [0, 1, 0]})",
       }) {
    const ChoiceItem item = Read(row);
    EXPECT_EQ(item.context, "q") << row;
    EXPECT_THAT(item.choices, ElementsAre("x", "y", "z")) << row;
    EXPECT_THAT(item.right, ElementsAre(1)) << row;
    EXPECT_EQ(item.line, 2);
  }
}

TEST(Choices, OneReadingOfTheAnswersServesTheWholeFile) {
  const std::string blood = R"({"question": "q", "choices": ["O", "A", "B"], "answer": "A"})";
  const auto with = [&](const std::string& answer) {
    return blood + "\n" + R"({"question": "q", "choices": ["x", "y"], "answer": )" + answer + "}";
  };
  EXPECT_THAT(Read(with(R"("B")")).right, ElementsAre(0));
  EXPECT_THAT(Read(with(R"("y")")).right, ElementsAre(1));
  EXPECT_THAT(ErrorOf([&] { Read(with("1")); }),
              HasSubstr(":2: the answer may be a choice's text or its letter"));
  EXPECT_THAT(ErrorOf([&] { Read(with(R"("1")")); }),
              HasSubstr(R"(:3: the answer "1" names none)"));
}

TEST(Choices, AFieldIsFilledInOnceAndAsItIs) {
  const std::string row = R"({"a": "{{b}}", "b": "007", "choices": ["x", "y"], "answer": 0})";
  EXPECT_EQ(Read(row, "{ {{a}} {{ b }}:").context, "{ {{b}} 007:");
  EXPECT_THAT(ErrorOf([&] { Read(row, "{{c}}"); }), HasSubstr("quiz.jsonl:2: 'c' is missing"));
  for (const char* text : {"{{a|upper}}", "{{a", "{{}}", "{% if a %}"}) {
    EXPECT_NE(ErrorOf([&] { CheckFieldTemplate(text); }), "no error") << text;
  }
}

TEST(Choices, AFaultNamesItsLineAndCause) {
  const std::vector<std::pair<std::string, std::string>> faults = {
      {R"({"question": "q", "choices": ["x", "y"], "answer": 2})", "from 0 to 1"},
      {R"({"question": "q", "choices": ["x", "y"], "answer": "C"})", "names none"},
      {R"({"question": "q", "choices": ["x", "y"], "answer": [0, 0]})", "marks no choice"},
      {R"({"question": "q", "context": "c", "choices": ["x", "y"], "answer": 0})", "'template'"},
      {R"({"question": "q", "choices": ["x", "y"]})", "'answer'"},
      {R"({"question": "q", "choices": ["x"], "answer": 0})", "two or more"},
      {R"({"question": "q", "choices": {"text": ["x", "y"], "label": ["A"]}})", "1 labels"},
      {R"({"question": "q", "choices": ["x", "y"], "label": -1})", "'label' is -1, so there is no"},
      {R"({"question": "q", "choices": ["x", "y"], "label": ""})",
       "'label' is empty, so there is no"},
      {R"({"text": "q"})", "'question'"},
  };
  for (const auto& fault : faults) {
    EXPECT_THAT(ErrorOf([&] { Read(fault.first); }),
                testing::AllOf(HasSubstr("quiz.jsonl:2"), HasSubstr(fault.second)));
  }
}

}  // namespace
}  // namespace winnow
