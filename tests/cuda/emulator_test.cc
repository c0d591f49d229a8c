#include "tests/support/emulator.h"

#include <cmath>
#include <vector>

#include <gmock/gmock.h>

namespace winnow::cuda {
namespace {

using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::IsNan;
using ::testing::ThrowsMessage;

template <typename Body>
struct ThreeBlocks {
  static constexpr int kThreads = 2 * kWarp;
  struct Shared {
    float values[kThreads];
  };
  int64_t blocks() const { return 3; }
  void operator()(HostThread& thread, Shared& shared) const {
    out[thread.block() * kThreads + thread.index()] = body(thread, shared.values);
  }

  Body body;
  float* out;
};

// What `body` returns on each thread.
template <typename Body>
std::vector<float> Outcomes(Body body, HostLauncher launcher = Emulate) {
  std::vector<float> out(3 * 64, -1);
  LaunchOnHost(ThreeBlocks<Body>{body, out.data()}, launcher);
  return out;
}

TEST(Emulator, ShufflesWithinEachWarp) {
  for (const HostLauncher launcher : kBothOrders) {
    const auto sums =
        Outcomes([](HostThread& thread,
                    float*) { return WarpSum(thread, thread.block() + thread.index(), 8); },
                 launcher);
    const auto thirds =
        Outcomes([](HostThread& thread, float*) { return thread.Shuffle(thread.index() * 0.5, 3); },
                 launcher);
    for (int i = 0; i < 3 * 64; ++i) {
      EXPECT_EQ(sums[i], 8 * (i / 64 + i % 64 - i % 8) + 28);
      EXPECT_EQ(thirds[i], i % 64 < 32 ? 1.5 : 17.5);
    }
  }
}

TEST(Emulator, ShowsAMissingBarrierInOneOrderOrTheOther) {
  const auto read = [](int source, bool barrier) {
    return [=](HostThread& thread, float* shared) {
      shared[thread.index()] = 7;
      if (barrier) thread.Sync();
      return shared[source];
    };
  };
  for (const HostLauncher launcher : kBothOrders) {
    EXPECT_THAT(Outcomes(read(0, true), launcher), Each(7));
    EXPECT_THAT(Outcomes(read(63, true), launcher), Each(7));
  }
  EXPECT_THAT(Outcomes(read(63, false), Emulate)[64], IsNan());
  EXPECT_THAT(Outcomes(read(0, false), EmulateReversed)[1], IsNan());
}

TEST(Emulator, RefusesThreadsThatDoNotMeetAndThenRecovers) {
  const auto refuses = [](void (*wait)(HostThread&), const char* message) {
    const auto body = [=](HostThread& thread, float*) { return wait(thread), 0; };
    EXPECT_THAT([&] { Outcomes(body); }, ThrowsMessage<std::logic_error>(HasSubstr(message)));
  };
  refuses([](HostThread& thread) { thread.warp() == 0 ? thread.Sync() : void(); },
          "thread 32 has finished");
  refuses([](HostThread& thread) { thread.lane() < 5 ? thread.SyncWarp() : thread.Sync(); },
          "thread 5 waits for its block");
  refuses([](HostThread& thread) { thread.Sync(/*line=*/thread.warp()); },
          "thread 32 waits for its block on line 1");
  EXPECT_THAT(Outcomes([](HostThread&, float*) { return 1; }), Each(1));
}

}  // namespace
}  // namespace winnow::cuda
