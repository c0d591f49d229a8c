#include "calibration/calibrate.h"

#include <absl/strings/str_cat.h>
#include <c10/util/accumulate.h>

#include "calibration/plugins.h"
#include "engine/pass.h"

namespace winnow {
namespace {

using Instances = std::vector<Registry<Statistic>::Instance>;

// What a plugin's statistic is shown. If it writes to the copy, no other statistic sees that.
MoeBatch CopyOf(const MoeBatch& batch) {
  MoeBatch copy = batch;
  for (Tensor* tensor :
       {&copy.input, &copy.router_logits, &copy.outputs, &copy.routing.selected,
        &copy.routing.gates, &copy.routing.rows, &copy.routing.sources, &copy.routing.ends,
        &copy.routed.norms, &copy.routed.count, &copy.routed.norm, &copy.routed.gated_norm}) {
    if (tensor->defined()) *tensor = tensor->clone();
  }
  return copy;
}

void Observe(const Registry<Statistic>::Instance& statistic, const MoeBatch& batch,
             Accumulators& accumulators) {
  if (PluginOf("statistic", statistic.spec) == nullptr)
    return statistic.object->Observe(batch, accumulators);
  RunRegistered("statistic", statistic.spec, "",
                [&] { statistic.object->Observe(CopyOf(batch), accumulators); });
}

SourceStatistics Measure(Decoder& decoder, const CalibrationData& data, const Instances& statistics,
                         PassOptions options) {
  const ModelConfig& config = decoder.config();
  SourceStatistics source = data.Describe();
  const auto prefix = [&](int layer, size_t i) {
    return absl::StrCat(layer, "/", statistics[i].spec, "/");
  };
  std::vector<std::vector<Field>> fields;
  for (size_t i = 0; i < statistics.size(); ++i) {
    for (const Field& field : fields.emplace_back(statistics[i].object->fields(ShapeOf(config)))) {
      for (const int layer : config.moe_layers) {
        options.sums[prefix(layer, i) + field.name] =
            at::zeros({}, at::kDouble).expand(field.shape);
        if (field.reduction == Reduction::kMax)
          options.maxima.insert(prefix(layer, i) + field.name);
      }
    }
  }

  const auto observe = [&](const Wave& wave, Progress& progress, NamedTensors& sums) {
    decoder.Run(wave, &progress, [&](const MoeBatch& batch) {
      for (size_t i = 0; i < statistics.size(); ++i) {
        Accumulators accumulators(fields[i], sums, prefix(batch.layer, i), source.tokens);
        Observe(statistics[i], batch, accumulators);
      }
    });
    return std::string();
  };
  const NamedTensors totals = RunPass(decoder, SequencesOf(data.rows), options, observe);

  for (size_t i = 0; i < statistics.size(); ++i) {
    for (const Field& field : fields[i]) {
      const std::string key = statistics[i].spec + "/" + field.name;
      std::vector<Tensor> layers;
      for (const int layer : config.moe_layers) {
        layers.push_back(totals.at(prefix(layer, i) + field.name).cpu());
        if (!layers.back().isfinite().all().item<bool>()) {
          throw InputError(decoder.variant().checkpoint().folder(), ": layer ", layer,
                           " gives a NaN or an infinity in the statistic ", key);
        }
      }
      source.fields[key] = at::stack(layers);
    }
  }
  return source;
}

}  // namespace

int64_t StatisticsBytes(const std::set<std::string>& statistics, const ModelConfig& config) {
  int64_t numbers = 0;
  for (const std::string& spec : statistics) {
    for (const Field& field : StatisticRegistry().Make(spec).object->fields(ShapeOf(config)))
      numbers += c10::multiply_integers(field.shape);
  }
  return numbers * std::ssize(config.moe_layers) * int64_t{sizeof(double)};
}

Statistics Calibrate(Decoder& decoder, const std::vector<CalibrationData>& data,
                     std::set<std::string> statistics, const Savepoint& savepoint) {
  const ModelConfig& config = decoder.config();
  config.RequireExperts();
  Statistics result{decoder.variant().checkpoint().Fingerprint(),
                    DtypeName(decoder.runtime().arithmetic()), config.moe_layers};
  const int64_t kept_bytes = CalibrationBytes(statistics, config, std::ssize(data));
  // It costs next to nothing, and shows which experts the data never reached.
  statistics.insert("count");
  Instances instances;
  for (const std::string& spec : statistics) {
    const auto& instance = instances.emplace_back(StatisticRegistry().Make(spec));
    if (const Plugin* plugin = PluginOf("statistic", spec))
      result.plugins[NameOf(spec)] = plugin->sha256;
    for (const Field& field : instance.object->fields(ShapeOf(config))) {
      if (field.reduction == Reduction::kMax)
        result.maxima.insert(instance.spec + "/" + field.name);
    }
  }

  for (const CalibrationData& source : data) {
    const std::string label = absl::StrCat("calibrating on ", CountTokens(source.rows), " tokens",
                                           data.size() > 1 ? " of " + source.name : "");
    result.sources.push_back(Measure(
        decoder, source, instances,
        {label, savepoint.Part(absl::StrCat("source-", result.sources.size())), kept_bytes}));
  }
  return result;
}

}  // namespace winnow
