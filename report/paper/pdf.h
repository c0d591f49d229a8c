#pragma once

#include <span>
#include <string>

#include "report/plot/figure.h"

namespace winnow {

// Returns a PDF with these pages, as vectors with embedded fonts. A page is as wide as a column of
// a two-column paper, 3.25 inches. One that would be unreadable so spans both columns, 6.75 inches.
// The same pages and fonts give the same bytes. A build with WINNOW_PDF off returns nothing.
std::string PdfOf(std::span<const PaperPage> pages);

}  // namespace winnow
