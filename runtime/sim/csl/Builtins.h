// How a builtin reads its arguments, and the tables in which each family of builtins is listed.
#ifndef TESSERA_RUNTIME_SIM_CSL_BUILTINS_H
#define TESSERA_RUNTIME_SIM_CSL_BUILTINS_H

#include "runtime/sim/csl/Evaluator.h"

#include <initializer_list>
#include <span>

namespace tessera::sim {

/// One use of a builtin. Arguments are evaluated when they are asked for.
class BuiltinCall {
public:
  BuiltinCall(Evaluator &evaluator, const Node &node)
      : evaluator(evaluator), types(evaluator.types), session(evaluator.session),
        builder(evaluator.builder), program(evaluator.builder.program), node(node),
        location(evaluator.blame(node.location)) {}

  size_t size() const { return node.list.size(); }
  bool isWse3() const { return session.architecture.isWse3; }

  Value value(size_t i, const Type *hint = nullptr) const {
    return evaluator.evaluate(node.list[i], hint);
  }
  Value known(size_t i) const { return evaluator.evaluateAtCompileTime(node.list[i]); }
  const Type *type(size_t i) const { return evaluator.evaluateType(node.list[i]); }
  std::string string(size_t i) const;
  /// The number in a known handle of this type.
  int handle(const Value &value, const Type *expected) const;
  /// A known integer in the closed range.
  int integer(const Value &value, std::string_view what, int low, int high) const;
  /// An integer of any type where CSL wants `expected`.
  Value integerOperand(const Value &value, const Type *expected) const;

  /// Refuses a call outside a `comptime` block of a PE's program, or outside the layout block.
  void requireProgramBlock() const;
  void requireLayoutBlock() const;

  void claim(Claim::Kind kind, int number) const {
    builder.claims.push_back({kind, number, location});
  }
  template <typename... Text>
  [[noreturn]] void fail(const Text &...text) const {
    evaluator.fail(location, '@', node.name, ": ", text...);
  }
  template <typename... Text>
  void warn(const Text &...text) const {
    evaluator.warn(location, '@', node.name, ": ", text...);
  }

  Evaluator &evaluator;
  Types &types;
  Session &session;
  ProgramBuilder &builder;
  Program &program;
  const Node &node;
  Location location;
};

/// A struct of settings. A field that is not expected is an error, never ignored.
class Settings {
public:
  Settings(const BuiltinCall &call, Value value, std::initializer_list<std::string_view> expected);

  /// Null if the field is absent or void.
  const Value *find(std::string_view name) const;
  const Value &require(std::string_view name) const;
  bool flag(std::string_view name) const;
  /// 0 if absent.
  uint16_t word(std::string_view name) const;
  Priority priority() const {
    return static_cast<Priority>(choice("priority", {"low", "medium", "high"}) + 1);
  }
  /// For a field such as `.kind = .{ .range = true }`: the position of the true one, or -1.
  int choice(std::string_view name, std::initializer_list<std::string_view> choices) const;

private:
  const BuiltinCall &call;
  Value value;
};

struct Builtin {
  std::string_view name;
  size_t minArguments, maxArguments;
  Value (*evaluate)(BuiltinCall &);
};

inline constexpr size_t anyNumber = SIZE_MAX;

std::span<const Builtin> generalBuiltins();
std::span<const Builtin> layoutBuiltins();
std::span<const Builtin> taskBuiltins();
std::span<const Builtin> dsdBuiltins();
std::span<const Builtin> operationBuiltins();
/// Those whose names start with `__`, which only our libraries may use.
std::span<const Builtin> libraryBuiltins();

/// OperationBuiltins.cpp
Value evaluateVectorOperation(BuiltinCall &call);

/// LayoutBuiltins.cpp: a direction, or a tuple or an array of them, as a mask.
uint8_t directionMask(const BuiltinCall &call, const Value &directions);

/// TaskBuiltins.cpp: what `@activate`, or else `@block` and `@unblock`, act on, as a `u16`.
Value activationId(const BuiltinCall &call, const Value &target);
Value blockingId(const BuiltinCall &call, const Value &target);

} // namespace tessera::sim

#endif // TESSERA_RUNTIME_SIM_CSL_BUILTINS_H
