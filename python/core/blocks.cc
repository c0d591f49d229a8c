// What a statistic and a repair are given: MoE blocks, their experts, and layers under repair.

#include "python/core/bindings.h"

namespace winnow::python {
namespace {

void BindLoadedExpert(py::module_& module) {
  using Expert = const LoadedExpert;
  py::class_<Lent<Expert>>(module, "LoadedExpert",
                           "An expert on the device, during a call from `for_each_expert`.")
      .def_property_readonly("slots", Through<Expert>(&LoadedExpert::slots),
                             "The router slots that lead to it: one, unless it was merged before.")
      .def("weights", Through<Expert>(&LoadedExpert::Weights), "Returns a copy of its weights.")
      .def("activations", Through<Expert>(&LoadedExpert::Activations), "x"_a,
           "Returns [tokens, width]: its neurons' activations on `x` [tokens, hidden].")
      .def("output", Through<Expert>(&LoadedExpert::Output), "x"_a,
           "Returns [tokens, hidden]: its output on `x` [tokens, hidden], without any gate.");
}

void BindBlock(py::module_& module) {
  using Block = const MoeBlock;
  using Visit = py::typing::Callable<py::object(Lent<const LoadedExpert>)>;
  py::class_<Lent<Block>>(module, "MoeBlock",
                          "One layer's router and routed experts. All tensors are on the device.")
      .def("logits", Through<Block>(&MoeBlock::Logits), "x"_a,
           "Returns the router's logits [tokens, slots] for `x` [tokens, hidden].")
      .def("scores", Through<Block>(&MoeBlock::Scores), "logits"_a,
           "Returns the softmax or the sigmoid of the logits, as the model takes it.")
      .def("route", Through<Block>(&MoeBlock::Route), "logits"_a,
           "Returns the choices and gates that the model makes from these logits.")
      .def("route_without", Through<Block>(&MoeBlock::RouteWithout), "absent"_a, "logits"_a,
           "Routes as if the `absent` slots, bool [slots] or [tokens, slots], had been pruned.")
      .def(
          "for_each_expert",
          [](const Lent<Block>& block, const Visit& visit) {
            const py::gil_scoped_release without_gil;
            block->ForEachExpert(
                [&](const LoadedExpert& expert) { InPython([&] { visit(Loan().Of(expert)); }); });
          },
          "visit"_a,
          "Calls `visit` with each expert. If memory is short, few are loaded at a time.");
}

void BindTrainer(py::module_& module) {
  using Trainer = Lent<ExpertTrainer>;
  py::class_<Trainer>(module, "ExpertTrainer",
                      "Trains copies of some experts by Adam, and with all of them the router too.")
      .def(
          "output",
          [](const Trainer& trainer, const Tensor& x) {
            Tensor total =
                at::zeros({x.size(0), trainer->output_size()}, x.options().dtype(at::kFloat));
            trainer->AddOutput(x, 1, total);
            return total;
          },
          "x"_a, WithoutGil(),
          "Returns float32 [tokens, hidden]: the gated sum of its experts' outputs on `x`.")
      .def(
          "train",
          [](const Trainer& trainer, const Examples& examples, const Tensor& order, double first,
             double last) { trainer->Train(examples, order, first, last); },
          "examples"_a, "order"_a, "first_rate"_a, "last_rate"_a, WithoutGil(),
          "Makes one pass over the examples in `order`, which holds int64 indices.\n\n"
          "The rate changes linearly, and counts in standard deviations of each weight tensor.")
      .def(
          "experts",
          [](const Trainer& trainer) {
            std::vector<Expert> experts;
            trainer->ForEachExpert([&](const Expert& one) { experts.push_back(Cloned(one)); });
            return experts;
          },
          WithoutGil(), "Returns copies of its experts, in float32.")
      .def(
          "router", [](const Trainer& trainer) { return trainer->RouterWeight().detach().clone(); },
          WithoutGil(), "Returns a copy of the router's weight: float32 [slots, hidden].");
}

void BindRepairLayer(py::module_& module) {
  using Layer = Lent<RepairLayer>;
  py::class_<Layer>(module, "RepairLayer",
                    "One MoE layer of a variant, while it is being repaired.")
      .def_property_readonly("size", Through<RepairLayer>(&RepairLayer::size),
                             "Its numbers of experts and examples, and the memory for the repair.")
      .def_property_readonly("seed", Through<RepairLayer>(&RepairLayer::seed),
                             "A seed for this layer's random choices.")
      .def_property_readonly("examples", Through<RepairLayer>(&RepairLayer::examples),
                             "This rank's examples. A repair may write only to their targets.")
      .def("add_other_shares", Through<RepairLayer>(&RepairLayer::AddOtherShares), "sum"_a,
           "Turns a sum over this rank's examples into that over all ranks', in place.")
      .def(
          "trainer",
          [](const Layer& layer, int64_t first, std::optional<int64_t> given_end, int64_t batch) {
            const int64_t experts = layer->size().experts;
            const int64_t end = given_end.value_or(experts);
            if (first < 0 || first >= end || end > experts || batch < 1)
              throw InputError("a trainer needs 0 <= first < end <= ", experts, ", and a batch");
            return layer.AlsoOwning<ExpertTrainer>(layer->Trainer(first, end, batch));
          },
          "first"_a = 0, "end"_a = py::none(), "batch"_a = 512, WithoutGil(),
          "Returns a trainer that starts from the experts [first, end), by default all of them.")
      .def(
          "replace_expert",
          [](const Layer& layer, int64_t index, const Expert& expert) {
            layer->ReplaceExpert(index, expert);
          },
          "index"_a, "expert"_a, WithoutGil(),
          "Gives an expert new weights, which are rounded to the checkpoint's type.")
      .def(
          "replace_router",
          [](const Layer& layer, const Tensor& weight) { layer->ReplaceRouter(weight.detach()); },
          "weight"_a, WithoutGil(), "Gives the router a new weight [slots, hidden].")
      .def(
          "show_progress", [](const Layer& layer, double share) { layer->ShowProgress(share); },
          "share"_a, WithoutGil(), "Moves the progress bar to `share` of this layer, from 0 to 1.");
}

}  // namespace

void BindBlocks(py::module_& module) {
  BindLoadedExpert(module);
  BindBlock(module);
  BindTrainer(module);
  BindRepairLayer(module);
}

}  // namespace winnow::python
