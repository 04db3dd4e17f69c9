//   OMPI_CC=clang-22 mpicc -O3 -march=native -fplugin=tessera -fplugin-arg-tessera-auto *.c -o
//   plate TESSERA_LOG=summary mpirun -n 2 ./plate 4000 200
#include "plate.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int side = argc > 1 ? atoi(argv[1]) : 4000, steps = argc > 2 ? atoi(argv[2]) : 200, rank;
  Plate plate = makePlate(side);
  MPI_Comm_rank(plate.world, &rank);

  double start = MPI_Wtime();
  for (int step = 0; step < steps; ++step) {
    exchangeGhosts(&plate);
    diffuse(&plate, 0.2);
  }
  double seconds = MPI_Wtime() - start, own = 0, total = 0;

  for (int i = 1; i <= plate.rows; ++i)
    for (int j = 1; j <= plate.columns; ++j)
      own += plate.now[i * (plate.columns + 2) + j] * ((i + 2 * j) % 7);
  MPI_Reduce(&own, &total, 1, MPI_DOUBLE, MPI_SUM, 0, plate.world);
  if (rank == 0) {
    printf("weighted heat: %.17g\n", total);
    fprintf(stderr, "%.3f s\n", seconds);
  }
  freePlate(&plate);
  return MPI_Finalize();
}
