#include "runtime/sim/csl/Value.h"

#include <algorithm>
#include <bit>

namespace tessera::sim {

std::string toString(Integer value) {
  if (value <= -10 || value >= 10)
    return toString(value / 10) + std::to_string(std::abs(static_cast<int>(value % 10)));
  return std::to_string(static_cast<int>(value));
}

Value Value::ofFloat(const Type *type, double real) {
  if (type->is(TypeKind::ComptimeFloat))
    return of(type, std::bit_cast<uint64_t>(real));
  return of(type,
            type->isHalf() ? encodeHalf(real, type->format) : asBits(static_cast<float>(real)));
}

double Value::real() const {
  const auto bits = static_cast<uint64_t>(number);
  if (is(TypeKind::ComptimeFloat))
    return std::bit_cast<double>(bits);
  if (!is(TypeKind::Float))
    return static_cast<double>(number);
  return type->isHalf() ? decodeHalf(static_cast<uint32_t>(bits), type->format) : asFloat(bits);
}

bool Value::isKnown() const {
  if (const auto *parts = find<Parts>())
    return std::ranges::all_of(*parts, &Value::isKnown);
  return slot < 0;
}

Value &Value::changePart(int index) {
  if (payload.use_count() > 1)
    payload = std::make_shared<Payload>(*payload);
  auto &parts = std::get<Parts>(*payload);
  if (is(TypeKind::Union)) {
    number = index;
    return parts[0];
  }
  if (parts.size() == 1)
    parts.resize(type->count, Value(parts[0]));
  return parts[index];
}

const Value *Value::field(std::string_view name) const {
  const int index = is(TypeKind::Struct) ? type->findField(name) : -1;
  return index < 0 ? nullptr : &part(index);
}

bool Value::operator==(const Value &other) const {
  if (type != other.type || slot != other.slot || number != other.number)
    return false;
  if (payload == other.payload)
    return true;
  if (!payload || !other.payload)
    return false;
  if (!is(TypeKind::Array))
    return *payload == *other.payload;
  for (int i = 0; i < type->count; ++i)
    if (part(i) != other.part(i))
      return false;
  return true;
}

size_t Value::hash() const {
  auto result = static_cast<size_t>(number);
  if (type->isAggregate())
    for (int i = 0; i < type->count; ++i)
      result = (std::rotl(result, 5) ^ part(i).hash()) * 0x9e3779b97f4a7c15;
  return result;
}

std::string Value::str() const {
  if (slot >= 0)
    return "a run-time " + type->name;
  switch (type->kind) {
  case TypeKind::Bool:
    return number != 0 ? "true" : "false";
  case TypeKind::Int:
  case TypeKind::ComptimeInt:
  case TypeKind::Enum:
    return toString(number);
  case TypeKind::Float:
  case TypeKind::ComptimeFloat:
    return concat(real());
  case TypeKind::String:
    return get<std::string>();
  case TypeKind::Type:
    return get<const Type *>()->name;
  case TypeKind::Handle:
    return type->name + " " + toString(number);
  case TypeKind::Array:
  case TypeKind::Struct: {
    std::string text;
    for (int i = 0; i < type->count; ++i) {
      const bool isNamed = is(TypeKind::Struct) && !type->isTuple();
      text += concat(i == 0 ? "" : ", ", isNamed ? concat('.', type->fields[i].name, " = ") : "",
                     part(i).str());
    }
    return "{" + text + "}";
  }
  default:
    return type->name;
  }
}

} // namespace tessera::sim
