// The command line as a whole, for the program `winnow` and for `python -m winnow_moe`.
#pragma once

namespace winnow {

// Sets this process up to run a command and nothing else: its allocator, its signal for a file that
// is too large, and its environment.
void TakeOverProcess();

// Runs a command in the current context, prints any error, and returns the exit status. Only
// Cancelled is thrown. With `may_join`, it first joins the job that the environment describes, if
// there is one, and then ends the process instead of returning.
int RunProgram(int argc, char** argv, bool may_join);

}  // namespace winnow
