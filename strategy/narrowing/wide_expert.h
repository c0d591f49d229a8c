// One of the checkpoint's experts, while its neurons are being chosen.
#pragma once

#include "checkpoint/checkpoint.h"
#include "ops/experts.h"
#include "strategy/neuron_criterion.h"

namespace winnow {

// The tokens of a batch that an expert runs on.
struct ExpertTokens {
  // Returns the tokens that chose this router slot.
  static ExpertTokens Of(const Routing& routing, int64_t slot);
  // Returns all the tokens of `x`, each with a gate of 1, as a shared expert has them.
  static ExpertTokens All(const Tensor& x);

  Tensor indices;  // int64 [n], ascending
  Tensor gates;    // float32 [n, 1]
};

// An expert with all its neurons, loaded on the device.
class WideExpert {
 public:
  // Loads the expert behind one of a layer's router slots, or the shared expert if there is no
  // slot.
  WideExpert(const Checkpoint& checkpoint, int layer, std::optional<int> slot,
             const Runtime& runtime);

  // Returns the bytes that narrowing one expert holds, apart from those for each token.
  static int64_t WorkingBytes(const ModelConfig& config);
  // Returns the bytes of the temporaries for each token that the router may send to an expert.
  static int64_t BytesPerToken(const ModelConfig& config);

  // Returns float32 [n, neurons]: the activations on its tokens among `x` [tokens, hidden], with
  // the gates applied.
  Tensor Activations(const Tensor& x, const ExpertTokens& tokens) const;
  // Returns `width` neurons by the criterion, given the Gram matrix of the weighted activations.
  // Throws an InputError if the criterion's answer is not valid.
  KeptNeurons Choose(const Registry<NeuronCriterion>::Instance& criterion, const Tensor& gram,
                     int width) const;
  // Returns float32 [n, hidden]: the gated output of the kept neurons, from their `activations` and
  // their new down projection.
  Tensor Output(const Tensor& activations, const Tensor& down, const ExpertTokens& tokens) const;

 private:
  const Runtime& runtime_;
  ExpertBank bank_;
  bool gates_input_;
  std::string place_;  // for errors
};

// Takes an expert that has been read out of this process's memory. Under a memory limit it does so
// with every mapped file, since reading one expert may map its neighbours' pages again.
void EvictExpert(const Checkpoint& checkpoint, int layer, int slot, const Runtime& runtime);

// Returns float32 [m, n]: `a` [m, k] times `b` [k, n], which may have any strides. On a CPU the
// operands are rounded as the runtime's arithmetic says. The sums are float32 everywhere.
Tensor Product(const Tensor& a, const Tensor& b, const Runtime& runtime);

// Returns the narrowed form of `expert`, on the CPU. Its gate and up projections keep their values.
Expert Narrowed(const Expert& expert, const KeptNeurons& kept);

}  // namespace winnow
