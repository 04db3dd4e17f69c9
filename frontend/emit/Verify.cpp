#include "frontend/emit/Verify.h"

using namespace llvm;

namespace tessera::lift {

Verifier::Verifier(Site &site, Evaluator &evaluate, double tolerance)
    : site(site), evaluate(evaluate), builder(evaluate.builder),
      snapshot(site.lastingVariable(builder.getPtrTy())) {
  site.atExits([&] {
    evaluate.call("tesseraCompare", builder.getVoidTy(),
                  {releaseSnapshot(), ConstantFP::get(builder.getDoubleTy(), tolerance)});
  });
}

Value *Verifier::releaseSnapshot() {
  Value *pending = evaluate.load(snapshot);
  builder.CreateStore(ConstantPointerNull::get(builder.getPtrTy()), snapshot);
  return pending;
}

void Verifier::takeSnapshot(Value *fields) {
  builder.CreateStore(evaluate.call("tesseraSnapshot", builder.getPtrTy(), {site.record(), fields}),
                      snapshot);
}

void Verifier::runOriginal() {
  evaluate.call("tesseraSetAside", builder.getVoidTy(), evaluate.load(snapshot));
  site.runOriginalToo();
}

} // namespace tessera::lift
