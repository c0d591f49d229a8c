// Classes that are written in Python, as entries of the library's registries.

#include "calibration/plugins.h"

#include "python/core/bindings.h"
#include "strategy/answer_metric.h"
#include "strategy/load_plugin.h"
#include "strategy/planning.h"

namespace winnow::python {

// What winnow_moe.registry says about a class.
struct Registration {
  std::string kind;  // as in Plugin::names
  Description description;
  Plugin plugin;
  py::object make;  // makes an instance from {option: text}
};

// clang-format off
WINNOW_RECORD(OptionSpec, "registry", "OptionSpec", visit("name", record.name);
  visit("default", record.default_value); visit("help", record.help);
  visit("choices", record.choices););
WINNOW_RECORD(Registration, "registry", "Registration", visit("kind", record.kind);
  visit("name", record.description.name); visit("summary", record.description.summary);
  visit("source", record.description.source); visit("options", record.description.options);
  visit("file", record.plugin.path); visit("class_name", record.plugin.python_class);
  visit("fingerprint", record.plugin.sha256); visit("make", record.make););
// clang-format on

namespace {

class PythonStrategy : public Strategy {
 public:
  explicit PythonStrategy(Held object) : object_(std::move(object)) {}

  std::vector<std::string> statistics() const override {
    return CallMethod<std::vector<std::string>>(object_, "_statistic_specs");
  }
  bool reads_data() const override { return ReadAttribute<bool>(object_, "reads_data"); }
  bool merges() const override { return ReadAttribute<bool>(object_, "merges"); }
  bool keeps_router() const override { return ReadAttribute<bool>(object_, "keeps_router"); }
  int64_t WorkingBytes(const MoeShape& shape) const override {
    return CallMethod<int64_t>(object_, "working_bytes", shape);
  }
  std::optional<Narrowing> narrowing() const override {
    return ReadAttribute<std::optional<Narrowing>>(object_, "narrowing");
  }

  // The experts that are set aside are mapped copy-on-write, so that a write from Python cannot
  // crash.
  Proposal Make(std::span<const LayerView> layers, const Budget& budget) const override {
    PlanInputs inputs = layers[0].inputs;
    inputs.set_aside = Mapping::kCopyOnWrite;
    std::vector<LayerView> views;
    for (const LayerView& layer : layers)
      views.push_back({layer.layer, layer.shape, layer.protected_experts, inputs});
    const Loan loan;
    return CallMethod<Proposal>(object_, "make", LendAll(views, loan), budget);
  }

 private:
  Held object_;
};

class PythonStatistic : public Statistic {
 public:
  explicit PythonStatistic(Held object) : object_(std::move(object)) {}

  std::vector<Field> fields(const MoeShape& shape) const override {
    using Declared = std::vector<std::tuple<std::string, std::vector<int64_t>, bool>>;
    std::vector<Field> all;
    for (const auto& [name, sizes, is_max] : CallMethod<Declared>(object_, "_declared", shape))
      all.push_back({name, sizes, is_max ? Reduction::kMax : Reduction::kSum});
    return all;
  }

  void Observe(const MoeBatch& batch, Accumulators& accumulators) const override {
    const MoeBlock block = batch.block();
    const auto values = InPython([&] {
      const Loan loan;
      const py::object seen = FromPackage("batches", "MoeBatch")(
          "layer"_a = batch.layer, "first_token"_a = batch.first_token,
          "source_tokens"_a = accumulators.source_tokens(), "input"_a = batch.input,
          "router_logits"_a = batch.router_logits, "routing"_a = batch.routing,
          "outputs"_a = batch.outputs, "routed"_a = batch.routed, "block"_a = loan.Of(block));
      return Converted<std::map<std::string, Tensor>>(object_->attr("_observed")(seen),
                                                      "the result of observe()");
    });
    for (const auto& [field, value] : values) accumulators.Add(field, value);
  }

 private:
  Held object_;
};

class PythonRepair : public Repair {
 public:
  explicit PythonRepair(Held object) : object_(std::move(object)) {}

  int64_t tokens() const override { return ReadAttribute<int64_t>(object_, "tokens"); }
  bool Fit(RepairLayer& layer) const override {
    const auto fitted = CallMethod<std::optional<bool>>(object_, "fit", Loan().Of(layer));
    if (!fitted) throw InputError("fit() must return True to keep its weights, or False");
    return *fitted;
  }

 private:
  Held object_;
};

class PythonNeuronCriterion : public NeuronCriterion {
 public:
  explicit PythonNeuronCriterion(Held object) : object_(std::move(object)) {}

  KeptNeurons Keep(const Expert& expert, const Tensor& gram, int width) const override {
    return CallMethod<KeptNeurons>(object_, "_kept", expert, gram, width);
  }

 private:
  Held object_;
};

class PythonMetric : public AnswerMetric {
 public:
  explicit PythonMetric(Held object) : object_(std::move(object)) {}

