// Looks up HTTP headers without regard to case. The rule drops both lower-case copies.
//   clang++-22 -O2 -fplugin=tessera -Rpass=tessera string.cpp
//   ./a.out [REPEATS]
// With -DBY_HAND, the source is what the rule makes of it.
#include <cstdio>
#include <cstdlib>
#include <tessera/rules/string.h>
#include <vector>

using namespace tessera::text;

static bool isSameHeader(const std::string &a, const std::string &b) {
#ifndef BY_HAND
  std::string first = lower(a);
  std::string second = lower(b);
  return equal(first, second);
#else
  return equalIgnoringCase(a, b);
#endif
}

int main(int argc, char **argv) {
  int repeats = argc > 1 ? std::atoi(argv[1]) : 1;
  std::vector<std::string> headers{"Host",
                                   "Content-Type",
                                   "content-type",
                                   "Content-Language",
                                   "Content-Encoding",
                                   "Access-Control-Allow-Origin",
                                   "ACCESS-CONTROL-ALLOW-ORIGIN",
                                   "Strict-Transport-Security"};
  long matches = 0;
  for (int i = 0; i < repeats; ++i) {
    std::swap(headers[i % headers.size()], headers[0]);
    for (const std::string &header : headers)
      matches += isSameHeader(header, headers[0]);
  }
  std::printf("%ld\n", matches);
}
