// The report's pictures, as inline SVG with a caption.
#pragma once

#include "frontend/tool/Findings.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace tessera::tool {

/// Any bytes, as text in a page.
std::string escape(llvm::StringRef text);

/// Shapes take their colours from the classes in the page's style sheet.
class Figure {
public:
  Figure(llvm::StringRef title, double width, double height);

  void rectangle(double x, double y, double width, double height, llvm::StringRef style,
                 llvm::StringRef tooltip = "");
  void circle(double x, double y, double radius, llvm::StringRef style,
              llvm::StringRef tooltip = "");
  void line(double x1, double y1, double x2, double y2, llvm::StringRef style);
  void arrow(double x1, double y1, double x2, double y2, llvm::StringRef style);
  void label(double x, double y, llvm::StringRef text, llvm::StringRef anchor = "middle");

  std::string finish(llvm::StringRef caption) const;

private:
  std::string html;
};

std::string drawStencil(const SweepShape &sweep);
std::string drawHostTiles(const Finding &kernel);
/// The PEs with their routes, and one PE's memory, for a grid of `size` cells a side.
std::string drawWafer(const Finding &kernel, int64_t size);

} // namespace tessera::tool
