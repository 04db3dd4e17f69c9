// What the programs of stencils.py share. Their support code is in stencils.c.
#pragma once

#include <assert.h>
#include <math.h>
#include <stddef.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef unsigned char byte;

enum Kind { Integers, Reals, SmallReals, AwkwardReals };

/// Repeatable noise, in memory that starts or ends at an unmapped page.
void *noise(long count, int size, enum Kind kind);
/// A table of `count` rows. An even number of them lie last row first, so have no positive pitch.
void *rowsOf(void *cells, long count, long rowBytes);
/// Four points as three lists of subscripts, each row's successor, and a count of obstacles,
/// each with three subscripts and its place in a flat array.
int *listsFor(int rank, int n0, int n1, int n2, int pitch);
/// Goes before the calls of a kernel. Clears errno, and enables floating-point traps if asked to,
/// unless the seed is in WOULD_TRAP. With FIND_TRAPS, it only watches the flags. With TIME_CALLS=N,
/// it starts a clock for N times the calls.
void beginCalls(int repeats, int traps);
/// Whether to make another. Being opaque, it keeps the calls from becoming one time loop.
int nextCall(void);
/// Reports on what `beginCalls` began.
void endCalls(int showsErrno);
/// Prints a line with a hash of the cells, or with each of them if SHOW_CELLS is set.
void show(const char *name, const void *cells, long count, int size, enum Kind kind);
/// A call whose effects the compiler cannot know.
void note(double value);
/// Frees all that the above have allocated.
void release(void);

struct Program {
  long seed;
  void (*run)(void);
};
/// Runs the program whose seed is the argument, or all of them. The list ends with a null.
int runPrograms(const struct Program *programs, const char *only);

#ifdef __cplusplus
}
#endif

#ifdef _OPENMP
#define HAS_OPENMP 1
#else
#define HAS_OPENMP 0
#endif

#define MIN(x, y) ((x) < (y) ? (x) : (y))