  MetricStyle style() const override {
    const std::map<std::string, MetricKind> kinds = {
        {"rate", MetricKind::kRate}, {"mean", MetricKind::kMean}, {"median", MetricKind::kMedian}};
    const auto kind = ReadAttribute<std::string>(object_, "kind");
    if (!kinds.contains(kind))
      throw InputError(UnknownName("kind of metric", kind, {"rate", "mean", "median"}));
    MetricStyle style{CallMethod<std::string>(object_, "_heading"), kinds.at(kind)};
    using Fault = std::tuple<double, std::string, std::string>;
    if (const auto fault = ReadAttribute<std::optional<Fault>>(object_, "fault"))
      style.fault = {std::get<0>(*fault), std::get<1>(*fault), std::get<2>(*fault)};
    return style;
  }

  std::optional<double> Of(const PromptAnswer& answer) const override {
    return InPython([&] {
      const py::object shown = FromPackage("metrics", "PromptAnswer")(
          TextOf(answer.prompt), TextOf(answer.text), Tokens(answer.ids.begin(), answer.ids.end()),
          answer.stopped);
      return Converted<std::optional<double>>(object_->attr("of")(shown), "the result of of()");
    });
  }

 private:
  Held object_;
};

class PythonChecker : public Checker {
 public:
  explicit PythonChecker(Held object) : object_(std::move(object)) {}

  Mark Check(const TaskAnswer& answer, std::string_view reference) const override {
    const auto mark = CallMethod<std::variant<Mark, double>>(object_, "check", answer, reference);
    return std::holds_alternative<Mark>(mark) ? std::get<Mark>(mark) : Mark{std::get<double>(mark)};
  }

 private:
  Held object_;
};

// Calls `use` with the registry of this kind, and the class that stands in it for a Python object.
template <typename Use>
void WithRegistry(const std::string& kind, const Use& use) {
  if (kind == "method") return use(StrategyRegistry(), std::type_identity<PythonStrategy>());
  if (kind == "statistic") return use(StatisticRegistry(), std::type_identity<PythonStatistic>());
  if (kind == "repair") return use(RepairRegistry(), std::type_identity<PythonRepair>());
  if (kind == "metric") return use(MetricRegistry(), std::type_identity<PythonMetric>());
  if (kind == "checker") return use(CheckerRegistry(), std::type_identity<PythonChecker>());
  use(NeuronCriterionRegistry(), std::type_identity<PythonNeuronCriterion>());
}

// Does nothing unless Python registered the name.
void Unregister(const std::string& kind, const std::string& name) {
  const py::gil_scoped_acquire gil;  // for those who read a registry without taking a turn
  const Plugin* plugin = PluginOf(kind, name);
  if (plugin == nullptr || plugin->python_class.empty()) return;
  WithRegistry(kind, [&](auto& registry, auto /*adapter*/) { registry.Remove(name); });
  ForgetPlugin(kind, name);
}

// Replaces what Python had registered under the name.
void Register(const Registration& registration) {
  const py::gil_scoped_acquire gil;  // as in Unregister()
  const std::string& kind = registration.kind;
  const Description& description = registration.description;
  // A repair's options are every method's, and there they have its name in front.
  const std::string prefix = kind == "repair" ? description.name + "_" : "";
  const Held make = Hold(registration.make);
  const auto instance = [make, prefix, specs = description.options](const Options& options) {
    std::map<std::string, std::string> texts;
    for (const OptionSpec& spec : specs) texts[spec.name] = options.Text(prefix + spec.name);
    return InPython([&] { return Hold((*make)(texts)); });
  };
  Unregister(kind, description.name);
  WithRegistry(kind, [&]<typename Adapter>(auto& registry, std::type_identity<Adapter>) {
    if (const std::string fault = registry.WhyRefused(description); !fault.empty())
      throw InputError(fault);
    registry.Add(description, [instance](const Options& options) {
      return std::make_unique<Adapter>(instance(options));
    });
  });
  Plugin plugin = registration.plugin;
  plugin.names = {{kind, {description.name}}};
  RecordPlugin(std::move(plugin));
  try {
    if (kind == "repair") CheckRepairNames({description.name});
  } catch (const InputError&) {
    Unregister(kind, description.name);
    throw;
  }
}

}  // namespace

void BindPlugins(py::module_& module) {
  module.def("register", AsCall(&Register), "caller"_a, "registration"_a,
             "Adds a class to a registry, in place of any that Python had added under its name.");
  module.def("unregister", AsCall(&Unregister), "caller"_a, "kind"_a, "name"_a,
             "Removes a class that Python has added.");
  module.def("load_plugin", AsCall(&LoadPlugin), "caller"_a, "path"_a,
             "Loads a shared object, or runs a Python file.");
}

}  // namespace winnow::python
