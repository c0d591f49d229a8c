// Compiles the kernels of a decoder layer for the GPU.

#include "cuda/attention.h"
#include "cuda/combine.h"
#include "cuda/experts.h"
#include "cuda/grouped_product.h"
#include "cuda/launch.cuh"
#include "cuda/norm.h"
#include "cuda/rotary.h"
#include "cuda/routing.h"

namespace winnow::cuda {

WINNOW_KERNELS(AddAndNormKernel);
WINNOW_KERNELS(NormAndRotateKernel);
WINNOW_KERNELS(AttendKernel);
WINNOW_KERNELS(MergeSpansKernel);
WINNOW_KERNEL(ChooseKernel<double>);
WINNOW_KERNEL(ChooseKernel<Bfloat16>);
WINNOW_KERNEL(ChooseKernel<Float16>);
WINNOW_KERNEL(SortKernel);
WINNOW_KERNELS(SpreadKernel);
WINNOW_KERNELS(GroupedProductKernel);
WINNOW_KERNELS(GatedKernel);
WINNOW_KERNELS(CombineKernel);
WINNOW_KERNEL(SlotSumsKernel);

}  // namespace winnow::cuda
