#include "plate.h"

#include <stdlib.h>

Plate makePlate(int side) {
  Plate plate;
  int ranks, rank, shape[2] = {0, 0}, periodic[2] = {0, 0}, place[2];
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Dims_create(ranks, 2, shape);
  MPI_Cart_create(MPI_COMM_WORLD, 2, shape, periodic, 0, &plate.world);
  MPI_Comm_rank(plate.world, &rank);
  MPI_Cart_coords(plate.world, rank, 2, place);
  MPI_Cart_shift(plate.world, 0, 1, &plate.above, &plate.below);
  MPI_Cart_shift(plate.world, 1, 1, &plate.left, &plate.right);

  plate.rows = (side + place[0]) / shape[0];
  plate.columns = (side + place[1]) / shape[1];
  MPI_Type_vector(plate.rows, 1, plate.columns + 2, MPI_DOUBLE, &plate.column);
  MPI_Type_commit(&plate.column);

  size_t cells = (size_t)(plate.rows + 2) * (plate.columns + 2);
  plate.now = malloc(cells * sizeof(double));
  plate.next = malloc(cells * sizeof(double));
  if (!plate.now || !plate.next)
    MPI_Abort(plate.world, 1);
  for (size_t p = 0; p < cells; ++p)
    plate.now[p] = plate.next[p] = (double)((p + rank) * 2654435761u % 1000);
  return plate;
}

void freePlate(Plate *plate) {
  MPI_Type_free(&plate->column);
  MPI_Comm_free(&plate->world);
  free(plate->now);
  free(plate->next);
}

void exchangeGhosts(Plate *plate) {
  int rows = plate->rows, columns = plate->columns, width = columns + 2;
  double *first = plate->now + width + 1, *lastRow = first + (rows - 1) * width;
  MPI_Request requests[8];
  MPI_Irecv(first - width, columns, MPI_DOUBLE, plate->above, 0, plate->world, &requests[0]);
  MPI_Irecv(lastRow + width, columns, MPI_DOUBLE, plate->below, 0, plate->world, &requests[1]);
  MPI_Irecv(first - 1, 1, plate->column, plate->left, 0, plate->world, &requests[2]);
  MPI_Irecv(first + columns, 1, plate->column, plate->right, 0, plate->world, &requests[3]);
  MPI_Isend(first, columns, MPI_DOUBLE, plate->above, 0, plate->world, &requests[4]);
  MPI_Isend(lastRow, columns, MPI_DOUBLE, plate->below, 0, plate->world, &requests[5]);
  MPI_Isend(first, 1, plate->column, plate->left, 0, plate->world, &requests[6]);
  MPI_Isend(first + columns - 1, 1, plate->column, plate->right, 0, plate->world, &requests[7]);
  MPI_Waitall(8, requests, MPI_STATUSES_IGNORE);
}
