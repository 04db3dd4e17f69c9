// The three steps of one round of rewriting, between a program's open bodies and their graphs.
#pragma once

#include "annotate/Dialect.h"
#include "annotate/Program.h"

#include "mlir/Rewrite/FrozenRewritePatternSet.h"

namespace tessera::annotate {

class Graphs {
public:
  Graphs(Program &program, mlir::MLIRContext &context);

  /// Adds a graph for each body that is not settled, and the definitions if they are missing.
  void build(mlir::ModuleOp module);
  mlir::LogicalResult applyPatterns(mlir::ModuleOp module);
  /// Applies to each body what happened to its graph, and removes the graph.
  mlir::LogicalResult lower(mlir::ModuleOp module);

  /// One PDL pattern for each instance whose left side the module can hold.
  mlir::OwningOpRef<mlir::ModuleOp> buildPatterns();

private:
  void define(mlir::ModuleOp module);
  void buildGraph(mlir::OpBuilder &builder, Body &body);
  mlir::LogicalResult lowerGraph(GraphOp graph);
  /// The body and the site of a call; null if the graph does not describe the program.
  std::pair<Body *, const Site *> locate(CallOp call);
  mlir::LogicalResult mayFire(CallOp root, mlir::Attribute rightSide);
  void fire(mlir::PatternRewriter &rewriter, llvm::ArrayRef<mlir::PDLValue> arguments);

  Program &program;
  mlir::MLIRContext &context;
  std::vector<mlir::FlatSymbolRefAttr> opSymbols;
  llvm::MapVector<mlir::Attribute, InstanceId> rightSides;
  std::optional<mlir::FrozenRewritePatternSet> patterns;
  /// The calls that a rule has matched in this round.
  llvm::DenseSet<const Site *> claimed;
};

} // namespace tessera::annotate
