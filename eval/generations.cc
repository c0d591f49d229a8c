#include "eval/generations.h"

#include "distributed/ranks.h"
#include "io/atomic_output.h"
#include "io/json_lines.h"

namespace winnow {

Json GenerationRecord(const Tokens& prompt, const Completion& completion, Codec& codec,
                      Json labels) {
  labels.update({{"prompt_ids", prompt},
                 {"completion_ids", completion.ids},
                 {"prompt", OrNull(codec.Decode(prompt, /*skip_special_tokens=*/false))},
                 {"completion", OrNull(codec.Decode(completion.ids, /*skip_special_tokens=*/true))},
                 {"stopped", completion.stopped}});
  return labels;
}

void WriteGenerations(const Path& path, std::span<const Tokens> prompts,
                      const std::vector<Completion>& completions, Codec& codec,
                      const Json& labels) {
  if (!IsLead()) return;
  AtomicFile file(path);
  for (size_t i = 0; i < prompts.size(); ++i) {
    const Json own = labels.is_null() ? Json() : labels.at(i);
    file.Write(DumpLine(GenerationRecord(prompts[i], completions[i], codec, own)) + "\n");
  }
  file.Commit();
}

std::vector<Completion> ReadCompletions(const Path& path) {
  std::vector<Completion> completions;
  ForEachJsonLine(path, [&](const Json& record, int64_t /*line*/) {
    completions.push_back({Get<Tokens>(record, "completion_ids"), Get<bool>(record, "stopped")});
  });
  return completions;
}

std::vector<Row> Completed(std::span<const Tokens> prompts,
                           const std::vector<Completion>& completions) {
  std::vector<Row> rows;
  for (size_t i = 0; i < prompts.size(); ++i) {
    Row& row = rows.emplace_back(Row{prompts[i], std::ssize(prompts[i])});
    row.ids.insert(row.ids.end(), completions.at(i).ids.begin(), completions[i].ids.end());
  }
  return rows;
}

}  // namespace winnow
