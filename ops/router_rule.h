#pragma once

namespace winnow {

// The function that turns a token's router logits into a score for each slot.
enum class RouterScore { kSoftmax, kSigmoid, kRootOfSoftplus };

// How a family's router turns a token's logits into its chosen slots and their gates.
struct RouterRule {
  bool renormalize = true;  // whether a token's gates are divided by their sum
  RouterScore score = RouterScore::kSoftmax;
  double least_sum = 1e-20;  // the smallest sum that the gates are divided by
  double scale = 1;          // multiplies the gates, last of all
  // The slots form `groups` equal ranges. A token chooses only within the `chosen_groups` whose
  // `group_top` best slots have the highest sums.
  int groups = 1;
  int chosen_groups = 1;
  int group_top = 1;
  bool in_float32 = false;   // whether the logits are float32 even when the arithmetic is narrower
  bool gates_input = false;  // whether a gate scales its expert's input, and not the output
  double added_to_sum = 0;   // is added to the sum that the gates are divided by
};

}  // namespace winnow
