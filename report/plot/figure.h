#pragma once

#include <string>
#include <vector>

namespace winnow {

// One panel of a figure as a paper wants it: alone, with its legend, and with no notes or table.
struct PaperPage {
  std::string svg;
  double width = 0;  // of the SVG document, in pixels
  double height = 0;
};

// A figure in its two layouts.
struct Drawing {
  std::string svg;  // all its panels and notes, for the screen
  std::vector<PaperPage> pages;
};

// A figure of the report. It is written to figures/NAME.svg, .csv and .pdf, and into the page.
struct Figure {
  std::string name;     // safe in a file's name: "cross-perplexity", "diversity-chat"
  std::string caption;  // plain text that tells it from the others of its kind; may be empty
  Drawing drawing;
  std::string csv;  // the data that it shows
};

}  // namespace winnow
