// TESSERA_LOG, and the table that `summary` prints at exit.
#pragma once

#include "runtime/Tally.h"

namespace tessera::host {

enum class Log : std::uint8_t { Unset = 1, Off, EachCall, Summary };
Log logSetting();

/// Prints `tessera: NAME: TEXT` on stderr.
[[gnu::format(printf, 2, 3)]] void say(const char *name, const char *format, ...);

std::int64_t nanoseconds();

/// Gives the tally a row in the table, unless it has one.
void listInSummary(abi::Tally &tally);

} // namespace tessera::host
