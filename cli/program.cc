#include "cli/program.h"

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "cli/command_line.h"
#include "cli/terminal_reporter.h"
#include "commands/libtorch.h"
#include "distributed/ranks.h"
#include "io/error.h"
#include "io/host_memory.h"

namespace winnow {
namespace {

void PrintError(const std::string& message) { std::cerr << "winnow: error: " + message + "\n"; }

int Fail(const std::string& message, int status) {
  std::cout.flush();
  FailRanks(message, status);
  PrintError(message);
  return status;
}

}  // namespace

void TakeOverProcess() {
  KeepFreedMemory();
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on a file's size is then an error like a full disk
  // When a rank fails, c10d would otherwise abort the others before any has said why.
  setenv("TORCH_NCCL_ASYNC_ERROR_HANDLING", "0", /*replace=*/1);
}

int RunProgram(int argc, char** argv, bool may_join) {
  Context context = CurrentContext();
  context.reporter = MakeTerminalReporter();
  const ContextScope scope(context);
  try {
    RequireOwnLibTorch();
    if (may_join) JoinRanks(context, {PrintError, std::_Exit});
    if (!IsLead()) std::cout.setstate(std::ios::failbit);
    const int status = RunCommandLine(argc, argv);
    if (!std::cout.flush() && IsLead()) return Fail("cannot write to standard output", 1);
    LeaveRanks(status);
    return status;
  } catch (const Cancelled&) {
    FailRanks("the command was stopped", 1);
    throw;
  } catch (const InputError& error) {
    return Fail(error.what(), 2);
  } catch (const std::filesystem::filesystem_error& error) {
    return Fail(Concat(error.path1(), ": ", error.code().message()), 2);
  } catch (const std::exception& error) {
    // LibTorch appends a backtrace.
    const std::string message = error.what();
    return Fail(message.substr(0, message.find("\nException raised from")), 1);
  } catch (...) {
    return Fail("something that is no std::exception was thrown, probably by a plugin", 1);
  }
}

}  // namespace winnow
