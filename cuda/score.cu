#include <type_traits>

#include "cuda/launch.cuh"
#include "cuda/score.h"
#include "cuda/score_compare.h"

namespace winnow::cuda {

struct StreamLanes::Lane {
  Stream stream = MakeStream();
  Blas blas = MakeBlas(stream.get());
  Event event = MakeEvent();
};

StreamLanes::StreamLanes() : lanes_(std::make_unique<Lane[]>(kScoreLanes)) {}
StreamLanes::~StreamLanes() = default;

cudaStream_t StreamLanes::StreamOf(int lane) const { return lanes_[lane].stream.get(); }

void StreamLanes::Within(cudaStream_t stream, const std::function<void()>& work) {
  const auto join = [&] {
    for (int i = 0; i < kScoreLanes; ++i) Follow(stream, StreamOf(i), lanes_[i].event);
  };
  for (int i = 0; i < kScoreLanes; ++i) Follow(StreamOf(i), stream, lanes_[i].event);
  try {
    work();
  } catch (...) {
    join();  // the caller is about to free what the lanes still write to
    throw;
  }
  join();
}

// cuBLAS is column-major: to it the tile is [columns, rows], the weight [width, columns] and x
// [width, rows].
template <typename T>
void StreamLanes::Multiply(int lane, const TileProduct<T>& product) {
  constexpr cudaDataType kType = std::is_same_v<T, float>      ? CUDA_R_32F
                                 : std::is_same_v<T, Bfloat16> ? CUDA_R_16BF
                                                               : CUDA_R_16F;
  const float one = 1;
  const float zero = 0;
  const int width = static_cast<int>(product.width);
  Check(cublasGemmEx(lanes_[lane].blas.get(), CUBLAS_OP_T, CUBLAS_OP_N,
                     static_cast<int>(product.columns), static_cast<int>(product.rows), width, &one,
                     product.weight, kType, width, product.x, kType, width, &zero, product.out,
                     CUDA_R_32F, static_cast<int>(product.stride), CUBLAS_COMPUTE_32F,
                     CUBLAS_GEMM_DEFAULT));
}

template void StreamLanes::Multiply(int, const TileProduct<float>&);
template void StreamLanes::Multiply(int, const TileProduct<Bfloat16>&);
template void StreamLanes::Multiply(int, const TileProduct<Float16>&);

WINNOW_KERNELS(ReduceTile);
WINNOW_KERNELS(CompareRows);

}  // namespace winnow::cuda
