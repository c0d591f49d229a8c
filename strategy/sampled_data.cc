#include "strategy/sampled_data.h"

#include "distributed/ranks.h"

namespace winnow {

Sample Excerpts(const Sample& data, int64_t count, int64_t length) {
  const int64_t tokens = data.tokens();
  Sample excerpts;
  size_t index = 0;
  int64_t passed = 0;  // the tokens of the sequences before `index`
  for (int64_t i = 0; i < count; ++i) {
    const int64_t start = i * tokens / count;
    while (passed + std::ssize(data.sequences[index]) <= start)
      passed += std::ssize(data.sequences[index++]);
    const Tokens& sequence = data.sequences[index];
    const auto first = sequence.begin() + (start - passed);
    excerpts.sequences.emplace_back(first, first + std::min(length, sequence.end() - first));
    excerpts.sources.push_back(data.sources[index]);
  }
  return excerpts;
}

Wave ShareOf(const Sample& sample) {
  const int64_t all = sample.tokens();
  Wave share;
  size_t count = 0;
  for (int64_t start = 0; const Tokens& sequence : sample.sequences) {
    const int64_t owner = (start + std::ssize(sequence) / 2) * RankCount() / all;
    start += std::ssize(sequence);
    if (owner < Rank()) {
      ++share.first_sequence;
      share.first_token = start;
    } else if (owner == Rank()) {
      ++count;
      share.tokens = start - share.first_token;
    }
  }
  share.sequences = std::span(sample.sequences).subspan(share.first_sequence, count);
  return share;
}

std::vector<CalibrationData> AsData(const Sample& sample, std::span<const CalibrationData> data) {
  std::vector<CalibrationData> parts;
  for (const CalibrationData& source : data) parts.push_back({source.name, {}, source.weight});
  for (size_t i = 0; i < sample.sequences.size(); ++i)
    parts[sample.sources[i]].rows.push_back({sample.sequences[i]});
  std::erase_if(parts, [](const CalibrationData& part) { return part.rows.empty(); });
  return parts;
}

Tensor TokenWeights(const Sample& sample, std::span<const CalibrationData> data) {
  const bool weighted = std::any_of(data.begin(), data.end(), [](const CalibrationData& source) {
    return source.weight.has_value();
  });
  std::vector<double> each;
  for (const CalibrationData& source : data) {
    each.push_back(
        weighted ? source.weight.value_or(1) / static_cast<double>(CountTokens(source.rows)) : 1);
  }
  std::vector<double> weights;
  for (size_t i = 0; i < sample.sequences.size(); ++i)
    weights.insert(weights.end(), sample.sequences[i].size(), each[sample.sources[i]]);
  const Tensor all = at::tensor(weights, at::kDouble);
  return (all / all.mean()).to(at::kFloat);
}

void RequireSample(int64_t tokens) {
  if (tokens < kLeastSample) {
    throw InputError("the calibration data has ", tokens,
                     " tokens, and a method that runs the model needs at least ", kLeastSample);
  }
}

Sample SampleOfAll(std::span<const CalibrationData> data) {
  Sample sample;
  for (size_t source = 0; source < data.size(); ++source) {
    for (const Row& row : data[source].rows) {
      if (row.ids.empty()) continue;
      sample.sources.push_back(source);
      sample.sequences.push_back(row.ids);
    }
  }
  return sample;
}

Sample WholeSample(std::span<const CalibrationData> data) {
  Sample sample = SampleOfAll(data);
  RequireSample(sample.tokens());
  return sample;
}

}  // namespace winnow
