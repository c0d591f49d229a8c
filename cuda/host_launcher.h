#pragma once

namespace winnow::cuda {

struct HostKernel;

// Runs every thread of a kernel on the host, and returns when all have finished. The tests have
// one.
using HostLauncher = void (*)(const HostKernel& kernel);

}  // namespace winnow::cuda
