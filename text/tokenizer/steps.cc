#include "text/tokenizer/steps.h"

#include <algorithm>

namespace winnow {
namespace {

constexpr size_t kMostSteps = 100;

void AppendSteps(const Json& settings, const std::string& list_key, std::vector<Step>& steps) {
  auto type = Get<std::string>(settings, "type");
  if (type != "Sequence") {
    steps.push_back({std::move(type), &settings});
    return;
  }
  for (const Json& step : ListMember(settings, list_key)) AppendSteps(step, list_key, steps);
}

}  // namespace

std::vector<Step> ListSteps(const Json& stage, const std::string& list_key,
                            const std::vector<std::string>& supported) {
  std::vector<Step> steps;
  if (!stage.is_null()) AppendSteps(stage, list_key, steps);
  if (steps.size() > kMostSteps) {
    throw InputError("there are ", steps.size(), " steps, and the limit is ", kMostSteps);
  }
  for (const Step& step : steps) {
    if (std::find(supported.begin(), supported.end(), step.type) != supported.end()) continue;
    const bool sentencepiece = step.type == "Metaspace" || step.type == "ByteFallback";
    throw InputError("'", step.type, "'", sentencepiece ? " (SentencePiece-style BPE)" : "",
                     " is not supported (supported: ", Join(supported), ", Sequence)");
  }
  return steps;
}

}  // namespace winnow
