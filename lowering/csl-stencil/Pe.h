// The state of `convert-stencil-to-csl-stencil` while it builds one PE's function.
#pragma once

#include "lowering/csl-stencil/Geometry.h"

#include "mlir/IR/IRMapping.h"

namespace tessera::csl_stencil {

/// A buffer of the PE, and its shape.
struct Storage {
  const Layout *layout;
  mlir::Value buffer;
};

/// The parts of a buffer's halo that a sweep reads.
struct HaloUse {
  std::array<Halo, axisCount> along;
  bool corners = false;

  bool covers(const HaloUse &other) const;
};

struct Pe {
  Pe(CodeBuilder &builder, const Plan &plan)
      : builder(builder), plan(plan), geometry(builder, plan) {}

  Storage storageOf(const AccessPlan &access) const {
    return {access.layout,
            buffers.at({access.layout, values.lookup(access.access.field)})[access.word]};
  }

  CodeBuilder &builder;
  const Plan &plan;
  Geometry geometry;
  /// The kernel's scalars as they are on the PE, and its fields as the arguments that they name on
  /// the step being built.
  mlir::IRMapping values;
  /// For a layout of an argument, a buffer for each word of its cells.
  llvm::DenseMap<std::pair<const Layout *, mlir::Value>, Values> buffers;
  /// The buffer of each list, and the one that tells the launcher how many steps have run.
  Values lists;
  mlir::Value progress;
  /// The halos that have been exchanged on this step, and not outdated by a write.
  llvm::DenseMap<mlir::Value, HaloUse> freshHalos;
};

// ConvertStencil.cpp
/// The steps after which all buffers are back in their places.
size_t periodOf(stencil::LoopOp loop);

// ConvertSweep.cpp
mlir::LogicalResult convertSweep(Pe &pe, stencil::SweepOp sweep);

// Communication.cpp
/// Brings up to date the halos that a sweep reads.
void exchangeHalos(Pe &pe, const SweepPlan &sweep);
/// Gives every PE the plane or line that a read's far subscripts pick. `slice` receives its shape.
Storage fetchSlice(Pe &pe, const AccessPlan &read, Layout &slice);

/// Where the results of a sweep wait for the code after it.
struct Totals {
  Totals(CodeBuilder &builder, mlir::TypeRange types);
  void store(CodeBuilder &builder, mlir::ValueRange values) const;
  Values load(CodeBuilder &builder) const;

  llvm::SmallVector<mlir::Type> types;
  unsigned words = 0;
  mlir::Value buffer;
};
/// Combines each PE's parts along the axes of `sweep`, and gives all PEs the same totals.
void reduceOverFabric(Pe &pe, const SweepPlan &sweep, mlir::ValueRange parts, const Totals &totals);

// DescribeKernel.cpp
/// The entries of kernel.json that tell how the kernel's arguments become the PEs' buffers.
mlir::DictionaryAttr describeKernel(Pe &pe, mlir::func::FuncOp kernel, bool pairs);

} // namespace tessera::csl_stencil
