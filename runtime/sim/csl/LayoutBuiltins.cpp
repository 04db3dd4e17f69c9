// The rectangle, the code of each PE, the routes, and the names that the host sees.
#include "runtime/sim/csl/Builtins.h"

#include <algorithm>

namespace tessera::sim {

uint8_t directionMask(const BuiltinCall &call, const Value &directions) {
  if (!directions.type->isAggregate())
    return static_cast<uint8_t>(1 << call.handle(directions, call.types.direction));
  uint8_t mask = 0;
  for (int i = 0; i < directions.type->count; ++i) {
    const int direction = call.handle(directions.part(i), call.types.direction);
    if (hasBit(mask, direction))
      call.fail(directionNames[direction], " is listed twice");
    mask |= 1 << direction;
  }
  return mask;
}

Value commandLineParameters(Evaluator &evaluator) {
  std::vector<std::string_view> names;
  Parts parts;
  for (const auto &[name, value] : evaluator.session.options.params) {
    names.emplace_back(name);
    parts.push_back(Value::of(evaluator.types.comptimeInt, value));
  }
  for (const auto &[name, color] : evaluator.session.options.colors) {
    names.emplace_back(name);
    parts.push_back(Value::of(evaluator.types.color, color));
  }
  return evaluator.makeStruct(names, std::move(parts));
}

namespace {

/// The fabric, with the size that it needs if none was given.
Region fabricOf(const Session &session) {
  const CompileOptions &options = session.options;
  const Region &rectangle = session.layout.rectangle;
  if (options.fabric.width != 0)
    return options.fabric;
  return {options.fabric.x, options.fabric.y,
          options.fabric.x + rectangle.width + (options.memcpy ? 3 + options.eastBuffer : 0),
          options.fabric.y + rectangle.height + (options.memcpy ? 1 : 0)};
}

Value setRectangle(BuiltinCall &call) {
  call.requireLayoutBlock();
  Layout &layout = call.session.layout;
  if (!layout.tiles.empty())
    call.fail("the rectangle is already set");
  const Architecture &architecture = call.session.architecture;
  const int width = call.integer(call.known(0), "the width", 1, architecture.fabricWidth);
  const int height = call.integer(call.known(1), "the height", 1, architecture.fabricHeight);
  layout.rectangle = {0, 0, width, height};

  const CompileOptions &options = call.session.options;
  const Region fabric = fabricOf(call.session);
  const int border = options.memcpy ? 1 : 0;
  const int left = border * (4 + options.westBuffer), right = border * (3 + options.eastBuffer);
  if (fabric.x < left || fabric.y < border)
    call.fail("memcpy needs --fabric-offsets of at least ", left, ",", border);
  if (fabric.width < fabric.x + width + right || fabric.height < fabric.y + height + border)
    call.fail(width, " x ", height, " PEs need --fabric-dims of at least ",
              fabric.x + width + right, ",", fabric.y + height + border);
  if (fabric.width > architecture.fabricWidth || fabric.height > architecture.fabricHeight)
    call.fail("a fabric of ", fabric.width, " x ", fabric.height, " is larger than a ",
              architecture.name, ", which has ", architecture.fabricWidth, " x ",
              architecture.fabricHeight);
  layout.tiles.resize(static_cast<size_t>(width) * height);
  return call.evaluator.makeVoid();
}

Value getRectangle(BuiltinCall &call) {
  if (call.session.layout.tiles.empty())
    call.fail("the rectangle is not set yet");
  const Region fabric = fabricOf(call.session), rectangle = call.session.layout.rectangle;
  const auto word = [&](int value) { return Value::of(call.types.u16, value); };
  const auto size = [&](int width, int height) {
    return call.evaluator.makeStruct({"width", "height"}, {word(width), word(height)});
  };
  return call.evaluator.makeStruct({"width", "height", "fabric", "offsets"},
                                   {word(rectangle.width), word(rectangle.height),
                                    size(fabric.width, fabric.height), size(fabric.x, fabric.y)});
}

std::pair<int, int> coordinates(const BuiltinCall &call) {
  call.requireLayoutBlock();
  const Layout &layout = call.session.layout;
  if (layout.tiles.empty())
    call.fail("call @set_rectangle first");
  return {call.integer(call.known(0), "x", 0, layout.rectangle.width - 1),
          call.integer(call.known(1), "y", 0, layout.rectangle.height - 1)};
}

Value setTileCode(BuiltinCall &call) {
  const auto [x, y] = coordinates(call);
  Session &session = call.session;
  Tile &tile = session.layout.tiles[(y * session.layout.rectangle.width) + x];
  if (tile.program >= 0)
    call.fail("PE (", x, ", ", y, ") already has code");
  TileCode code = {.location = call.location, .x = x, .y = y};
  for (size_t i = 2; i < call.size(); ++i) {
    const Value argument = call.known(i);
    if (i == 2 && argument.is(TypeKind::String))
      code.tree = &session.load(argument.get<std::string>(), call.node.location);
    else
      code.parameters = argument;
  }
  if (!code.parameters.type)
    code.parameters =
        code.tree ? call.evaluator.makeStruct({}, {}) : commandLineParameters(call.evaluator);
  if (!code.tree)
    code.tree = &session.load(session.options.layoutFile, {});
  tile.program = session.addTileCode(code);
  call.evaluator.renewBudget();
  return call.evaluator.makeVoid();
}

/// The masks of `<directions>` hold `tx` in their low five bits, and `rx` in the next five.
Route routeOfMask(const BuiltinCall &call, const Value &mask) {
  const int bits = call.integer(mask, "a mask of directions", 0, 0x3ff);
  return {static_cast<uint8_t>(bits >> 5), static_cast<uint8_t>(bits & 31)};
}

Route routeOf(const BuiltinCall &call, const Settings &settings) {
  const Value *rx = settings.find("rx"), *tx = settings.find("tx");
  return {rx ? directionMask(call, *rx) : uint8_t{0}, tx ? directionMask(call, *tx) : uint8_t{0}};
}

void readPopMode(const Settings &settings, ColorConfig &config) {
  const int mode =
      settings.choice("pop_mode", {"no_pop", "always_pop", "pop_on_advance", "pop_on_advance_nop"});
  config.pop = mode < 0 ? config.pop : static_cast<PopMode>(mode);
}

void readSwitches(const BuiltinCall &call, const Value &value, ColorConfig &config) {
  const Settings switches(call, value,
                          {"pos1", "pos2", "pos3", "current_switch_pos", "ring_mode", "pop_mode"});
  constexpr std::array names = {"", "pos1", "pos2", "pos3"};
  for (size_t i = 1; i < names.size(); ++i) {
    const Value *position = switches.find(names[i]);
    if (!position)
      continue;
    Route &route = config.positions[i];
    route = position->type->isInteger()
                ? routeOfMask(call, *position)
                : routeOf(call, Settings(call, *position, {"rx", "tx", "invalid"}));
    if (route.rx != 0 && route.tx != 0 && !call.isWse3())
      call.fail("on WSE-2, a switch position changes 'rx' or 'tx', not both");
  }
  if (const Value *start = switches.find("current_switch_pos"))
    config.position = static_cast<uint8_t>(call.integer(*start, "the switch position", 0, 3));
  config.isRing = switches.flag("ring_mode");
  readPopMode(switches, config);
}

Filter readFilter(const BuiltinCall &call, const Value &value) {
  const Settings settings(call, value,
                          {"kind", "count_data", "count_control", "init_counter", "limit1",
                           "limit2", "max_counter", "filter_control", "min_idx", "max_idx",
                           "fast_mode"});
  settings.require("kind");
  return {.kind = static_cast<Filter::Kind>(
              settings.choice("kind", {"counter", "sparse_counter", "range"}) + 1),
          .countsData = settings.flag("count_data"),
          .countsControl = settings.flag("count_control"),
          .filtersControl = settings.flag("filter_control"),
          .hasLimit2 = settings.find("limit2") != nullptr,
          .counter = settings.word("init_counter"),
          .limit1 = settings.word("limit1"),
          .limit2 = settings.word("limit2"),
          .maxCounter = settings.word("max_counter"),
          .minIndex = settings.word("min_idx"),
          .maxIndex = settings.word("max_idx")};
}

ColorConfig readColorConfig(const BuiltinCall &call, int color, const Value &value) {
  if (call.session.options.memcpy && color >= 21)
    call.fail("color ", color, " is reserved by memcpy");
  const Settings settings(call, value, {"routes", "switches", "filter", "teardown"});
  ColorConfig config;
  config.location = call.location;
  config.isTornDown = settings.flag("teardown");
  if (const Value &routes = settings.require("routes"); routes.type->isInteger()) {
    config.positions[0] = routeOfMask(call, routes);
  } else {
    const Settings fields(call, routes, {"rx", "tx", "color_swap_x", "color_swap_y", "pop_mode"});
    readPopMode(fields, config);
    config.positions[0] = routeOf(call, fields);
    config.swapsX = fields.flag("color_swap_x");
    config.swapsY = fields.flag("color_swap_y");
  }
  if (const Value *switches = settings.find("switches"))
    readSwitches(call, *switches, config);
  if (const Value *filter = settings.find("filter"))
    config.filter = readFilter(call, *filter);

  for (size_t i = 0; i < config.positions.size(); ++i) {
    if (call.isWse3() && std::popcount(config.positions[i].rx) > 1)
      call.fail("color ", color, " has more than one 'rx' direction, which WSE-3 does not permit");
    if (i > 0 && config.positions[i] != Route() &&
        !hasBit(call.session.architecture.switchableColors, color))
      call.fail("color ", color, " has no switch on WSE-3; use 0..9, 12, 13, 16, 17 or 20");
  }
  return config;
}

Value setColorConfig(BuiltinCall &call) {
  const auto [x, y] = coordinates(call);
  const int color = call.handle(call.known(2), call.types.color);
  call.session.setColor(x, y, color, readColorConfig(call, color, call.known(3)));
  call.evaluator.renewBudget();
  return call.evaluator.makeVoid();
}

Value setLocalColorConfig(BuiltinCall &call) {
  call.requireProgramBlock();
  const int color = call.handle(call.known(0), call.types.color);
  const auto [entry, isNew] =
      call.program.colors.emplace(color, readColorConfig(call, color, call.known(1)));
  if (!isNew)
    call.fail("color ", color, " is configured twice; first at ", entry->second.location.str());
  return call.evaluator.makeVoid();
}

Value getFilterId(BuiltinCall &call) {
  return Value::of(call.types.u16,
                   firstFilterOfColor + call.handle(call.known(0), call.types.color));
}

bool isExportable(const Type *type) {
  return (type->isNumber() || type->isPointer()) && (type->bits == 16 || type->bits == 32);
}

Value exportName(BuiltinCall &call) {
  call.requireLayoutBlock();
  ExportedName name = {.name = call.string(0), .location = call.location};
  std::vector<ExportedName> &names = call.session.layout.names;
  if (std::ranges::count(names, name.name, &ExportedName::name) != 0)
    call.fail("'", name.name, "' is exported twice");
  const Type *type = call.type(1);
  name.isFunction = type->is(TypeKind::Function);
  if (name.isFunction ? type->isGeneric : !isExportable(type))
    call.fail("a '", type->name, "' cannot be exported; export a pointer to it");
  if (!name.isFunction && call.size() != 3)
    call.fail("say whether '", name.name, "' is mutable, with a third argument");
  if (type->fields.size() > 15)
    call.fail("an exported function takes at most 15 arguments");
  for (const Field &parameter : type->fields) {
    if (!isExportable(parameter.type) && parameter.type != call.types.boolean)
      call.fail("an exported function cannot take a '", parameter.type->name, "'");
    name.parameterTypes.push_back(parameter.type->name);
  }
  names.push_back(name);
  call.session.exportedTypes.push_back(
      {type, call.size() == 3 && call.handle(call.known(2), call.types.boolean) != 0});
  return call.evaluator.makeVoid();
}

Value exportSymbol(BuiltinCall &call) {
  call.requireProgramBlock();
  const Place symbol = call.evaluator.place(call.node.list[0]);
  if (symbol.kind != Place::Kind::Cell || !symbol.reference.path.empty())
    call.fail("expected the name of a global");
  const std::string name(call.size() > 1 ? call.string(1) : symbol.reference.cell->name);
  const std::vector<ExportedName> &names = call.session.layout.names;
  const auto index = std::ranges::find(names, name, &ExportedName::name) - names.begin();
  if (index == std::ssize(names))
    call.fail("the layout has no @export_name for '", name, "'");
  const ExportedType &declared = call.session.exportedTypes[index];
  if (declared.type != symbol.type)
    call.fail("'", name, "' has type '", symbol.type->name, "', but the layout declares '",
              declared.type->name, "' at ", names[index].location.str());
  if (!names[index].isFunction && declared.isMutable == symbol.isConst)
    call.fail("'", name, "' is a '", symbol.isConst ? "const" : "var",
              "', but the layout declares it ", declared.isMutable ? "mutable" : "immutable",
              " at ", names[index].location.str());

  Export &entry = call.program.exports[index];
  if (entry.entry.exists() || entry.address >= 0)
    call.fail("'", name, "' is exported twice");
  if (names[index].isFunction)
    entry.entry = call.evaluator.makeEntry(symbol.reference.cell->value, call.location);
  else
    entry.address = call.builder.addressOf(symbol.reference);
  entry.isPointer = symbol.type->isPointer();
  return call.evaluator.makeVoid();
}

constexpr auto builtins = std::to_array<Builtin>({
    {"set_rectangle", 2, 2, setRectangle},
    {"get_rectangle", 0, 0, getRectangle},
    {"set_tile_code", 2, 4, setTileCode},
    {"set_color_config", 4, 4, setColorConfig},
    {"set_local_color_config", 2, 2, setLocalColorConfig},
    {"get_filter_id", 1, 1, getFilterId},
    {"export_name", 2, 3, exportName},
    {"export_symbol", 1, 2, exportSymbol},
});

} // namespace

std::span<const Builtin> layoutBuiltins() { return builtins; }

} // namespace tessera::sim
