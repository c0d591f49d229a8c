// Tokenizers and chat templates.

#include "commands/commands.h"
#include "hub/hub.h"
#include "python/core/bindings.h"
#include "python/core/data.h"
#include "text/chat_template.h"

namespace winnow::python {
namespace {

Path FetchDescription(const std::string& model) { return ResolveModel(model, Fetch::kDescription); }

std::vector<Tokens> Tokenize(const std::string& model, const SourceSpec& source,
                             const Settings& settings) {
  std::vector<Tokens> rows;
  TokenizeFile({model, source.data, source.samples, source.max_length, source.pack}, settings,
               [&](const Tokens& ids) { rows.push_back(ids); });
  return rows;
}

}  // namespace

void BindText(py::module_& module) {
  py::class_<Tokenizer>(module, "Tokenizer", "The tokenizer.json or tiktoken.model of a folder.")
      .def(py::init<const Path&>(), "folder"_a, WithoutGil(), "Reads the file.")
      .def("encode", &Tokenizer::Encode, "text"_a, "add_special_tokens"_a, WithoutGil(),
           "Returns the ids of a text.")
      .def(
          "decode",
          [](const Tokenizer& tokenizer, const Tokens& ids, bool skip) {
            return tokenizer.Decode(ids, skip);
          },
          "ids"_a, "skip_special_tokens"_a, WithoutGil(), "Returns the text of the ids.")
      .def_property_readonly("size", &Tokenizer::size, "The highest id, plus one.");
  py::class_<ChatTemplate>(module, "ChatTemplate", "The chat template of a folder.")
      .def(py::init<const Path&>(), "folder"_a, WithoutGil(), "Reads and parses the template.")
      .def(
          "render",
          [](const ChatTemplate& chat, const Json& messages, bool prompt, const std::string& date,
             const Json& variables) {
            return chat.Render(messages, {prompt, date, variables});
          },
          "messages"_a, "add_generation_prompt"_a, "date"_a, "variables"_a, WithoutGil(),
          "Returns the text of a chat.");
  module.def("special_tokens", &ReadSpecialTokens, "folder"_a,
             "Returns the text of each special token, by name.");
  module.def("fetch_description", AsCall(&FetchDescription, Turn::kAtOnce), "caller"_a, "model"_a,
             "Returns a model's folder, with all but its weights downloaded.");
  module.def("tokenize", AsCall(&Tokenize, Turn::kAtOnce), "caller"_a, "model"_a, "data"_a,
             "settings"_a, "Returns the token ids of each row or sequence.");
}

}  // namespace winnow::python
