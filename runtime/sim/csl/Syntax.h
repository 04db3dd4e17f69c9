// Tokens and the syntax tree of CSL.
#ifndef TESSERA_RUNTIME_SIM_CSL_SYNTAX_H
#define TESSERA_RUNTIME_SIM_CSL_SYNTAX_H

#include "runtime/sim/Diagnostics.h"

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace tessera::sim {

/// Holds any `comptime_int` that we support.
__extension__ using Integer = __int128;

struct Token {
  enum class Kind : uint8_t { End, Identifier, Keyword, Builtin, Integer, Float, String, Symbol };
  Kind kind = Kind::End;
  std::string_view spelling;
  Location location;
  Integer integer = 0;
  double real = 0;
  std::string text;
};

std::vector<Token> tokenize(const SourceFile &file);

enum class Operator : uint8_t {
  None,
  Add,
  Subtract,
  Multiply,
  Divide,
  Remainder,
  ShiftLeft,
  ShiftRight,
  And,
  Or,
  Xor,
  Equal,
  NotEqual,
  Less,
  LessEqual,
  Greater,
  GreaterEqual,
  LogicalAnd,
  LogicalOr
};

std::string_view spell(Operator op);

/// Each comment lists the parts of `Node` that the kind uses.
enum class NodeKind : uint8_t {
  Integer,      // integer
  Float,        // real
  String,       // text
  Identifier,   // name
  Builtin,      // @name(list)
  Negate,       // -subject
  Not,          // !subject
  Complement,   // ~subject
  AddressOf,    // &subject
  Binary,       // subject op value
  Assign,       // subject op= value
  Field,        // subject.name
  Index,        // subject[list]
  Dereference,  // subject.*
  Call,         // subject(list)
  Initializer,  // type{ .names = list }
  TensorAccess, // |names|{list} -> value
  PointerType,  // *type, [*]type
  ArrayType,    // [list]type
  FunctionType, // fn(list) type
  StructType,   // struct { names: list }
  UnionType,    // union { names: list }
  EnumType,     // enum(type) { names = list }
  Block,        // name: { list }
  If,           // if (subject) value else other
  While,        // name: while (subject) : (other) value
  For,          // name: for (subject) |names| value
  Switch,       // switch (subject) { list }
  Case,         // list => value; `else` has an empty list
  Return,       // return value
  Break,        // break :name value
  Continue,     // continue :name
  Comptime,     // comptime value
  Layout,       // layout value
  Const,        // const name: type align(other) = value
  Var,          // as Const
  Param,        // as Const
  Function,     // fn name(list) type value; `names` are the locals whose address it takes
  Formal        // name: type, or no type for `anytype`
};

struct Type;

struct Node {
  NodeKind kind = NodeKind::Block;
  Operator op = Operator::None;
  bool isConst = false, isMany = false, isTask = false, isPacked = false, isInline = false,
       isComptime = false;
  /// A global whose initializer holds an `@import_module`.
  bool imports = false;
  Location location;
  std::string_view name;
  const Node *subject = nullptr, *type = nullptr, *value = nullptr, *other = nullptr;
  std::vector<const Node *> list;
  std::vector<std::string_view> names;
  Integer integer = 0;
  double real = 0;
  std::string text;
  /// The type that an anonymous initializer had last time. A layout meets it once for each PE.
  mutable const Type *lastType = nullptr;
};

struct SyntaxTree {
  const SourceFile *file = nullptr;
  std::deque<Node> nodes;
  std::vector<const Node *> items;
};

/// `legacy` accepts what SDK 2.10 removed.
void parse(SyntaxTree &tree, bool legacy);

} // namespace tessera::sim

#endif // TESSERA_RUNTIME_SIM_CSL_SYNTAX_H
