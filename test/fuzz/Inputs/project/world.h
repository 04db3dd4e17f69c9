// What the files of a project share. projects.py writes the pieces and the time loops, and plan.c
// picks for each seed what they are to do.
#pragma once

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifndef CELL
#define CELL double
#define RANK 2
#define OWN_PITCHES 0
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef CELL T;

enum { Grids = 4, Halo = 2, MostActs = 30, MostSteps = 64, Listed = 12 };

typedef struct {
  T *cells;
  /// The rows of a plane, and the cells of a row, in memory.
  int height, pitch;
  T **rows;
  struct Faces *faces;
} Grid;

/// One call of a piece, on the steps t for which t % period == phase.
typedef struct {
  int piece, period, phase;
  /// Grids. `from` may be seen through a view that starts later, or has shorter rows.
  int to, from, other, shift, narrowing;
  /// A box at least `Halo` from the faces, and any one cell.
  int low[3], high[3], at[3];
  int axis, side, choice;
} Act;

typedef struct {
  Grid grids[Grids];
  /// The extents, and the cells allocated for each grid.
  int n[3];
  long size;
  int t, end, stops, count;
  Act acts[MostActs];
  T alpha, *weights, trace[MostSteps];
  /// A cube of this side in the time loop's frame.
  T *scratch;
  int scratchSide;
  double residual, history[MostSteps];
  int list[Listed][3];
  /// Of all that the program has looked at.
  unsigned long digest;
  jmp_buf *landing;
  /// Three ways to ask the helper thread to look at a grid and change it.
  int askedByAtomic, askedUnderLock, answered;
  sem_t askedBySemaphore;
  pthread_mutex_t lock;
  const Act *question;
} World;

typedef void Piece(World *w, const Act *p);

enum Role { Sweep, Swap, Boundary, Look, Escape, Exchange, Collective, Roles };

typedef struct {
  const char *name;
  enum Role role;
  /// Threads or messages would race if its grids were not distinct.
  int needsDistinct, needsHelper;
  /// On every step, it would leave no time for a long band.
  int isDisruptive;
} PieceInfo;

typedef struct {
  const char *name;
  void (*run)(World *w);
  /// The pieces that it names, in order. With none, it calls whichever the plan lists.
  int slotCount, slots[MostActs];
} LoopInfo;

extern World world;
extern T globalWeight;
extern Piece *const pieces[];
extern const PieceInfo pieceInfos[];
extern const LoopInfo loopInfos[];
extern const int pieceCount, loopCount;

/// Calls a time loop, and catches what leaves it.
void runLoop(World *w, void (*loop)(World *));
/// These are in files that Tessera never compiles.
unsigned long hashOf(const void *bytes, long count);
__attribute__((pure)) T peekAt(const T *cell);
void callBack(Piece *piece, World *w, const Act *p);

/// Runs the program of a word `SEED[:MASK]`, without the acts in the mask. `showWorld` ends it.
void runProgram(const char *word);
void showWorld(void);
void freeWorld(void);
/// A number below `limit`. Every rank draws the same sequence.
int draw(int limit);

/// What alone.c and ranks.c each provide. The first may make a rank's extents differ from others'.
void placeBlock(World *w);
void connectGrids(World *w);
extern int myRank, rankCount;

static inline void see(World *w, double value) {
  unsigned long bits;
  memcpy(&bits, &value, sizeof bits);
  w->digest = (w->digest ^ w->digest >> 29 ^ bits) * 1099511628211u;
}

static inline int isDue(const Act *act, int t) { return t % act->period == act->phase; }

#ifdef __cplusplus
}
#endif
