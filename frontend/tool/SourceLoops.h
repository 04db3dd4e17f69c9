// Finds in the AST the statements that the analysis knows only by line and column.
#pragma once

#include "frontend/tool/Outline.h"

#include "clang/Basic/SourceLocation.h"

namespace clang {
class ASTContext;
class SourceManager;
} // namespace clang

namespace tessera::tool {

Position positionOf(const clang::SourceManager &sources, clang::SourceLocation where);

/// Fills in each finding's source lines, the places for marks, and the texts of their files.
void placeInSource(clang::ASTContext &context, Findings &findings, Outline &outline);

} // namespace tessera::tool
