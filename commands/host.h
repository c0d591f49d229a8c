// Running the library's work inside another program, and leaving that program as it was.
#pragma once

#include <functional>

#include "io/context.h"

namespace winnow {

// Calls `work` with `context` as the current one, and with LibTorch set up for its runtime options.
// The host's grad mode, autocast, default type and float32 precision do not apply within it. They
// are restored afterwards, as are the thread count, the current GPU and the attention kernels.
// Throws an InputError if the process has another LibTorch than winnow was built for.
void RunInContext(const Context& context, const std::function<void()>& work);

}  // namespace winnow
