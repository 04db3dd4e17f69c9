// What the pieces that call MPI need beside the world.
#pragma once

#include "world.h"

#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Some cells at one face of a grid, as a box and as a message that starts `offset` cells in.
typedef struct {
  int low[3], high[3], cells;
  long offset;
  int count;
  MPI_Datatype type;
} Face;

/// By [has corners][axis][side]. Faces with corners must be exchanged one axis after another.
typedef struct Faces {
  Face out[2][RANK][2], in[2][RANK][2];
  /// Persistent requests for those without corners, by axis and side, and receives first.
  MPI_Request requests[4 * RANK];
} Faces;

typedef struct {
  MPI_Comm comm;
  MPI_Datatype cell;
  int peer[RANK][2];
  /// Room for each packed face, `room` cells apart, and persistent requests on it.
  T *outbox, *inbox;
  int room;
  MPI_Request requests[4 * RANK];
} Ranks;

extern Ranks ranks;
/// Of all that the profiling wrapper has seen.
extern unsigned long messageDigest;

#ifdef __cplusplus
}
#endif
