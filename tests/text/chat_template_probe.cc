// Answers each line of JSON on standard input with {"text"} or {"error"}. A request is either
// {"source", "variables", "date"}, for a bare template, or
// {"folder", "messages", "add_generation_prompt", "variables", "date"}, for a model's.

#include <iostream>

#include "text/chat_template.h"
#include "text/jinja/template.h"

namespace winnow {
namespace {

std::string Render(const Json& request) {
  const auto date = Get<std::string>(request, "date");
  const Json& given = Member(request, "variables");
  if (const auto folder = Find<std::string>(request, "folder")) {
    return ChatTemplate(*folder).Render(Member(request, "messages"),
                                        {Get<bool>(request, "add_generation_prompt"), date, given});
  }
  jinja::Template::Variables variables;
  for (const auto& [name, value] : given.get_ref<const Json::object_t&>()) {
    variables.emplace_back(name, &value);
  }
  absl::CivilDay day;
  if (!absl::ParseCivilTime(date, &day)) throw InputError("bad date: ", date);
  return jinja::Template(Get<std::string>(request, "source"), "source").Render(variables, day);
}

}  // namespace
}  // namespace winnow

int main() {
  for (std::string line; std::getline(std::cin, line);) {
    winnow::Json answer;
    try {
      answer["text"] = winnow::Render(winnow::ParseJson(line));
    } catch (const winnow::InputError& error) {
      answer["error"] = error.what();
    }
    std::cout << winnow::DumpLine(answer) << '\n';
  }
}
