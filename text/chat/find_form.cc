#include "text/chat/find_form.h"

#include <optional>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include "text/chat/marks.h"
#include "text/chat/tools.h"

namespace winnow {
namespace {

using Forms = std::vector<ChatForm>;
using Trials = std::vector<std::vector<const char*>>;  // chats, as lists of turns

constexpr char kUser[] = R"({"role": "user", "content": "a"})";
constexpr char kDeveloper[] = R"({"role": "developer", "content": "a"})";
constexpr char kAnswer[] = R"({"role": "assistant", "content": "a"})";
constexpr char kReasoned[] = R"({"role": "assistant", "content": "a", "reasoning": "a"})";
constexpr char kTagged[] = R"({"role": "assistant", "content": "<think>a</think>a"})";
constexpr char kResult[] = R"({"role": "tool", "content": "a"})";
constexpr char kProbeCall[] =
    R"({"role": "assistant", "tool_calls": {"name": "f", "args": {"x": 1}}})";
constexpr char kTwoCalls[] =
    R"({"role": "assistant", "tool_calls": [{"name": "f"}, {"name": "f"}]})";
constexpr char kReasonedCall[] =
    R"({"role": "assistant", "reasoning": "a", "tool_calls": {"name": "f"}})";
constexpr char kWordyCall[] =
    R"({"role": "assistant", "content": "a", "reasoning": "a", "tool_calls": {"name": "f"}})";
constexpr char kWholeTool[] = R"({"name": "f", "description": "a", "parameters": {"type": "object",
    "properties": {"x": {"type": "integer", "description": "a"}}, "required": ["x"]}})";
constexpr char kLeastTool[] = R"({"name": "f"})";

// Each of the forms with each of the values. Those that come first are preferred.
template <typename Value>
Forms Varied(const Forms& forms, Value ChatForm::*member,
             const std::vector<Value>& values = {false, true}) {
  Forms varied;
  for (const Value& value : values) {
    for (const ChatForm& form : forms) varied.emplace_back(form).*member = value;
  }
  return varied;
}

// Whether the template has printed a structure that it should have taken apart, or has encoded
// arguments that were JSON already.
bool IsGarbled(const std::string& text) {
  const std::string mark = kEndOfMark;
  for (const std::string& sign : std::vector<std::string>{
           mark + "': '", mark + R"(\": \")", "'type': 'text'", R"("type": "text")",
           "'type': 'thinking'", R"("type": "thinking")"}) {
    if (absl::StrContains(text, sign)) return true;
  }
  return false;
}

std::string WithoutSpaces(std::string text) {
  std::erase_if(text, [](char letter) { return absl::ascii_isspace(letter); });
  return text;
}

// Settles one trait after another, each with those before it in place.
class FormFinder {
 public:
  explicit FormFinder(const RenderFunction& render) : render_(render) {}

  ChatForm Find(bool with_tools) {
    if (with_tools) tools_ = ToolsOf(kWholeTool);
    Forms forms = Varied({form_}, &ChatForm::content_as_parts);
    if (with_tools) {
      using enum ChatForm::Tools;
      forms = Varied(forms, &ChatForm::tools, {kWrapped, kBare, kInSystemTurn});
    }
    // A template that fails on everything is left to fail on the real chat.
    if (!Choose(forms, {{kUser}})) return form_;
    Try(&ChatForm::developer_as_system, {{kDeveloper, kUser}});
    FindCalls();
    FindReasoning();
    if (with_tools) {
      tools_ = ToolsOf(kLeastTool);
      Try(&ChatForm::needs_whole_schemas, {{kUser}});
    }
    return form_;
  }

 private:
  static Json ToolsOf(const char* tool) { return CanonicalTools(ParseJson(tool), "tools"); }

  MarkedChat Marked(const std::vector<const char*>& turns) const {
    return MarkedChat(
        {CanonicalTurns(ParseJson("[" + absl::StrJoin(turns, ", ") + "]"), "messages"), tools_});
  }

