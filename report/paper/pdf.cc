#include "report/paper/pdf.h"

#ifdef WINNOW_WITH_PDF

#include <cairo-pdf.h>
#include <librsvg/rsvg.h>

#include <memory>
#include <stdexcept>

namespace winnow {
namespace {

// In points.
constexpr double kColumnWidth = 3.25 * 72;
constexpr double kTextWidth = 6.75 * 72;
constexpr double kWidestInColumn = 480;  // pixels, at which a label of 12 is printed at 6 points

template <typename Object, auto kFree>
using Owned = std::unique_ptr<Object, std::integral_constant<decltype(kFree), kFree>>;

cairo_status_t Append(void* pdf, const unsigned char* data, unsigned int length) {
  static_cast<std::string*>(pdf)->append(data, data + length);
  return CAIRO_STATUS_SUCCESS;
}

void DrawPage(const PaperPage& page, cairo_surface_t* surface) {
  const double width = page.width > kWidestInColumn ? kTextWidth : kColumnWidth;
  const RsvgRectangle whole{0, 0, width, width * page.height / page.width};
  cairo_pdf_surface_set_size(surface, whole.width, whole.height);
  const Owned<cairo_t, cairo_destroy> canvas(cairo_create(surface));
  GError* error = nullptr;
  const Owned<RsvgHandle, g_object_unref> svg(rsvg_handle_new_from_data(
      reinterpret_cast<const guint8*>(page.svg.data()), page.svg.size(), &error));
  if (svg) rsvg_handle_render_document(svg.get(), canvas.get(), &whole, &error);
  if (const Owned<GError, g_error_free> failure(error); failure)
    throw std::runtime_error(std::string("cannot draw a figure as PDF: ") + failure->message);
  cairo_show_page(canvas.get());
}

}  // namespace

std::string PdfOf(std::span<const PaperPage> pages) {
  std::string pdf;
  const Owned<cairo_surface_t, cairo_surface_destroy> surface(
      cairo_pdf_surface_create_for_stream(Append, &pdf, kColumnWidth, kColumnWidth));
  // pdfTeX warns of any later version.
  cairo_pdf_surface_restrict_to_version(surface.get(), CAIRO_PDF_VERSION_1_5);
  cairo_pdf_surface_set_metadata(surface.get(), CAIRO_PDF_METADATA_CREATE_DATE,
                                 "1970-01-01T00:00:00Z");
  for (const PaperPage& page : pages) DrawPage(page, surface.get());
  cairo_surface_finish(surface.get());
  if (const cairo_status_t status = cairo_surface_status(surface.get());
      status != CAIRO_STATUS_SUCCESS)
    throw std::runtime_error(std::string("cannot write a PDF: ") + cairo_status_to_string(status));
  return pdf;
}

}  // namespace winnow

#else

std::string winnow::PdfOf(std::span<const PaperPage> /*pages*/) { return ""; }

#endif
