// A model's weights and its statistics, as tensors that Python may write to.

#include "commands/in_memory/operations.h"
#include "python/core/bindings.h"

namespace winnow::python {
namespace {

// A variant over a mapping of its own, in which writes change neither the files nor the model.
class Weights {
 public:
  explicit Weights(const OpenModel& model)
      : variant_(std::make_shared<Checkpoint>(model.named().checkpoint()->folder(),
                                              model.named().config(), Mapping::kCopyOnWrite),
                 model.plan() ? *model.plan() : Plan()) {}

  const Checkpoint& checkpoint() const { return variant_.checkpoint(); }

  NamedTensors Stored() const {
    NamedTensors tensors;
    for (const auto& [name, file] : checkpoint().shards().locations())
      tensors[name] = checkpoint().shards().Get(name);
    return tensors;
  }

  // A computed expert may be mapped read-only, or be the plan's own.
  Expert ExpertAt(int layer, int slot) const {
    const std::vector<Slot>& slots = SlotsOf(layer);
    if (slot < 0 || slot >= std::ssize(slots))
      throw py::index_error(
          Concat("layer ", layer, " has no slot ", slot, " among ", slots.size()));
    const int index = slots[slot].expert;
    const Expert expert = variant_.ExpertAt(layer, index);
    return variant_.IsCopy(layer, index) ? expert : Cloned(expert);
  }

  Tensor Router(int layer) const {
    SlotsOf(layer);
    return variant_.RouterTensor(layer, checkpoint().layout().router).clone();
  }

 private:
  const std::vector<Slot>& SlotsOf(int layer) const {
    if (!checkpoint().config().IsMoe(layer))
      throw py::index_error(Concat("layer ", layer, " has no experts"));
    return variant_.plan().layers.at(layer).slots;
  }

  Variant variant_;
};

Weights MapWeights(const OpenModel& model) {
  model.Reopen();
  return Weights(model);
}

Statistics LoadStatistics(const OpenModel& model, const std::vector<Path>& paths) {
  return ReadStatistics(paths, *model.named().checkpoint(), Mapping::kCopyOnWrite);
}

// The tensor itself if there is one source, and otherwise the sources' blend.
Tensor FieldOf(const Statistics& statistics, const std::string& statistic,
               const std::string& field) {
  const std::string key = StatisticRegistry().Make(statistic).spec + "/" + field;
  if (!std::ranges::all_of(statistics.sources,
                           [&](const auto& one) { return one.fields.contains(key); }))
    throw py::key_error(key);
  if (statistics.sources.size() == 1) return statistics.sources[0].fields.at(key);
  std::vector<Tensor> layers;
  layers.reserve(statistics.layers.size());
  for (const int layer : statistics.layers)
    layers.push_back(statistics.Get(layer, statistic, field));
  return at::stack(layers);
}

}  // namespace

void BindWeights(py::module_& module) {
  py::class_<Weights>(module, "Weights",
                      "A model's weights, on the CPU. Those that are stored as they are used are "
                      "mapped, and not copied.\n\n"
                      "A write to one changes neither the files nor the model.")
      .def("expert", &Weights::ExpertAt, "layer"_a, "slot"_a, WithoutGil(),
           "Returns the expert that a slot of the router leads to, decoded if it is quantised.")
      .def("router", &Weights::Router, "layer"_a, WithoutGil(),
           "Returns a copy of a router's weight [slots, hidden].")
      .def(
          "embedding", [](const Weights& weights) { return weights.checkpoint().Embedding(); },
          "Returns the token embedding [vocabulary, hidden].")
      .def(
          "head", [](const Weights& weights) { return weights.checkpoint().OutputHead(); },
          WithoutGil(), "Returns the output head [vocabulary, hidden].")
      .def("stored", &Weights::Stored,
           "Returns the checkpoint's tensors by name, as they are stored. No plan applies to "
           "these.");
  module.def("map_weights", AsCall(&MapWeights), "caller"_a, "model"_a,
             "Maps the model's files anew.");

  py::class_<SourceStatistics>(module, "SourceStatistics",
                               "What was measured on one source of data.")
      .def_readonly("name", &SourceStatistics::name, "The source's name.")
      .def_readonly("sequences", &SourceStatistics::sequences, "Its number of sequences.")
      .def_readonly("tokens", &SourceStatistics::tokens, "Its number of tokens.")
      .def_readonly("fields", &SourceStatistics::fields,
                    "By STATISTIC/FIELD: float64 [MoE layers, ...]. They are not copies.");
  py::class_<Statistics, std::shared_ptr<Statistics>>(module, "Statistics",
                                                      "The result of a calibration.")
      .def_readonly("layers", &Statistics::layers, "The decoder layers that have experts.")
      .def_readonly("sources", &Statistics::sources, "Each source's statistics.");
  module.def("load_statistics", AsCall(&LoadStatistics), "caller"_a, "model"_a, "paths"_a,
             "Reads and combines files of statistics.");
  module.def("save_statistics", AsCall(&SaveStatistics), "caller"_a, "statistics"_a, "path"_a,
             "force"_a, "Writes a file of statistics.");
  // It takes no turn, so that any thread may read. The GIL guards the registry meanwhile.
  module.def("statistic", &FieldOf, "statistics"_a, "statistic"_a, "field"_a,
             "Returns a field, over all sources.");
}

}  // namespace winnow::python