  std::optional<std::string> Rendered(const MarkedChat& marked, const ChatForm& form) const {
    try {
      return render_(InForm(marked.chat(), form));
    } catch (const InputError&) {
      return std::nullopt;
    }
  }

  // A point for rendering at all, and one for each part that is shown. Garbled text gets only the
  // first.
  size_t Score(const MarkedChat& marked, const ChatForm& form) const {
    const std::optional<std::string> text = Rendered(marked, form);
    if (!text) return 0;
    return 1 + (IsGarbled(*text) ? 0 : marked.size() - marked.MissingFrom(*text).size());
  }

  // Adopts the first form of the highest score. False if all of them fail.
  bool Choose(const Forms& forms, const Trials& trials) {
    std::vector<MarkedChat> chats;
    size_t perfect = 0;
    for (const auto& turns : trials) perfect += 1 + chats.emplace_back(Marked(turns)).size();
    size_t best = 0;
    for (size_t i = 0; i < forms.size() && best < perfect; ++i) {
      size_t score = 0;
      for (const MarkedChat& marked : chats) score += Score(marked, forms[i]);
      if (score <= best) continue;
      best = score;
      form_ = forms[i];
    }
    return best > 0;
  }

  void Try(bool ChatForm::*trait, const Trials& trials) { Choose(Varied({form_}, trait), trials); }

  // One of these traits can hide another, so all their combinations are tried.
  void FindCalls() {
    Forms forms = {form_};
    for (const auto trait : {&ChatForm::arguments_as_text, &ChatForm::null_beside_calls,
                             &ChatForm::needs_ids, &ChatForm::bare_calls}) {
      forms = Varied(forms, trait);
    }
    Choose(forms, {{kUser, kProbeCall}, {kUser, kProbeCall, kResult, kAnswer}});
    Try(&ChatForm::one_call_a_turn, {{kUser, kTwoCalls, kResult, kResult}});
  }

  // Most templates would print <think> tags like any text. The model knows them only if its
  // template opens one for it, or clears them from earlier turns.
  bool KnowsTags() const {
    const MarkedChat marked = Marked({kUser, kTagged, kUser});
    const std::optional<std::string> text = Rendered(marked, form_);
    if (!text) return false;
    for (const MarkedChat::Part& part : marked.MissingFrom(*text)) {
      if (part.kind == ChatPart::kReasoning) return true;
    }
    return WithoutSpaces(*text).ends_with(kOpenThought);
  }

  void FindReasoning() {
    using enum ChatForm::Reasoning;
    const std::vector<std::string> keys(kReasoningKeys.begin(), kReasoningKeys.end());
    Forms forms = Varied({form_}, &ChatForm::reasoning_key, keys);
    forms.emplace_back(form_).reasoning = kAsPart;
    if (KnowsTags()) forms.emplace_back(form_).reasoning = kInTags;
    Choose(forms, {{kUser, kReasoned}, {kUser, kReasonedCall}});
    if (!Rendered(Marked({kUser, kWordyCall}), form_))
      Try(&ChatForm::one_text_beside_calls, {{kUser, kWordyCall}});

    // Tags are left to a template that reads them itself, or that has no other place for reasoning.
    const MarkedChat tagged = Marked({kUser, kTagged});
    ChatForm lifting = form_;
    lifting.lifts_tags = true;
    if (Score(tagged, lifting) < std::max<size_t>(Score(tagged, form_), 1)) return;
    form_.lifts_tags = WithoutSpaces(Rendered(tagged, form_).value_or("")) !=
                       WithoutSpaces(*Rendered(tagged, lifting));
  }

  const RenderFunction& render_;
  Json tools_;
  ChatForm form_;
};

}  // namespace

ChatForm FindForm(const RenderFunction& render, bool with_tools) {
  return FormFinder(render).Find(with_tools);
}

}  // namespace winnow
