#include "io/launch.h"

#include <climits>
#include <cstdlib>
#include <fstream>

#include <absl/strings/numbers.h>

#include "io/error.h"

namespace winnow {
namespace {

constexpr const char* kHowToBeAlone = "; for a process on its own, set WORLD_SIZE=1";

std::string VariableText(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? "" : text;
}

bool IsSet(const char* name) { return !VariableText(name).empty(); }

std::string Required(const char* name) {
  if (IsSet(name)) return VariableText(name);
  throw InputError("the environment is that of a job of several ranks, but it lacks ", name,
                   kHowToBeAlone);
}

int Number(const char* name, int least, int most = INT_MAX) {
  int value = 0;
  if (!absl::SimpleAtoi(Required(name), &value) || value < least || value > most) {
    throw InputError(name, " must be a whole number from ", least, " to ", most, ", not '",
                     VariableText(name), "'");
  }
  return value;
}

// Of a list such as "rack[2-3]-gpu[07-09,12],login1".
std::string FirstHost(const std::string& list) {
  std::string host;
  for (size_t at = 0; at < list.size() && list[at] != ','; ++at) {
    if (list[at] != '[') {
      host += list[at];
      continue;
    }
    host += list.substr(at + 1, list.find_first_of(",-]", at) - at - 1);
    at = std::min(list.find(']', at), list.size());
  }
  return host;
}

// It differs between jobs and steps that share a host, and is below those that Linux hands out.
int PortOfStep() {
  constexpr int kFirst = 20'000;
  constexpr int kCount = 9'000;
  return kFirst + (Number("SLURM_JOB_ID", 0) % kCount * 101 + Number("SLURM_STEP_ID", 0)) % kCount;
}

// The steps that such a shell starts inherit its variable, but not its terminal.
bool InSlurmShell() { return IsSet("SLURM_PTY_PORT") && std::ifstream("/dev/tty"); }

}  // namespace

// A batch script has SLURM_NTASKS too, and a shell under `srun --pty` all of a step's variables,
// but a command in either is one process.
std::optional<Launch> ReadLaunch() {
  const bool torch = IsSet("WORLD_SIZE");
  if (!torch && (!IsSet("SLURM_STEP_NUM_TASKS") || InSlurmShell())) return std::nullopt;
  Launch launch;
  launch.ranks = Number(torch ? "WORLD_SIZE" : "SLURM_STEP_NUM_TASKS", 1);
  if (launch.ranks == 1) return std::nullopt;
  launch.rank = Number(IsSet("SLURM_PROCID") && !(torch && IsSet("RANK")) ? "SLURM_PROCID" : "RANK",
                       0, launch.ranks - 1);
  launch.host = IsSet("MASTER_ADDR") || !IsSet("SLURM_STEP_NODELIST")
                    ? Required("MASTER_ADDR")
                    : FirstHost(VariableText("SLURM_STEP_NODELIST"));
  launch.port = IsSet("MASTER_PORT") || !IsSet("SLURM_STEP_ID") ? Number("MASTER_PORT", 1, 65'535)
                                                                : PortOfStep();
  launch.launcher_has_store = VariableText("TORCHELASTIC_USE_AGENT_STORE") == "True";
  launch.patience =
      std::chrono::seconds(IsSet("WINNOW_RANK_SECONDS") ? Number("WINNOW_RANK_SECONDS", 1) : 120);
  launch.one_thread_by_default =
      IsSet("TORCHELASTIC_RUN_ID") && VariableText("OMP_NUM_THREADS") == "1";
  return launch;
}

}  // namespace winnow
