// Fetching files that are no real model.

#include "hub/hub.h"

#include "hub/client.h"
#include "tests/internals/internals.h"

namespace winnow::python {
namespace {

// Fetches the "description" or "everything" for each step, within one context. Returns {"folders"}
// or
// {"error"}.
Json Resolve(const std::string& model, const std::vector<std::string>& steps) {
  return OrError([&]() -> Json {
    Json folders = Json::array();
    for (const std::string& step : steps)
      folders.push_back(
          ResolveModel(model, step == "description" ? Fetch::kDescription : Fetch::kEverything));
    return {{"folders", folders}};
  });
}

// Receives a file from `offset` on, without keeping it. Returns {"reached"} or {"error"}.
Json Receive(const std::string& model, const std::string& path, int64_t size, int64_t offset) {
  return OrError([&]() -> Json {
    HubClient client(ReadHubEnvironment(), ParseHubName(model).value(), /*hurry=*/false);
    client.Download(client.Commit(), {path, size}, offset, [&](int64_t at, std::string_view piece) {
      if (at != offset) throw InputError("expected byte ", offset, ", and got ", at);
      offset += std::ssize(piece);
    });
    return {{"reached", offset}};
  });
}

}  // namespace

void BindHubInternals(py::module_& module) {
  module.def("resolve_model", AsCall(&Resolve));
  module.def("receive_file", AsCall(&Receive));
}

}  // namespace winnow::python
