#include <gmock/gmock.h>

#include "eval/answer_cutter.h"
#include "strategy/checker.h"

namespace winnow {
namespace {

double Score(const std::string& checker, const std::string& answer, const std::string& reference) {
  return CheckerRegistry().Make(checker).object->Check({answer, answer}, reference).score;
}

TEST(Checkers, ExactIgnoresOnlyOuterSpace) {
  EXPECT_EQ(Score("exact", " Paris\n", "Paris"), 1);
  EXPECT_EQ(Score("exact", "paris", "Paris"), 0);
  EXPECT_EQ(Score("exact", "Paris.", "Paris"), 0);
  EXPECT_EQ(Score("exact:ignore_case=true", "paris", "Paris"), 1);
}

TEST(Checkers, FinalNumberComparesValues) {
  for (const auto& [answer, reference] : std::vector<std::pair<std::string, std::string>>{
           {"2 + 3 = 5.", "5"},
           {"It costs $1,200.50 in all", "1200.5"},
           {"18.00", "18"},
           {"from 3-4", "4"},
           {"it is -4", "-4"},
           {"it is −4", "-4"},
           {"a loss of -$7", "-7"},
           {"so .5", "0.50"},
           {"1,2,3", "3"},
           {"100", "100.0"},
           {"-0", "0"},
           {"20/4 = 5", "5"},
           {"It is 60 m^2", "60"},
           {"\\boxed{4 + 5 = 9} in 2 steps", "9"},
           {"\\boxed{\\$1{,}031} for 4 tickets", "1031"},
           {"#### 7\nStep 2", "6 + 1\n#### 7"},
           {"#### 1. Add\nThat gives 9", "9"}}) {
    EXPECT_EQ(Score("final-number", answer, reference), 1) << answer;
  }
  for (const auto& [answer, reference] : std::vector<std::pair<std::string, std::string>>{
           {"5, or else 6", "5"},
           {"-5", "5"},
           {"50", "5"},
           {"0.5", "5"},
           {"five", "5"},
           {"3/4", "4"},
           {"\\boxed{\\frac{3}{4}}", "4"},
           {"\\boxed{2\\sqrt{3}}", "2"},
           {"2^5", "5"},
           {"", "0"},
           {"12345678901234567890", "12345678901234567891"}}) {
    EXPECT_EQ(Score("final-number", answer, reference), 0) << answer;
  }
  for (const char* reference : {"five", "3/4", "1e-05", "\\frac{3}{4}", "(1, 2)"})
    EXPECT_THROW(Score("final-number", "", reference), InputError) << reference;
}

TEST(Checkers, PatternCapturesOrIsTheReference) {
  EXPECT_EQ(Score("pattern:regex=is ([A-D])", "is A, no, it is C.", "C"), 1);
  EXPECT_EQ(Score("pattern:regex=is ([A-D]),match=first", "is A, no, it is C.", "C"), 0);
  EXPECT_EQ(Score("pattern", "Yes, indeed", "(?i)^yes\\b"), 1);
  EXPECT_EQ(Score("pattern", "No\nyes", "(?i)^yes\\b"), 0);
  EXPECT_THROW(Score("pattern", "", "(unclosed"), InputError);
}

constexpr const char* kCall = R"([{"name": "f", "arguments": {"city": "Oslo", "days": 3}}])";

// Those of families whose templates tasks_test.py does not have.
TEST(Checkers, ToolCallsAreReadInEachSyntax) {
  const std::string arguments = R"({"days": 3.0, "city": "Oslo"})";
  for (
      const std::string& answer :
      {R"(<|tool_call|>[{"arguments": )" + arguments + R"(, "name": "f"}])",
       R"({"type": "function", "function": {"name": "f", "arguments": "{\"city\": \"Oslo\", \"days\": 3}"}})" +
           std::string(),
       "<|tool_call_begin|>functions.f:0<|tool_call_argument_begin|>" + arguments +
           "<|tool_call_end|>",
       "<｜tool▁call▁begin｜>function<｜tool▁sep｜>f\n```json\n" + arguments + "\n```",
       "<｜tool▁call▁begin｜>f<｜tool▁sep｜>" + arguments,
       "<|channel|>commentary to=functions.f <|constrain|>json<|message|>" + arguments,
       std::string(
           "<minimax:tool_call>\n<invoke name=\"f\">\n<parameter name=\"city\">Oslo</parameter>\n"
           "<parameter name=\"days\">3</parameter>\n</invoke>"),
       std::string("[f(city='Oslo', days=3,)]<|eot|>")}) {
    EXPECT_EQ(Score("tool-call", answer, kCall), 1) << answer;
  }
}

