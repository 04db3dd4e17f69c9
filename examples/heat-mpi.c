// Heat spreading over a plate that is cut into strips, one for each MPI rank.
//
//   OMPI_CC=clang-22 mpicc -O3 -march=native -fplugin=tessera heat-mpi.c -o heat-mpi
//   mpirun -n 2 ./heat-mpi 2000 100
//
// The exchange of ghost rows stays where it is, and the rest of each strip runs in time tiles.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static void exchangeGhostRows(double *u, int rows, int width, int above, int below) {
  MPI_Sendrecv(u + width, width, MPI_DOUBLE, above, 0, u + (rows + 1) * width, width, MPI_DOUBLE,
               below, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(u + rows * width, width, MPI_DOUBLE, below, 1, u, width, MPI_DOUBLE, above, 1,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int width = argc > 1 ? atoi(argv[1]) : 1000, steps = argc > 2 ? atoi(argv[2]) : 100;
  int rows = width / ranks, cells = (rows + 2) * width;
  int above = rank > 0 ? rank - 1 : MPI_PROC_NULL,
      below = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;

  double *u = malloc(cells * sizeof *u), *v = malloc(cells * sizeof *v);
  if (!u || !v)
    MPI_Abort(MPI_COMM_WORLD, 1);
  for (int p = 0; p < cells; ++p)
    u[p] = v[p] = (p + rank * rows * width) * 2654435761u % 1000;

#pragma tessera stencil
  for (int t = 0; t < steps; ++t) {
    exchangeGhostRows(u, rows, width, above, below);
    for (int i = 1; i <= rows; ++i)
      for (int j = 1; j < width - 1; ++j) {
        int p = i * width + j;
        v[p] = 0.2 * (u[p] + u[p - width] + u[p + width] + u[p - 1] + u[p + 1]);
      }
    double *swap = u;
    u = v;
    v = swap;
  }

  double own = 0, total = 0;
  for (int p = width; p < (rows + 1) * width; ++p)
    own += u[p] * (p % 7);
  MPI_Reduce(&own, &total, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0)
    printf("weighted heat: %.17g\n", total);
  free(u);
  free(v);
  return MPI_Finalize();
}
