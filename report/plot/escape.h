#pragma once

#include <string>
#include <string_view>

namespace winnow {

// Returns any bytes as one line of UTF-8 that is safe for a terminal, an XML parser and a
// spreadsheet. Control and bidirectional override characters are spelled out, as in \u001b, and a
// byte that is not UTF-8 becomes U+FFFD.
std::string PrintableText(std::string_view text);

// Whether `text` may name a source or a variant: it is not empty, and is printable as it is.
bool IsPrintableName(std::string_view text);

// Returns PrintableText(text), escaped for the content or an attribute of an HTML or XML element.
std::string EscapeMarkup(std::string_view text);

// Like EscapeMarkup(), but keeps line feeds and tabs, for a <pre> element.
std::string EscapeMarkupLines(std::string_view text);

// Returns PrintableText(text), escaped for LaTeX's text mode, even at the start of a table's row.
std::string EscapeLatex(std::string_view text);

// Returns PrintableText(text), escaped for Markdown within a line or a table's cell.
std::string EscapeMarkdown(std::string_view text);

// Returns PrintableText(text) as a quoted CSV cell. Text that a spreadsheet would take for a
// formula gets an apostrophe in front.
std::string EscapeCsv(std::string_view text);

}  // namespace winnow
