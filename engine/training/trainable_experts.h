#pragma once

#include "engine/expert_trainer.h"
#include "engine/training/expert_stack.h"

namespace winnow {

// An ExpertTrainer that runs autograd through grouped matrix products. The products are in the
// runtime's TrainingType(); the weights, the router and the error are float32. In a job, each step
// sums the gradients of all ranks.
class TrainableExperts : public ExpertTrainer {
 public:
  // Copies experts [first, end) of the variant's layer, numbered as in its plan. A training step
  // takes at most `batch` tokens.
  TrainableExperts(const Variant& variant, int layer, int64_t first, int64_t end, int64_t batch,
                   const Runtime& runtime);

  // Returns the most experts in one ExpertStack, which share their products and their call of
  // backward(). On a CPU it is one, so that a thread takes an expert through a whole step while its
  // weights are in the cache.
  static int64_t StackSize(const Runtime& runtime) { return runtime.on_device() ? 32 : 1; }
  // Returns the peak bytes of training this many experts on `batch` tokens at a time.
  static int64_t Bytes(const ModelConfig& config, int64_t experts, int64_t batch,
                       const Runtime& runtime);

  void AddOutput(const Tensor& x, double scale, const Tensor& total) const override;
  void Train(const Examples& examples, const Tensor& order, double first_rate,
             double last_rate) override;
  int64_t output_size() const override { return router_.expert_size(); }
  bool IsFinite() const override;
  void ForEachExpert(const std::function<void(const Expert&)>& take) const override;
  Tensor RouterWeight() const override { return router_weight_.Exact()[0]; }

 private:
  struct Forward;
  Forward Run(const Tensor& x) const;
  void Step(const Examples& batch, double rate);
  void UpdateStacks(const std::function<void(int64_t)>& backward, double rate);

  Runtime router_runtime_;  // float32
  at::ScalarType type_;     // of the experts' products
  int64_t stacks_at_once_;
  int64_t batch_;
  Router router_;
  Parameter router_weight_;
  std::vector<ExpertStack> stacks_;
};

}  // namespace winnow
