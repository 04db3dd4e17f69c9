// What an expression evaluates to: something known now, or the register that will hold it.
#ifndef TESSERA_RUNTIME_SIM_CSL_VALUE_H
#define TESSERA_RUNTIME_SIM_CSL_VALUE_H

#include "runtime/sim/csl/Types.h"

#include <memory>
#include <variant>

namespace tessera::sim {

struct Cell;
struct Module;
struct Value;

/// A variable, or a part of one, by the index of each field or element on the way.
struct Reference {
  std::shared_ptr<Cell> cell;
  std::vector<int> path;
  bool operator==(const Reference &) const = default;
};

struct Closure {
  const Node *function = nullptr;
  Module *module = nullptr;
  bool operator==(const Closure &) const = default;
};

/// The parts of a struct, array, union or range. Each may be known or not. An array whose
/// elements are all the same may hold just one.
using Parts = std::vector<Value>;

using Payload = std::variant<Parts, std::string, Dsd, Reference, Closure, const Type *, Module *>;

struct Value {
  const Type *type = nullptr;
  /// The first register of a run-time scalar or DSD.
  int slot = -1;
  /// An integer's value, a float's bits, a plain address, or the index of a union's field.
  Integer number = 0;
  /// Shared between copies, so copy it before a change.
  std::shared_ptr<Payload> payload;

  static Value of(const Type *type, Integer number = 0) { return {type, -1, number, nullptr}; }
  static Value inSlot(const Type *type, int slot) { return {type, slot, 0, nullptr}; }
  template <typename T>
  static Value with(const Type *type, T content) {
    return {type, -1, 0, std::make_shared<Payload>(std::in_place_type<T>, std::move(content))};
  }
  /// Rounds to the type's precision.
  static Value ofFloat(const Type *type, double real);

  template <typename T>
  const T *find() const {
    return payload ? std::get_if<T>(payload.get()) : nullptr;
  }
  template <typename T>
  const T &get() const {
    return std::get<T>(*payload);
  }

  bool is(TypeKind kind) const { return type->kind == kind; }
  bool isKnown() const;
  double real() const;
  const Value &part(int index) const {
    const auto &parts = get<Parts>();
    return parts[parts.size() == 1 ? 0 : index];
  }
  Value &changePart(int index);
  /// Null if this is no struct, or has no such field.
  const Value *field(std::string_view name) const;

  bool operator==(const Value &other) const;
  size_t hash() const;
  std::string str() const;
};

std::string toString(Integer value);

/// A global, or a variable that exists only at compile time.
struct Cell {
  Value value;
  std::string_view name;
  Location location;
  bool isConst = true;
  /// A global `var`: run-time code finds it in memory, and compile-time code may not change it.
  bool isMutableGlobal = false;
  int alignment = 1;
  /// How many run-time branches and loops enclose the declaration.
  int depth = 0;
};

/// Something that can be read, and perhaps assigned or pointed to.
struct Place {
  enum class Kind : uint8_t { Temporary, Cell, Register, Memory };
  Kind kind = Kind::Temporary;
  bool isConst = true;
  const Type *type = nullptr;
  /// For a temporary or a register.
  Value value;
  Reference reference;
  /// Memory is at `offset` from the address in `base`.
  int base = noSlot, offset = 0;
  /// For a field of a packed struct: the place is really that whole struct.
  const Type *packed = nullptr;
  int bitOffset = 0;

  static Place temporary(Value value) {
    Place place;
    place.type = value.type;
    place.value = std::move(value);
    return place;
  }
  static Place ofCell(std::shared_ptr<Cell> cell) {
    Place place;
    place.kind = Kind::Cell;
    place.isConst = cell->isConst;
    place.type = cell->value.type;
    place.reference.cell = std::move(cell);
    return place;
  }
  static Place inMemory(const Type *type, int base, int offset, bool isConst) {
    Place place;
    place.kind = Kind::Memory;
    place.isConst = isConst;
    place.type = type;
    place.base = base;
    place.offset = offset;
    return place;
  }
};

/// One instance of a file.
struct Module {
  struct Global {
    const Node *declaration = nullptr;
    /// What the importer passed for a `param`.
    Value argument;
    /// Null until the first use.
    std::shared_ptr<Cell> cell;
    bool isResolving = false;
  };
  const SyntaxTree *tree = nullptr;
  Location importedAt;
  int depth = 0;
  std::unordered_map<std::string_view, Global> globals;
};

} // namespace tessera::sim

#endif // TESSERA_RUNTIME_SIM_CSL_VALUE_H
