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
    return {access.layout, buffers.at({access.layout, values.lookup(access.access.field)})};
  }

  CodeBuilder &builder;
  const Plan &plan;
  Geometry geometry;
  /// The kernel's scalars as they are on the PE, and its fields as the arguments that they name on
  /// the step being built.
  mlir::IRMapping values;
  llvm::DenseMap<std::pair<const Layout *, mlir::Value>, mlir::Value> buffers;
  /// The halos that have been exchanged on this step, and not outdated by a write.
  llvm::DenseMap<mlir::Value, HaloUse> freshHalos;
};

// ConvertSweep.cpp
mlir::LogicalResult convertSweep(Pe &pe, stencil::SweepOp sweep);

// Communication.cpp
/// Brings up to date the halos that a sweep reads.
void exchangeHalos(Pe &pe, const SweepPlan &sweep);
/// Gives every PE the plane or line that a read's far subscripts pick. `slice` receives its shape.
Storage fetchSlice(Pe &pe, const AccessPlan &read, Layout &slice);
/// Combines each PE's parts along the axes of `sweep`, and gives all PEs the same totals.
llvm::SmallVector<mlir::Value> reduceOverFabric(Pe &pe, const SweepPlan &sweep,
                                                mlir::ValueRange parts);

// DescribeKernel.cpp
/// The entries of kernel.json that tell how the kernel's arguments become the PEs' buffers.
mlir::DictionaryAttr describeKernel(Pe &pe, mlir::func::FuncOp kernel);

} // namespace tessera::csl_stencil
