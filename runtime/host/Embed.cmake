# Writes the bytes of INPUT to OUTPUT as the definition of hostSupportBitcode().
file(READ ${INPUT} bytes HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
file(WRITE ${OUTPUT} "#include \"runtime/host/Bitcode.h\"
alignas(8) static const char bytes[] = \"${bytes}\";
std::span<const char> tessera::host::hostSupportBitcode() { return {bytes, sizeof bytes - 1}; }
")
