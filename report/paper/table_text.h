// A method table as LaTeX and as Markdown.
#pragma once

#include "report/paper/method_table.h"

namespace winnow {

// Returns a `tabular` for the package booktabs, to be \input into a table of the user's own.
// Comments above it give the title and the key.
std::string LatexTable(const MethodTable& table);

// Returns the title, the table and the key, in GitHub's Markdown.
std::string MarkdownOf(const MethodTable& table);

// Returns a Markdown table whose first row is its head. The cells must be escaped already. All
// columns but the first are aligned on the right.
std::string MarkdownTable(const std::vector<std::vector<std::string>>& rows);

}  // namespace winnow
