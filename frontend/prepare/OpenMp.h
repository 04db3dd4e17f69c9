// Turns the calls that Clang emits for OpenMP back into what a team of one thread would do.
#pragma once

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"

namespace tessera::lift {

/// Stands in the private copy where the source asks for a number of threads.
constexpr llvm::StringLiteral threadCountMarker = "__kmpc_push_num_threads";
/// Metadata on a loop whose iterations the source deals out to a team.
constexpr llvm::StringLiteral sharedLoopMarker = "tessera.shared";

/// What `probeWorkSharing` leaves for `dependsOnTeam`.
namespace probe {
/// Metadata on a loop whose iterations are dealt out.
constexpr llvm::StringLiteral sharedLoop = "tessera.probe.loop";
/// Metadata on a branch whose first way is taken by one thread.
constexpr llvm::StringLiteral oneThread = "tessera.probe.one";
/// Metadata on the stores that carry out a `lastprivate` clause.
constexpr llvm::StringLiteral copiesLast = "tessera.probe.last";
/// Metadata on a construct that one thread can never stand in for.
constexpr llvm::StringLiteral needsTeam = "tessera.probe.team";
/// `void (i32 combiner, ...)`: a thread hands a value to a reduction.
constexpr llvm::StringLiteral reduces = "tessera.probe.reduces";
/// The combiners that have no opcode.
enum Combiner : uint8_t { Largest = llvm::Instruction::OtherOpsEnd, Smallest, All, Any };
/// The one that keeps `a` wherever `a` and `b` are in this order; or 0.
unsigned combinerFor(llvm::CmpInst::Predicate order);
} // namespace probe

/// The outlined body, if the instruction starts a parallel region.
llvm::Function *parallelBodyOf(const llvm::Instruction &instruction);

/// The function that a call runs, by itself or on a team; or null.
inline llvm::Function *calleeOf(const llvm::CallBase &call) {
  llvm::Function *body = parallelBodyOf(call);
  return body ? body : call.getCalledFunction();
}

/// What stands for a shared variable's address in the body of a parallel region. Nothing if the use
/// is not an argument of such a region.
std::optional<llvm::SmallVector<llvm::Value *>> addressesInBody(const llvm::Use &shared);

/// Whether a parallel region plainly assigns to a variable that is this argument of its start.
bool isSetByBody(const llvm::Use &shared);

/// Whether Clang outlined this function from a parallel region.
bool isParallelBody(const llvm::Function &function);

/// The functions to which Clang has moved the parallel regions, tasks and teams of this one.
llvm::SmallVector<llvm::Function *> outlinedPartsOf(llvm::Function &function);

/// The first instruction that belongs to a call: its `num_threads` clause, which this moves next
/// to it, or else itself.
llvm::Instruction &startOfCall(llvm::CallBase &call);

/// Replaces the start of a parallel region with a plain call of its body, and returns that call.
llvm::CallBase &callParallelBody(llvm::CallBase &fork);

/// Whether Clang made this loop to go through a thread's chunks of a static schedule.
bool fetchesChunks(llvm::Loop &loop, llvm::LoopInfo &loops);

/// Whether a block is one of those in which Clang combines the threads' parts of a reduction.
bool combinesReduction(const llvm::BasicBlock &block, const llvm::DominatorTree &dominators);

/// Removes the work-sharing, barriers and reductions from a function.
void removeWorkSharing(llvm::Function &function);

/// Marks them instead, in a copy that will only be analysed.
void probeWorkSharing(llvm::Function &function);

/// Whether a team might get another result than one thread. Takes a probed copy of a parallel
/// region's body with its calls inlined, and changes it.
bool dependsOnTeam(llvm::Function &probed);

} // namespace tessera::lift
