#include <csignal>
#include <thread>

#include "cli/crash_guard.h"
#include "cli/program.h"
#include "io/atomic_output.h"

namespace {

// On Ctrl-C or a request to end, removes unfinished outputs and then dies of the signal. Threads
// inherit the mask, so this must come before any other is started.
void CleanUpOnSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction current = {};
    sigaction(number, nullptr, &current);
    if (current.sa_handler != SIG_IGN) sigaddset(&signals, number);  // nohup stays in force
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals] {
    int number = 0;
    sigwait(&signals, &number);
    winnow::AbandonStagedOutputs();
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    raise(number);
  }).detach();
}

}  // namespace

int main(int argc, char** argv) {
  winnow::TakeOverProcess();
  CleanUpOnSignals();
  const winnow::CrashGuard guard;
  return winnow::RunProgram(argc, argv, /*may_join=*/true);
}
