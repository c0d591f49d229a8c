#include "eval/endings.h"

#include "text/jinja/unicode.h"

namespace winnow {

std::vector<Row> EncodeEndings(const std::string& context, const std::vector<std::string>& endings,
                               bool add_special_tokens, Codec& codec) {
  const std::string stripped(jinja::StripRight(context));
  const std::string& start = codec.StartText();
  add_special_tokens =
      add_special_tokens && !context.empty() && (start.empty() || !context.starts_with(start));
  Tokens own = codec.Encode(stripped, add_special_tokens);
  const auto shared = std::ssize(own);
  if (own.empty()) own = codec.Encode(start, /*add_special_tokens=*/false);
  if (own.empty())
    throw InputError("the context is empty, and the tokenizer has no BOS or EOS token");

  std::vector<Row> rows;
  for (const std::string& ending : endings) {
    const Tokens whole = codec.Encode(context + ending, add_special_tokens);
    if (std::ssize(whole) <= shared) {
      throw InputError(Excerpt(ending), " adds no token to the context");
    }
    Row& row = rows.emplace_back(Row{own, std::ssize(own)});
    row.ids.insert(row.ids.end(), whole.begin() + shared, whole.end());
  }
  return rows;
}

EndingScores ScoreEndings(Decoder& decoder, const std::vector<Row>& rows, const std::string& label,
                          const Savepoint& savepoint) {
  std::vector<Tokens> sequences;
  std::vector<std::vector<size_t>> sharers;  // of each sequence
  for (size_t i = 0; i < rows.size(); ++i) {
    Tokens input(rows[i].ids.begin(), rows[i].ids.end() - 1);
    if (sequences.empty() || input != sequences.back()) {
      sequences.push_back(std::move(input));
      sharers.emplace_back();
    }
    sharers.back().push_back(i);
  }

  const at::Device device = decoder.runtime().device;
  const auto score = [&](const Wave& wave, Progress& progress, NamedTensors& sums) {
    std::vector<int64_t> positions;
    std::vector<size_t> owners;
    Tokens targets;
    int64_t start = 0;
    for (int64_t i = 0; i < std::ssize(wave.sequences); ++i) {
      for (const size_t owner : sharers[wave.first_sequence + i]) {
        const Row& row = rows[owner];
        for (int64_t at = row.prompt_length; at < std::ssize(row.ids); ++at) {
          positions.push_back(start + at - 1);
          owners.push_back(owner);
          targets.push_back(row.ids[at]);
        }
      }
      start += std::ssize(wave.sequences[i]);
    }
    const Tensor hidden = decoder.Run(wave, &progress).index_select(0, Indices(positions, device));
    const Tensor ids = Indices(targets, device);
    const TokenScores scores = ScoreTokens(hidden, decoder.head(), ids, decoder.runtime());
    decoder.RequireFiniteLogits(scores.log_prob);
    const auto add = [&](const char* name, const Tensor& values) {
      sums[name] = sums[name].index_add(0, Indices(owners), values.to(at::kCPU, at::kDouble));
    };
    add("rows", scores.log_prob);
    add("misses", scores.argmax != ids);
    return std::string();
  };
  const Tensor zeros = at::zeros({std::ssize(rows)}, at::kDouble);
  const PassOptions pass{
      .label = label, .savepoint = savepoint, .sums = {{"rows", zeros}, {"misses", zeros}}};
  const NamedTensors sums = RunPass(decoder, sequences, pass, score);
  return {sums.at("rows").cpu(), sums.at("misses").cpu() == 0};
}

}  // namespace winnow
