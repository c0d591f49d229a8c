// Generating and scoring in memory.

#include <numeric>

#include "commands/evaluation_steps.h"
#include "commands/in_memory/operations.h"
#include "commands/in_memory/scratch_output.h"
#include "engine/generate.h"
#include "eval/answer_cutter.h"
#include "eval/generations.h"
#include "eval/records.h"
#include "experiments/model_cost.h"
#include "io/json_lines.h"

namespace winnow {
namespace {

using ScoreColumns = std::map<std::string, std::vector<double>>;

// The column `integers` holds whole numbers.
NamedTensors AsTensors(const ScoreColumns& columns, const std::string& integers) {
  NamedTensors tensors;
  for (const auto& [key, values] : columns)
    tensors[key] = at::tensor(values, at::kDouble).to(key == integers ? at::kLong : at::kDouble);
  return tensors;
}

HeldScores ReadScores(const Path& path) {
  ScoreColumns rows;
  ScoreColumns per_token;
  ForEachJsonLine(path, [&](const Json& record, int64_t /*line*/) {
    for (const auto& [key, value] : record.items()) {
      if (key != "per_token") rows[key].push_back(value.is_null() ? NAN : value.get<double>());
    }
    for (const auto& [key, values] : Member(record, "per_token").items())
      per_token[key].insert(per_token[key].end(), values.begin(), values.end());
  });
  return {SummarizeScores(path), AsTensors(rows, "tokens"), AsTensors(per_token, "ids")};
}

Row RowOfPair(const Tokens& context, const Tokens& continuation, NamedModel& model) {
  if (context.empty() || continuation.empty())
    throw InputError("neither the context nor the continuation may be empty");
  Row row{context, std::ssize(context)};
  row.ids.insert(row.ids.end(), continuation.begin(), continuation.end());
  model.codec().CheckIds(row.ids, "it");
  if (std::ssize(row.ids) - 1 > model.config().context) {
    throw InputError("it has ", row.ids.size(), " tokens, and ", model.name(), " has a context of ",
                     model.config().context);
  }
  return row;
}

}  // namespace

Json GenerateInMemory(const OpenModel& model, const GenerateRequest& request,
                      const std::vector<std::string>& stop, uint64_t seed) {
  NamedModel& named = model.Reopen();
  if (std::ranges::count(stop, "") > 0) throw InputError("a stop string is empty");
  if (!stop.empty() && !named.codec().HasTokenizer())
    throw InputError(named.folder(),
                     ": has no tokenizer.json or tiktoken.model, which stop strings need");
  Settings settings = model.settings();
  settings.seed = seed;
  const std::vector<Prompt> rows = PromptsToComplete(request, named, settings);
  const std::vector<Tokens> prompts = IdsOf(rows);
  const AnswerCutter cutter({stop, /*keep_reasoning=*/true}, named.codec());
  GenerationOptions options = request.options;
  if (!stop.empty()) options.has_ended = std::bind_front(&AnswerCutter::HasEnded, &cutter);

  const ScratchOutput output(model, "generate", seed,
                             {{"the prompts", prompts},
                              {"the options of generation", InputsOf(options)},
                              {"the stop strings", stop}});
  Decoder decoder(model.variant(), named.runtime());
  const std::vector<Completion> completions =
      Generate(decoder, prompts, options, seed, "generating", output.savepoint());
  Json records = Json::array();
  for (size_t i = 0; i < rows.size(); ++i) {
    records.push_back(GenerationRecord(prompts[i], completions[i], named.codec(), rows[i].labels));
    if (!stop.empty())
      records.back()["completion"] = cutter.Cut(prompts[i], completions[i].ids).text;
  }
  output.Finish();
  return records;
}

HeldScores ScoreInMemory(const OpenModel& model, const OpenModel* reference,
                         const ScoreRequest& request, uint64_t seed) {
  NamedModel& named = model.Reopen();
  const std::vector<Row> rows =
      RowsToScore(request, named, reference != nullptr ? &reference->Reopen() : nullptr, seed);
  const ScratchOutput output(model, "score", seed, InputsOf(request, rows), [&] {
    return Json{{"the reference", reference != nullptr ? reference->Fingerprint() : ""}};
  });
  std::optional<Variant> other;
  if (reference != nullptr) other = reference->variant();
  ScoreInto(output.path(), rows, request, model.variant(), other ? &*other : nullptr,
            named.runtime(), output.savepoint());
  HeldScores scores = ReadScores(output.path());
  output.Finish();
  return scores;
}

// The rows are scored in the order of their ids. Those that can share a forward pass are then
// neighbours, wherever they were given.
EndingScores ScoreContinuations(const OpenModel& model,
                                const std::vector<std::pair<Tokens, Tokens>>& pairs) {
  NamedModel& named = model.Reopen();
  std::vector<Row> given;
  given.reserve(pairs.size());
  for (const auto& pair : pairs) {
    given.push_back(AtPlace(Concat("pair ", given.size() + 1),
                            [&] { return RowOfPair(pair.first, pair.second, named); }));
  }
  if (given.empty()) return {at::zeros({0}, at::kDouble), at::zeros({0}, at::kBool)};
  std::vector<int64_t> order(given.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
    const Tokens& first = given[a].ids;
    const Tokens& second = given[b].ids;
    return std::lexicographical_compare(first.begin(), first.end() - 1, second.begin(),
                                        second.end() - 1);
  });
  std::vector<Row> rows;
  rows.reserve(order.size());
  for (const int64_t index : order) rows.push_back(std::move(given[index]));

  const ScratchOutput output(model, "continuations", 0, {{"the data", FingerprintOf(rows)}});
  Decoder decoder(model.variant(), named.runtime());
  const EndingScores scores = ScoreEndings(decoder, rows, "scoring", output.savepoint());
  output.Finish();
  const Tensor places = Indices(order).argsort();
  return {scores.log_likelihoods.index_select(0, places), scores.greedy.index_select(0, places)};
}

std::vector<Tensor> OutputsInMemory(const OpenModel& model, const ScoreRequest& request,
                                    bool logits, uint64_t seed) {
  NamedModel& named = model.Reopen();
  const std::vector<Tokens> sequences = SequencesOf(RowsToScore(request, named, nullptr, seed));
  Decoder decoder(model.variant(), named.runtime());
  std::vector<Tensor> outputs(sequences.size());
  RunPass(decoder, sequences, {.label = "running the model"},
          [&](const Wave& wave, Progress& progress, NamedTensors& /*sums*/) {
            const Tensor states = decoder.Run(wave, &progress);
            int64_t start = 0;
            for (int64_t i = 0; i < std::ssize(wave.sequences); ++i) {
              const Tensor own = states.narrow(0, start, std::ssize(wave.sequences[i]));
              outputs[wave.first_sequence + i] =
                  (logits ? Logits(own, decoder.head(), decoder.runtime()) : own).cpu();
              start += own.size(0);
            }
            return std::string();
          });
  return outputs;
}

}  // namespace winnow
