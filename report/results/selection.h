// Chooses, orders and renames the methods that a report shows.
#pragma once

#include "report/results/results.h"

namespace winnow {

// Keeps the original and the variants of `methods`, in that order. A method is named as the config
// has it, or without its options, and an outside variant by its name. An empty list keeps all.
// Throws an InputError for a name that the run does not have.
void SelectMethods(const std::vector<std::string>& methods, Results& results);

// Sets the label of a method's variants, given "METHOD=LABEL". Both may have further equals signs.
// Where METHOD is named without its options, they follow the label.
// Throws an InputError if it names no method of the run.
void RenameMethod(const std::string& renaming, Results& results);

}  // namespace winnow
