// Usage: hub_probe MODEL STEP...
// Calls ResolveModel() for each step, `description` or `everything`, and prints the folder. The
// step `wait` reads a line first, so that a test can change the hub between two calls.

#include <iostream>
#include <string>

#include "io/error.h"
#include "io/hub.h"

int main(int argc, char** argv) {
  try {
    for (int i = 2; i < argc; ++i) {
      const std::string step = argv[i];
      if (step == "wait") {
        std::cin.get();
        continue;
      }
      const auto fetch =
          step == "description" ? winnow::Fetch::kDescription : winnow::Fetch::kEverything;
      std::cout << winnow::ResolveModel(argv[1], fetch).string() << '\n' << std::flush;
    }
  } catch (const winnow::InputError& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 2;
  }
  return 0;
}
