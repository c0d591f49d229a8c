#include "io/context.h"

#include <algorithm>
#include <thread>
#include <utility>

namespace winnow {
namespace {

thread_local const Context* current = nullptr;

}  // namespace

ContextScope::ContextScope(const Context& context) : outer_(std::exchange(current, &context)) {}

ContextScope::~ContextScope() { current = outer_; }

const Context& CurrentContext() {
  static const Context kDefault;
  return current == nullptr ? kDefault : *current;
}

std::function<void()> InCurrentContext(std::function<void()> work) {
  return [context = CurrentContext(), work = std::move(work)] {
    const ContextScope scope(context);
    work();
  };
}

void ThrowIfStopped() {
  const Context& context = CurrentContext();
  if (context.poll) context.poll();
  if (context.stop.stop_requested()) throw Cancelled();
}

void Pause(double seconds) {
  using Seconds = std::chrono::duration<double>;
  const auto now = std::chrono::steady_clock::now;
  for (const auto end = now() + Seconds(seconds); now() < end; ThrowIfStopped())
    std::this_thread::sleep_for(std::min<Seconds>(end - now(), kStopTick));
}

}  // namespace winnow
