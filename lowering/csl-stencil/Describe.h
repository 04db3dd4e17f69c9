// kernel.json is built as a dictionary attribute, so that it shows in the IR of every stage.
#pragma once

#include "lowering/csl-stencil/Formula.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tessera::csl_stencil {

class Describer {
public:
  explicit Describer(mlir::Builder builder) : builder(builder) {}

  mlir::Attribute text(llvm::StringRef value) { return builder.getStringAttr(value); }
  mlir::Attribute number(int64_t value) { return builder.getI64IntegerAttr(value); }
  mlir::Attribute formula(const Formula &value) { return text(value.str()); }
  mlir::Attribute formula(mlir::Value size) { return formula(*Formula::of(size)); }
  mlir::Attribute list(llvm::ArrayRef<mlir::Attribute> items) {
    return builder.getArrayAttr(items);
  }
  mlir::Attribute range(const Formula &lower, const Formula &upper) {
    return list({formula(lower), formula(upper)});
  }
  mlir::DictionaryAttr object(llvm::ArrayRef<mlir::NamedAttribute> members) {
    return builder.getDictionaryAttr(members);
  }

protected:
  mlir::Builder builder;
};

/// The bytes of memory that a PE's function needs, and its cycles with a few steps.
struct Estimate {
  Formula bytes, cycles;
};
Estimate estimate(mlir::func::FuncOp function);

} // namespace tessera::csl_stencil
