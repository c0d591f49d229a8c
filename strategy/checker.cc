#include "strategy/checker.h"

namespace winnow {

Registry<Checker>& CheckerRegistry() {
  static Registry<Checker> registry("checker");
  return registry;
}

}  // namespace winnow
