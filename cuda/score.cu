#include <type_traits>

#include "cuda/handles.cuh"
#include "cuda/score.h"

namespace winnow::cuda {
namespace {

template <typename T>
__global__ void __launch_bounds__(kScoreThreads)
    ReduceTile(const ScoreProblem<T> problem, const Tile<T> tile) {
  __shared__ SoftmaxState states[kScoreThreads];
  const int64_t row = blockIdx.x;
  const int thread = static_cast<int>(threadIdx.x);
  states[thread] = ScanRow(tile, row, thread, problem.scale);
  for (int half = kScoreThreads / 2; half > 0; half /= 2) {
    __syncthreads();
    MergeHalves(states, half, thread);
  }
  if (thread == 0) FoldRow(problem, tile, row, states[0]);
}

// cuBLAS is column-major: to it the tile is [columns, rows], the head [width, columns] and the
// hidden states [width, rows].
template <typename T>
void MultiplyTile(cublasHandle_t blas, const ScoreProblem<T>& problem, const Tile<T>& tile) {
  constexpr cudaDataType kType = std::is_same_v<T, float>      ? CUDA_R_32F
                                 : std::is_same_v<T, Bfloat16> ? CUDA_R_16BF
                                                               : CUDA_R_16F;
  const float one = 1;
  const float zero = 0;
  const int width = static_cast<int>(problem.width);
  Check(cublasGemmEx(
      blas, CUBLAS_OP_T, CUBLAS_OP_N, static_cast<int>(tile.columns), static_cast<int>(tile.rows),
      width, &one, problem.head + tile.first_column * problem.width, kType, width,
      problem.hidden + tile.first_row * problem.width, kType, width, &zero, tile.logits, kType,
      static_cast<int>(tile.stride), CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
}

}  // namespace

struct Scorer::Lane {
  Stream stream = MakeStream();
  Blas blas = MakeBlas(stream.get());
  Event event = MakeEvent();
};

Scorer::Scorer() : lanes_(std::make_unique<Lane[]>(kScoreStreams)) {}
Scorer::~Scorer() = default;

template <typename T>
void Scorer::Score(const ScoreProblem<T>& problem, TileShape shape, void* workspace,
                   cudaStream_t stream) {
  for (int i = 0; i < kScoreStreams; ++i) Follow(lanes_[i].stream.get(), stream, lanes_[i].event);
  ForEachTile(problem, shape, workspace, [&](const Tile<T>& tile) {
    const Lane& lane = lanes_[tile.stream];
    MultiplyTile(lane.blas.get(), problem, tile);
    const auto blocks = static_cast<unsigned>(tile.rows);
    ReduceTile<<<blocks, kScoreThreads, 0, lane.stream.get()>>>(problem, tile);
    Check(cudaGetLastError());
  });
  for (int i = 0; i < kScoreStreams; ++i) Follow(stream, lanes_[i].stream.get(), lanes_[i].event);
}

template void Scorer::Score(const ScoreProblem<float>&, TileShape, void*, cudaStream_t);
template void Scorer::Score(const ScoreProblem<Bfloat16>&, TileShape, void*, cudaStream_t);
template void Scorer::Score(const ScoreProblem<Float16>&, TileShape, void*, cudaStream_t);

}  // namespace winnow::cuda
