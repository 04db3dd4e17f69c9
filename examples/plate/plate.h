// Heat spreading over a plate that is cut into rectangles, one for each MPI rank.
#pragma once

#include <mpi.h>

/// One rank's cells, inside a rim of ghost cells.
typedef struct {
  int rows, columns;
  double *now, *next;

  MPI_Comm world;
  MPI_Datatype column;
  int above, below, left, right;
} Plate;

Plate makePlate(int side);
void freePlate(Plate *plate);
void exchangeGhosts(Plate *plate);
void diffuse(Plate *plate, double rate);
