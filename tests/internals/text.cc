// Bare Jinja templates, and every kind of row that is read from a file.

#include <limits>

#include "tests/internals/internals.h"
#include "text/choices.h"
#include "text/dataset.h"
#include "text/jinja/template.h"
#include "text/question_graph.h"

namespace winnow::python {
namespace {

constexpr absl::CivilDay kDay(2024, 2, 9);

// Returns {"text"} or {"error"}.
Json RenderJinja(const std::string& source, const Json& given) {
  return OrError([&]() -> Json {
    jinja::Template::Variables variables;
    for (const auto& [name, value] : given.get_ref<const Json::object_t&>())
      variables.emplace_back(name, &value);
    return {{"text", jinja::Template(source, "source").Render(variables, kDay)}};
  });
}

// The request's "kind" is "rows", "sequences", "prompts", "choices" or "graph". It has the members
// of a DataSpec, and "samples", "seed", "length" and "pack". The answer has "items" and their
// "places".
Json ReadAsAsked(const Json& request, Codec& codec) {
  const DataSpec spec{request["path"],
                      request.value("subset", ""),
                      request.value("split", ""),
                      request.value("format", ""),
                      request.value("fields", Json::object()),
                      request.value("first", 0),
                      request.value("template_args", Json::object())};
  const Selection selection{request.value("samples", 0), request.value("seed", uint64_t{0})};
  const int length = request.value("length", std::numeric_limits<int>::max());
  const std::string kind = request.value("kind", "rows");
  Json answer = {{"items", Json::array()}, {"places", Json::array()}};
  const auto add = [&](const Json& item, const std::string& place) {
    answer["items"].push_back(item);
    answer["places"].push_back(place);
  };
  if (kind == "rows") {
    for (const Row& row : ReadRows(spec, codec, selection)) add(row.ids, row.place);
  } else if (kind == "sequences") {
    const auto [rows, cut] =
        ReadSequences(spec, codec, {selection, length, request.value("pack", false)});
    for (const Row& row : rows) add(row.ids, row.place);
    answer["cut"] = {cut.rows, cut.tokens};
  } else if (kind == "prompts") {
    for (const Prompt& one : ReadPrompts(spec, codec, length, selection)) add(one.ids, one.place);
  } else if (kind == "choices") {
    for (const ChoiceItem& item : ReadChoiceItems(spec, "", selection)) {
      add({item.context, item.choices, item.right}, item.place);
    }
  } else {
    answer["items"] = GraphToJson(ReadQuestionGraph(spec));
  }
  return answer;
}

Json ReadData(Codec& codec, const Json& request) {
  return OrError([&] { return ReadAsAsked(request, codec); });
}

}  // namespace

void BindTextInternals(py::module_& module) {
  py::class_<Codec>(module, "Codec").def(py::init([](const Path& model) {
    return Codec(model, std::numeric_limits<int>::max(), absl::FormatCivilTime(kDay));
  }));
  module.def("render_jinja", AsCall(&RenderJinja));
  module.def("read_data", AsCall(&ReadData));
}

}  // namespace winnow::python