TEST(Checkers, ToolCallsMustBeTheReferencesAndNoOthers) {
  const std::string right = R"({"name": "f", "arguments": {"city": "Oslo", "days": 3}})";
  const std::string other = R"({"name": "g", "arguments": {}})";
  for (const std::string& answer : std::vector<std::string>{
           "", "I would call f for Oslo", right + right, right + other,
           right.substr(0, right.size() - 1),
           R"({"name": "f", "arguments": {"city": "Oslo", "days": "3"}})",
           R"({"name": "f", "arguments": {"city": "Oslo"}})",
           R"({"name": "f", "arguments": {"city": "Oslo", "days": 3, "unit": "C"}})",
           "<function=f><parameter=city>Oslo</parameter><parameter=days>3",
           std::string(5000, '{')}) {
    EXPECT_EQ(Score("tool-call", answer, kCall), 0) << answer;
  }
  EXPECT_EQ(Score("tool-call", other + right, "[" + right + "," + other + "]"), 1);
  EXPECT_EQ(Score("tool-call", "No tool is needed.", "[]"), 1);
  EXPECT_EQ(Score("tool-call", right, "[]"), 0);
  EXPECT_THROW(Score("tool-call", "", "Oslo"), InputError);
}

class Cutting : public testing::Test {
 protected:
  Tokens Ids(const std::string& text) { return codec_.Encode(text, /*add_special_tokens=*/false); }
  TaskAnswer Cut(const AnswerBounds& bounds, const std::string& text,
                 const std::string& prompt = "Q") {
    return AnswerCutter(bounds, codec_).Cut(Ids(prompt), Ids(text));
  }

  Codec codec_{Path(WINNOW_SOURCE_DIR) / "models/pocket-moe", 4096, ""};
};

TEST_F(Cutting, LeavesOutReasoningAndAllFromAStopString) {
  const AnswerBounds bounds{{"\n\n", "Q:"}};
  EXPECT_EQ(Cut(bounds, "4\nQ: next\n\n5").text, "4\n");
  EXPECT_EQ(Cut(bounds, "<think>3?\n\nno</think>\n\n(4)\n\n5").text, "(4)");
  EXPECT_EQ(Cut(bounds, "3?</think>(4)", "Q<think>\n").text, "(4)");
  EXPECT_EQ(
      Cut({},
          "<|channel|>analysis<|message|>3<|end|><|start|>assistant<|channel|>final<|message|>4")
          .text,
      "4");
  EXPECT_EQ(Cut({.keep_reasoning = true}, "<think>3</think>4").text, "<think>3</think>4");
  const TaskAnswer ended = Cut({}, "<think>3</think>4<|im_end|>");
  EXPECT_EQ(ended.text, "4");
  EXPECT_EQ(ended.raw, "4<|im_end|>");
}

TEST_F(Cutting, ReasoningThatNeverEndsGivesNoAnswer) {
  EXPECT_EQ(Cut({}, "\n<think>it is 4").text, "");
  EXPECT_EQ(Cut({}, "it is 4", "Q<think>\n").text, "");
  EXPECT_EQ(Cut({}, "it is 4", "Q<think>\n\n</think>\n\n").text, "it is 4");
}

TEST_F(Cutting, GenerationEndsAtTheFirstStopStringAfterTheReasoning) {
  const AnswerCutter cutter({{"STOP"}}, codec_);
  const Tokens ids = Ids("<think>STOP</think> four STOP more");
  size_t count = 1;
  while (!cutter.HasEnded(Ids("Q"), std::span(ids).first(count))) ++count;
  EXPECT_EQ(codec_.Decode(std::span(ids).first(count), false), "<think>STOP</think> four STOP");
}

}  // namespace
}  // namespace winnow
