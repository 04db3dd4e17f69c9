# Writes OUTPUT, a C++ file that holds the text of every .csl file under ROOT.
file(GLOB_RECURSE files RELATIVE ${ROOT} ${ROOT}/*.csl)
set(entries "")
foreach(file ${files})
  file(READ ${ROOT}/${file} text)
  string(REGEX REPLACE "\\.csl$" "" name ${file})
  string(APPEND entries "      {\"${name}\", R\"csl(${text})csl\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include <map>
#include <string_view>

namespace tessera::sim {
const std::map<std::string_view, std::string_view> &libraries() {
  static const std::map<std::string_view, std::string_view> texts = {
${entries}  };
  return texts;
}
} // namespace tessera::sim
")
