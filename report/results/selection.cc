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

}  // namespace

void SelectMethods(const std::vector<std::string>& methods, Results& results) {
  if (methods.empty()) return;
  const std::vector<std::string> known = MethodsOf(results);
  auto next = results.variants.begin() + 1;
  for (const std::string& method : methods) {
    const bool exact = std::ranges::count(known, method) > 0;
    const auto is_named = [&](const VariantResult& variant) {
      return (exact ? MethodOf(variant) : NameOf(variant.method)) == method;
    };
    if (method.empty() || std::ranges::none_of(results.variants, is_named))
      throw InputError(UnknownName("method", method, known));
    next = std::stable_partition(next, results.variants.end(), is_named);
  }
  results.variants.erase(next, results.variants.end());
}

void RenameMethod(const std::string& renaming, Results& results) {
  const std::vector<std::string> known = MethodsOf(results);
  std::string method;
  for (const std::string& name : known) {
    if (renaming.starts_with(name + "=") && name.size() > method.size()) method = name;
  }
  if (renaming.find('=') == renaming.npos || renaming.ends_with('='))
    throw InputError("expected METHOD=LABEL");
  if (method.empty())
    throw InputError(UnknownName("method", renaming.substr(0, renaming.rfind('=')), known));
  for (VariantResult& variant : results.variants) {
    if (MethodOf(variant) == method) variant.label = renaming.substr(method.size() + 1);
  }
}

}  // namespace winnow
