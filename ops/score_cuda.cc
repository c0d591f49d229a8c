#ifdef WINNOW_WITH_CUDA

#include <map>
#include <mutex>

#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>

#include "cuda/score.h"
#include "ops/score.h"

namespace winnow {
namespace {

template <typename T>
void Launch(cuda::Scorer& scorer, const Tensor& hidden, const Tensor& weight, double scale,
            const Tensor& targets, const TokenScores& scores) {
  const cuda::ScoreProblem<T> problem{static_cast<const T*>(hidden.const_data_ptr()),
                                      static_cast<const T*>(weight.const_data_ptr()),
                                      targets.const_data_ptr<int64_t>(),
                                      hidden.size(0),
                                      weight.size(0),
                                      weight.size(1),
                                      static_cast<float>(scale),
                                      scores.pointers()};
  const cuda::TileShape shape;
  const Tensor workspace = at::empty({cuda::WorkspaceLayout<T>(problem, shape).bytes},
                                     hidden.options().dtype(at::kByte));
  scorer.Score(problem, shape, workspace.data_ptr(), c10::cuda::getCurrentCUDAStream().stream());
}

}  // namespace

TokenScores ScoreTokensCuda(const Tensor& hidden, const Head& head, const Tensor& targets) {
  const at::ScalarType dtype = hidden.scalar_type();
  TORCH_CHECK(dtype == at::kFloat || dtype == at::kBFloat16 || dtype == at::kHalf);
  TORCH_CHECK(head.weight.device() == hidden.device() && targets.device() == hidden.device());
  TORCH_CHECK(head.weight.size(1) == hidden.size(1) && targets.numel() == hidden.size(0));
  const c10::cuda::CUDAGuard guard(hidden.device());
  TokenScores scores = TokenScores::Unwritten(hidden.size(0), hidden.device());
  if (hidden.size(0) == 0) return scores;

  static std::mutex mutex;
  // Never destroyed: CUDA may have shut down by the time static destructors run.
  static auto& scorers = *new std::map<at::DeviceIndex, cuda::Scorer>();
  const std::lock_guard lock(mutex);
  const auto launch = dtype == at::kFloat      ? Launch<float>
                      : dtype == at::kBFloat16 ? Launch<cuda::Bfloat16>
                                               : Launch<cuda::Float16>;
  launch(scorers[hidden.device().index()], hidden.contiguous(), head.weight.to(dtype).contiguous(),
         head.scale, targets.contiguous(), scores);
  return scores;
}

}  // namespace winnow

#endif  // WINNOW_WITH_CUDA
