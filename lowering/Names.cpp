#include "lowering/Names.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace tessera {

static bool isWordOfCsl(StringRef name) {
  static const StringSet<> words(
      llvm::from_range,
      split("align and anyopaque anytype asm bf16 bool break cb16 circbuf_dsd color comptime "
            "comptime_float comptime_int comptime_string comptime_struct const continue "
            "control_task_id data_task_id direction dsr_dest dsr_fifo_dest dsr_fifo_src1 dsr_src0 "
            "dsr_src1 else enum export extern fabin_dsd fabout_dsd false fn for if imported_module "
            "inline input_queue layout linkname linksection local_task_id mem1d_dsd mem4d_dsd "
            "noinline or output_queue packed param range return sr struct switch task true type "
            "undefined union ut_id var void volatile while xdsr EAST NORTH RAMP SOUTH WEST _",
            ' '));
  bool isNumberType = name.size() > 1 && is_contained({'i', 'u', 'f'}, name[0]) &&
                      all_of(name.drop_front(), isDigit);
  return isNumberType || words.contains(name);
}

std::string NameTable::claim(StringRef wanted) {
  std::string stem;
  for (char c : wanted)
    if (isAlnum(c))
      stem += c;
    else if (!stem.empty() && stem.back() != '_')
      stem += '_';
  stem = StringRef(stem).rtrim('_').str();
  if (stem.empty() || isDigit(stem[0]))
    stem = "v_" + stem;
  std::string name = isWordOfCsl(stem) ? stem + "_" : stem;
  for (unsigned number = 2; !taken.insert(name).second; ++number)
    name = stem + "_" + std::to_string(number);
  return name;
}

} // namespace tessera
