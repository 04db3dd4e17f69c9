// Cells that MPI reaches without being given their address: by a datatype, or through a window.
#include "sweeps.h"

#include <mpi.h>
#include <stdio.h>

enum { side = 101, cells = side * side };
int steps = 6;

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank = 0, count = side;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  double *u = makeGrid(cells, 1 + rank), *v = makeGrid(cells, 3), row[side];
  MPI_Aint address = 0;
  MPI_Datatype secondRow;
  MPI_Get_address(u + side, &address);
  MPI_Type_create_hindexed(1, &count, &address, MPI_DOUBLE, &secondRow);
  MPI_Type_commit(&secondRow);
#ifdef WINDOW
  MPI_Win window;
  MPI_Win_create(u, sizeof(double) * cells, sizeof(double), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
#endif

  for (int t = 0; t < steps; ++t) {
    relax(v, u, side, 0.3);
#ifdef WINDOW
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) {
      MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
      MPI_Put(v + side, side, MPI_DOUBLE, 0, 0, side, MPI_DOUBLE, window);
      MPI_Win_unlock(0, window);
    }
    MPI_Barrier(MPI_COMM_WORLD);
#endif
    relax(u, v, side, 0.4);
    MPI_Sendrecv(MPI_BOTTOM, 1, secondRow, 0, 0, row, side, MPI_DOUBLE, 0, 0, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
    if (rank == 0)
      printf("%a\n", row[7]);
  }
#ifdef WINDOW
  MPI_Win_free(&window);
#endif
  MPI_Type_free(&secondRow);
  MPI_Finalize();
}
