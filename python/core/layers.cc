// What a strategy is given: a view of each layer, and a way to run the model on the data.

#include "python/core/bindings.h"
#include "strategy/model_runner.h"
#include "strategy/planning.h"

namespace winnow::python {
namespace {

void BindLayerView(py::module_& module) {
  using View = const LayerView;
  py::class_<LentLayer>(
      module, "LayerView",
      "One MoE layer, as a strategy sees it. Every tensor that it gives is a copy.")
      .def_property_readonly(
          "index", [](const LentLayer& layer) { return layer->layer; },
          "Its number among all layers of the decoder, dense ones included.")
      .def_property_readonly(
          "shape", [](const LentLayer& layer) { return layer->shape; }, "Its sizes.")
      .def_property_readonly(
          "protected_experts", [](const LentLayer& layer) { return layer->protected_experts; },
          "The experts that may be neither dropped nor merged, under `protect=true`.")
      .def_property_readonly("device", Through<View>(&LayerView::device),
                             "The device that the user chose, for heavy arithmetic.")
      .def("get", Through<View>(&LayerView::Get), "statistic"_a, "field"_a = "sum",
           "Returns a field of one of the strategy's `statistics`: float64, on the CPU.")
      .def("mean_per_routed_token", Through<View>(&LayerView::MeanPerRoutedToken), "statistic"_a,
           "Returns [experts]: the statistic's sum over the number of tokens that an expert got.")
      .def("protected_first", Through<View>(&LayerView::ProtectedFirst), "scores"_a,
           "Returns `scores` [experts] in float64, with infinity for each protected expert.")
      .def(
          "expert",
          [](const LentLayer& layer, int index) {
            if (index < 0 || index >= layer->shape.experts)
              throw py::index_error(
                  Concat("there is no expert ", index, " among ", layer->shape.experts));
            return layer->ExpertAt(index);
          },
          "index"_a, WithoutGil(), "Returns an expert's weights on the CPU, decoded if quantised.")
      .def("set_aside", Through<View>(&LayerView::SetAside), "expert"_a,
           "Returns the expert rounded and mapped from the disk, so that it needs no memory.")
      .def("router", Through<View>(&LayerView::Router),
           "Returns the router's weight [experts, hidden], on the CPU.");
}

void BindSample(py::module_& module) {
  py::class_<Sample>(module, "Sample", "Sequences of calibration tokens.")
      .def(py::init([](const std::vector<Tokens>& sequences) {
             return Sample{sequences, std::vector<size_t>(sequences.size())};
           }),
           "sequences"_a, "Makes one from token ids of your own.")
      .def_readonly("sequences", &Sample::sequences, "The token ids of each.")
      .def_property_readonly("tokens", &Sample::tokens, "The number of tokens in all of them.")
      .def("take", &Sample::Take, "count"_a, "Removes the first `count` tokens, and returns them.")
      .def("spread", &Sample::Spread, "count"_a,
           "Returns at most `count` of the tokens, from many sequences.")
      .def("shuffled", &Sample::Shuffled, "seed"_a, "Returns the sequences in another order.");
}

// A ModelRunner that is valid as long as the layers that it was made from.
class Runner {
 public:
  explicit Runner(std::vector<LentLayer> layers)
      : lent_(std::move(layers)), views_(ViewsOf(lent_)) {}

  ModelRunner get() const {
    *lent_[0];  // throws if the loan has ended
    return ModelRunner(views_);
  }

  // Returns get(), or throws an InputError if the model cannot read the sample.
  ModelRunner For(const Sample& sample) const {
    const ModelRunner runner = get();
    const int vocabulary = views_[0].inputs.checkpoint->config().vocabulary;
    const auto is_readable = [&](const Tokens& ids) {
      return !ids.empty() && std::ranges::min(ids) >= 0 && std::ranges::max(ids) < vocabulary;
    };
    if (sample.sequences.empty() || !std::ranges::all_of(sample.sequences, is_readable))
      throw InputError("a sample needs sequences, each with ids from 0 to ", vocabulary - 1);
    return runner;
  }

 private:
  std::vector<LentLayer> lent_;
  std::vector<LayerView> views_;
};

using LayerWork = py::typing::Callable<Tensor(int, Lent<const MoeBlock>, Tensor)>;

std::vector<Tensor> ForEachLayer(const Runner& runner, const std::string& name,
                                 const Sample& sample, const LayerWork& work,
                                 int64_t bytes_per_token) {
  return runner.For(sample).ForEachLayer(
      name, sample, bytes_per_token, [&](size_t index, const BlockInputs& inputs) {
        return InPython([&] {
          const Loan loan;
          auto result = Converted<Tensor>(work(index, loan.Of(inputs.block), inputs.input.clone()),
                                          "the result of `work`");
          if (!result.defined()) throw InputError("`work` must return a tensor");
          return result;
        });
      });
}

using GradientWork = py::typing::Callable<py::object(int, int, BlockGradients)>;

void Gradients(const Runner& runner, const Sample& sample, const GradientWork& work,
               int64_t kept_bytes) {
  runner.For(sample).Gradients(sample, kept_bytes,
                               [&](size_t index, size_t sequence, const BlockGradients& gradients) {
                                 InPython([&] { work(index, sequence, gradients); });
                               });
}

void BindRunner(py::module_& module) {
  py::class_<Runner>(module, "ModelRunner",
                     "Runs the original model for a strategy whose `reads_data` is true.\n\n"
                     "A call that takes a `name` saves its result, for resuming, under that name.")
      .def(py::init<std::vector<LentLayer>>(), "layers"_a,
           "`layers` are those that `make` was given.")
      .def(
          "data", [](const Runner& runner) { return runner.get().Data(); }, WithoutGil(),
          "Returns all the calibration data, which must have 256 tokens or more.")
      .def("for_each_layer", &ForEachLayer, "name"_a, "sample"_a, "work"_a, "bytes_per_token"_a = 0,
           WithoutGil(),
           "Returns `work(index, block, x)` for each MoE layer, where `x` is the block's input.")
      .def(
          "divergences",
          [](const Runner& runner, const std::string& name, const Sample& sample,
             const std::vector<std::vector<LayerPlan>>& candidates) {
            return runner.For(sample).Divergences(name, sample, candidates);
          },
          "name"_a, "sample"_a, "candidates"_a, WithoutGil(),
          "Returns each sequence's share of each candidate's mean KL from the original.")
      .def("gradients", &Gradients, "sample"_a, "work"_a, "kept_bytes"_a = 0, WithoutGil(),
           "Calls `work(index, sequence, gradients)` for each MoE layer, the last first.\n\n"
           "A sequence's loss is its sum of -log p. Do not write to the gradients.");
}

}  // namespace

std::vector<LentLayer> LendAll(std::span<const LayerView> layers, const Loan& loan) {
  std::vector<LentLayer> lent;
  for (const LayerView& layer : layers) lent.push_back(loan.Of(layer));
  return lent;
}

std::vector<LayerView> ViewsOf(const std::vector<LentLayer>& layers) {
  if (layers.empty()) throw InputError("the list of layers is empty");
  std::vector<LayerView> views;
  views.reserve(layers.size());
  for (const LentLayer& layer : layers) views.push_back(*layer);
  return views;
}

void BindLayers(py::module_& module) {
  BindLayerView(module);
  BindSample(module);
  BindRunner(module);
}

}  // namespace winnow::python
