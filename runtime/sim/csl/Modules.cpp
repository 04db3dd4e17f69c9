// Instances of files, their parameters, and globals that are evaluated on first use.
#include "runtime/sim/csl/Evaluator.h"

#include <algorithm>
#include <bit>

namespace tessera::sim {

Evaluator::Evaluator(Session &session, ProgramBuilder &builder)
    : session(session), types(session.types), builder(builder) {}

Evaluator::Scope::Scope(Evaluator &evaluator, Module *module, const Node *function, Emitter *code,
                        Location from)
    : evaluator(evaluator), outer(evaluator.context) {
  evaluator.context = {.module = module,
                       .function = function,
                       .code = code,
                       .enclosingCode = code,
                       .firstBinding = evaluator.bindings.size(),
                       .firstTarget = evaluator.targets.size(),
                       .depth = outer.depth,
                       .caller = evaluator.blame(from)};
}

Evaluator::Scope::~Scope() {
  evaluator.bindings.resize(evaluator.context.firstBinding);
  evaluator.context = outer;
}

Module &Evaluator::instantiate(const SyntaxTree &tree, const Value &arguments, Location location) {
  constexpr int maxDepth = 64;
  constexpr size_t maxModules = 10000;
  Module &module = modules.emplace_back();
  module.tree = &tree;
  module.importedAt = blame(location);
  module.depth = context.module ? context.module->depth + 1 : 0;
  if (module.depth > maxDepth || modules.size() > maxModules)
    fail(location, "too many imports; does '", tree.file->path, "' import itself?");
  for (const Node *item : tree.items)
    if (!item->name.empty() && !module.globals.emplace(item->name, Module::Global{item}).second)
      fail(item->location, "'", item->name, "' is declared twice");

  if (!arguments.is(TypeKind::Struct) || (arguments.type->isTuple() && arguments.type->count > 0))
    fail(location, "parameters must be a struct with named fields, not '", arguments.type->name,
         "'");
  for (const Field &field : arguments.type->fields) {
    const auto found = module.globals.find(field.name);
    if (found != module.globals.end() && found->second.declaration->kind == NodeKind::Param)
      found->second.argument = *arguments.field(field.name);
    else
      warn(location, tree.file->path, " has no parameter '", field.name, "'");
  }
  return module;
}

void Evaluator::initializeModules(bool runBlocks) {
  while (initializedModules < modules.size()) {
    Module &module = modules[initializedModules++];
    for (const Node *item : module.tree->items) {
      const bool lacksValue = item->kind == NodeKind::Param && !item->value &&
                              !module.globals[item->name].argument.type;
      if (lacksValue && runBlocks)
        warn(item->location, "parameter '", item->name, "' has no value");
      if (item->imports)
        global(module, item->name, item->location);
    }
    for (const Node *item : module.tree->items) {
      if (item->kind != NodeKind::Comptime || !runBlocks)
        continue;
      const Scope scope(*this, &module, nullptr, nullptr, module.importedAt);
      evaluate(item->value);
    }
  }
}

void Evaluator::runLayout(Module &module) {
  const auto &items = module.tree->items;
  const Location start = {module.tree->file, 1, 1};
  if (std::ranges::count(items, NodeKind::Layout, &Node::kind) != 1)
    fail(start, "the file given to cslc must hold exactly one 'layout' block");
  const Node &block = **std::ranges::find(items, NodeKind::Layout, &Node::kind);
  const Scope scope(*this, &module, nullptr, nullptr, {});
  isInLayout = true;
  evaluate(block.value);
  isInLayout = false;

  const Layout &layout = session.layout;
  if (layout.tiles.empty())
    fail(block.location, "the layout block does not call @set_rectangle");
  const auto bare = std::ranges::find(layout.tiles, -1, &Tile::program) - layout.tiles.begin();
  if (bare != std::ssize(layout.tiles))
    fail(block.location, "PE (", bare % layout.rectangle.width, ", ", bare / layout.rectangle.width,
         ") has no code; call @set_tile_code for every PE of the rectangle");
}

std::shared_ptr<Cell> Evaluator::makeCell(const Node &declaration, Value value) {
  auto cell = std::make_shared<Cell>();
  cell->value = std::move(value);
  cell->name = declaration.name;
  cell->location = blame(declaration.location);
  cell->isConst = declaration.kind != NodeKind::Var;
  cell->depth = context.depth;
  if (declaration.other && declaration.kind != NodeKind::Function) {
    const Value bytes = evaluateAtCompileTime(declaration.other);
    if (!bytes.type->isInteger() || bytes.number < 1 || bytes.number > peMemoryLimit ||
        !std::has_single_bit(static_cast<unsigned>(bytes.number)))
      fail(declaration.other->location, "an alignment must be a power of two");
    cell->alignment = static_cast<int>(bytes.number);
  }
  return cell;
}

const Type *Evaluator::signatureOf(const Node &function) {
  std::vector<Field> parameters;
  for (const Node *formal : function.list) {
    if (!formal->type || formal->isComptime)
      return types.genericFunction;
    parameters.push_back({{}, evaluateType(formal->type)});
    if (parameters.back().type->isComptimeOnly && function.kind == NodeKind::Function)
      return types.genericFunction;
    // Later types may ask for this parameter's type.
    bindings.push_back({formal->name, Place::temporary(Value::inSlot(parameters.back().type, 0))});
  }
  const Type *result = evaluateType(function.type);
  if (function.isTask && result != types.voidType)
    fail(function.location, "a task must return 'void'");
  return types.function(parameters, result, function.isTask);
}

std::shared_ptr<Cell> Evaluator::defineGlobal(Module::Global &global, Module &module) {
  const Node &node = *global.declaration;
  const Scope scope(*this, &module, nullptr, nullptr, module.importedAt);
  if (node.kind == NodeKind::Function)
    return makeCell(node, Value::with(signatureOf(node), Closure{&node, &module}));

  const Type *type = node.type ? evaluateType(node.type) : nullptr;
  Value value = global.argument;
  if (!value.type && node.value)
    value = evaluate(node.value, type);
  if (!value.type && node.kind == NodeKind::Param)
    fail(node.location, "parameter '", node.name, "' has no value");
  if (!value.type)
    value = zero(type, node.location);
  std::shared_ptr<Cell> cell = makeCell(node, type ? coerce(value, type, node.location) : value);
  cell->isMutableGlobal = node.kind == NodeKind::Var;
  return cell;
}

Place Evaluator::global(Module &module, std::string_view name, Location location) {
  const auto found = module.globals.find(name);
  if (found == module.globals.end()) {
    const SourceFile &file = *module.tree->file;
    if (file.isLibrary)
      fail(location, "'", name, "' of the library ", file.path, " is not supported");
    fail(location, file.path, " declares no '", name, "'");
  }
  Module::Global &entry = found->second;
  if (!entry.cell) {
    if (std::exchange(entry.isResolving, true))
      fail(location, "'", name, "' depends on itself");
    entry.cell = defineGlobal(entry, module);
  }
  return Place::ofCell(entry.cell);
}

} // namespace tessera::sim
