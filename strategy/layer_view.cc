#include "strategy/layer_view.h"

#include <mutex>

#include "ops/linear.h"
#include "strategy/planning.h"

namespace winnow {

Tensor LayerView::Get(const std::string& statistic, const std::string& field) const {
  return inputs.statistics.Get(layer, statistic, field);
}

Tensor LayerView::MeanPerRoutedToken(const std::string& statistic) const {
  return inputs.statistics.MeanPerRoutedToken(layer, statistic);
}

Tensor LayerView::ProtectedFirst(const Tensor& scores) const {
  return scores.to(at::kCPU, at::kDouble).index_fill(0, Indices(protected_experts), INFINITY);
}

// A strategy gets copies. The mapped weights are read-only, so a write to them would be a crash,
// and a private mapping would show the change to every later stage.
Expert LayerView::ExpertAt(int expert) const {
  Expert copy = Cloned(inputs.checkpoint->ExpertAt(layer, expert));
  inputs.checkpoint->Evict(layer, expert);
  return copy;
}

Tensor LayerView::Router() const { return inputs.checkpoint->Router(layer).clone(); }

Expert LayerView::SetAside(const Expert& computed) const {
  Expert kept = Spilled(computed, *inputs.checkpoint, layer, inputs.scratch, inputs.set_aside);
  EvictMappedFiles();
  return kept;
}

at::Device LayerView::device() const { return inputs.runtime.device; }

Tensor LayerView::DotProducts(const Tensor& a, const Tensor& b) const {
  static std::mutex gpu;  // one product at a time there, however many cores ask
  const Runtime runtime = WithArithmetic(inputs.runtime, at::kFloat);
  const auto lock = runtime.on_device() ? std::unique_lock(gpu) : std::unique_lock<std::mutex>();
  return Linear(LoadWeight(a, runtime).to(at::kFloat), LoadWeight(b, runtime), runtime).cpu();
}

}  // namespace winnow
