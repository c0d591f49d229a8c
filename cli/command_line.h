#pragma once

namespace winnow {

// Parses the arguments and runs their command. Returns the exit status, or throws what the command
// throws; bad arguments are an InputError.
int RunCommandLine(int argc, char** argv);

}  // namespace winnow
