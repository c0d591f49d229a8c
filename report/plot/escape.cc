#include "report/plot/escape.h"

#include <utf8proc.h>

#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

#include "report/plot/text_layout.h"

namespace winnow {
namespace {

bool IsControl(char32_t code) {
  const utf8proc_property_t& property = *utf8proc_get_property(static_cast<int32_t>(code));
  switch (property.bidi_class) {
    case UTF8PROC_BIDI_CLASS_LRE:
    case UTF8PROC_BIDI_CLASS_LRO:
    case UTF8PROC_BIDI_CLASS_LRI:
    case UTF8PROC_BIDI_CLASS_RLE:
    case UTF8PROC_BIDI_CLASS_RLO:
    case UTF8PROC_BIDI_CLASS_RLI:
    case UTF8PROC_BIDI_CLASS_FSI:
    case UTF8PROC_BIDI_CLASS_PDF:
    case UTF8PROC_BIDI_CLASS_PDI:
      return true;
    default:
      return property.category == UTF8PROC_CATEGORY_CC ||
             property.category == UTF8PROC_CATEGORY_ZL ||
             property.category == UTF8PROC_CATEGORY_ZP ||  //
             code == 0xFFFE || code == 0xFFFF;             // XML forbids these two
  }
}

}  // namespace

std::string PrintableText(std::string_view text) {
  std::string printable;
  for (const Character& character : SplitCharacters(text)) {
    if (IsControl(character.code)) {
      absl::StrAppendFormat(&printable, "\\u%04x", uint32_t{character.code});
    } else {
      printable += character.bytes;
    }
  }
  return printable;
}

bool IsPrintableName(std::string_view text) { return !text.empty() && PrintableText(text) == text; }

std::string EscapeMarkup(std::string_view text) {
  return absl::StrReplaceAll(
      PrintableText(text),
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

std::string EscapeMarkupLines(std::string_view text) {
  std::string escaped;
  for (size_t end = 0; (end = text.find_first_of("\n\t")) != std::string_view::npos;) {
    escaped.append(EscapeMarkup(text.substr(0, end))).push_back(text[end]);
    text.remove_prefix(end + 1);
  }
  return escaped + EscapeMarkup(text);
}

std::string EscapeLatex(std::string_view text) {
  return absl::StrReplaceAll(PrintableText(text), {{"\\", "\\textbackslash{}"},
                                                   {"{", "\\{"},
                                                   {"}", "\\}"},
                                                   {"$", "\\$"},
                                                   {"&", "\\&"},
                                                   {"#", "\\#"},
                                                   {"%", "\\%"},
                                                   {"_", "\\_"},
                                                   {"^", "\\textasciicircum{}"},
                                                   {"~", "\\textasciitilde{}"},
                                                   {"<", "\\textless{}"},
                                                   {">", "\\textgreater{}"},
                                                   {"|", "\\textbar{}"},
                                                   {"[", "{[}"},
                                                   {"*", "{*}"},
                                                   {"--", "-{}-{}"},
                                                   {"`", "{\\textasciigrave}"}});
}

std::string EscapeMarkdown(std::string_view text) {
  constexpr std::string_view kSpecial = "\\`*_[]<>|#~$&";
  std::string escaped;
  for (const char letter : PrintableText(text)) {
    if (kSpecial.find(letter) != kSpecial.npos) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

std::string EscapeCsv(std::string_view text) {
  const std::string printable = PrintableText(text);
  const size_t first = printable.find_first_not_of(' ');
  const bool formula = first != std::string::npos && printable.find_first_of("=+-@") == first;
  return (formula ? "\"'" : "\"") + absl::StrReplaceAll(printable, {{"\"", "\"\""}}) + "\"";
}

}  // namespace winnow
