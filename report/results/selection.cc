#include "report/results/selection.h"

#include <algorithm>

#include "calibration/options.h"
#include "io/error.h"

namespace winnow {
namespace {

const std::string& MethodOf(const VariantResult& variant) {
  return variant.method.empty() ? variant.name : variant.method;
}

std::vector<std::string> MethodsOf(const Results& results) {
  std::vector<std::string> methods;
  for (const VariantResult& variant : results.variants) {
    if (std::ranges::count(methods, MethodOf(variant)) == 0) methods.push_back(MethodOf(variant));
  }
  return methods;
}

// Returns a test for the variants of `method`: those with just these options or, if there are none,
// with any. Throws an InputError if no variant passes it.
auto Matcher(const std::string& method, const Results& results) {
  const std::vector<std::string> known = MethodsOf(results);
  const bool exact = std::ranges::count(known, method) > 0;
  auto is_named = [method, exact](const VariantResult& variant) {
    return (exact ? MethodOf(variant) : NameOf(variant.method)) == method;
  };
  if (method.empty() || std::ranges::none_of(results.variants, is_named))
    throw InputError(UnknownName("method", method, known));
  return is_named;
}

}  // namespace

void SelectMethods(const std::vector<std::string>& methods, Results& results) {
  if (methods.empty()) return;
  auto next = results.variants.begin() + 1;
  for (const std::string& method : methods)
    next = std::stable_partition(next, results.variants.end(), Matcher(method, results));
  results.variants.erase(next, results.variants.end());
}

void RenameMethod(const std::string& renaming, Results& results) {
  if (renaming.find('=') == renaming.npos || renaming.ends_with('='))
    throw InputError("expected METHOD=LABEL");
  const std::vector<std::string> known = MethodsOf(results);
  std::string method = renaming.substr(0, renaming.find('='));
  for (const std::string& name : known) {
    if (renaming.starts_with(name + "=") && name.size() > method.size()) method = name;
  }
  const auto is_named = Matcher(method, results);
  for (VariantResult& variant : results.variants) {
    if (!is_named(variant)) continue;
    variant.label = renaming.substr(method.size() + 1);
    if (MethodOf(variant) != method)
      variant.label += " " + variant.method.substr(method.size() + 1);
  }
}

}  // namespace winnow
