#include "runtime/sim/Program.h"

#include <utility>

namespace tessera::sim {

bool setDsdField(Dsd &dsd, DsdField field, int64_t value) {
  const auto word = static_cast<uint16_t>(value);
  if (field >= DsdField::Stride) {
    dsd.stride[static_cast<int>(field) - static_cast<int>(DsdField::Stride)] =
        static_cast<int16_t>(value);
    return dsd.kind == DsdKind::Memory4 ? std::in_range<int16_t>(value)
                                        : std::in_range<int8_t>(value);
  }
  if (field >= DsdField::Extent) {
    dsd.extent[static_cast<int>(field) - static_cast<int>(DsdField::Extent)] = word;
    return value >= 0 && value <= endlessExtent;
  }
  if (field == DsdField::Offset)
    dsd.base += word;
  if (field == DsdField::Base || field == DsdField::Queue)
    dsd.base = word;
  if (field == DsdField::Base || field == DsdField::Color)
    dsd.anchor = word;
  return true;
}

std::string describeDsdRange(const Dsd &dsd, DsdField field, int64_t value) {
  if (field < DsdField::Stride)
    return concat("extent ", value, " is out of range; it must be in 0..", endlessExtent);
  return concat("stride ", value, " does not fit in ",
                dsd.kind == DsdKind::Memory4 ? "'i16'" : "'i8'; use a mem4d_dsd");
}

} // namespace tessera::sim
