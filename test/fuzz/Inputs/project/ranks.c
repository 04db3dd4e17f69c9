// Runs the programs that the arguments name on all ranks, each with its own split and datatypes.
// Rank N writes to N.out and N.err.
#include "ranks.h"

#include <sched.h>
#include <sys/time.h>

int myRank, rankCount;
Ranks ranks;

void placeBlock(World *w) {
  int dims[3] = {1, 1, 1}, periods[3], coordinates[3];
  for (int left = rankCount, factor = 2; left > 1; factor += left % factor != 0)
    if (left % factor == 0)
      dims[draw(RANK)] *= factor, left /= factor;
  for (int d = 0; d < RANK; ++d)
    periods[d] = draw(2);
  MPI_Cart_create(MPI_COMM_WORLD, RANK, dims, periods, 0, &ranks.comm);
  MPI_Cart_coords(ranks.comm, myRank, RANK, coordinates);
  for (int d = 0; d < RANK; ++d) {
    MPI_Cart_shift(ranks.comm, d, 1, &ranks.peer[d][0], &ranks.peer[d][1]);
    w->n[d] += coordinates[d] * draw(12) % 17;
  }
}

static long offsetOf(const Grid *grid, const int *at) {
  return RANK == 1   ? at[0]
         : RANK == 2 ? (long)at[0] * grid->pitch + at[1]
                     : ((long)at[0] * grid->height + at[1]) * grid->pitch + at[2];
}

/// Describes the face's box in one of the ways that programs use.
static void describe(Face *face, const Grid *grid, int style) {
  int sizes[3];
  for (int d = 0; d < RANK; ++d)
    sizes[d] = face->high[d] - face->low[d];
  int width = sizes[RANK - 1], rows = face->cells / width, inPlane = RANK == 3 ? sizes[1] : rows;
  MPI_Aint rowBytes = grid->pitch * (MPI_Aint)sizeof(T);
  face->offset = offsetOf(grid, face->low), face->count = 1;
  MPI_Datatype part = MPI_DATATYPE_NULL;
  if (style <= 1 && rows == 1) {
    face->count = width, face->type = ranks.cell;
    return;
  }
  if (style % 4 == 0) {
    int extents[3] = {world.n[0], grid->height};
    extents[RANK - 1] = grid->pitch, face->offset = 0;
    MPI_Type_create_subarray(RANK, extents, sizes, face->low, MPI_ORDER_C, ranks.cell, &face->type);
  } else if (style == 2) {
    int *starts = malloc(rows * sizeof(int));
    for (int row = 0; row < rows; ++row)
      starts[row] = (row / inPlane * grid->height + row % inPlane) * grid->pitch;
    MPI_Type_create_indexed_block(rows, width, starts, ranks.cell, &face->type);
    free(starts);
  } else if (style == 3 && RANK < 3) {
    MPI_Type_contiguous(width, ranks.cell, &part);
    MPI_Type_create_resized(part, 0, rowBytes, &face->type);
    face->count = rows;
  } else if (RANK < 3) {
    MPI_Type_vector(rows, width, grid->pitch, ranks.cell, &face->type);
  } else {
    MPI_Type_vector(inPlane, width, grid->pitch, ranks.cell, &part);
    MPI_Type_create_hvector(sizes[0], 1, rowBytes * grid->height, part, &face->type);
  }
  MPI_Type_commit(&face->type);
  if (part != MPI_DATATYPE_NULL)
    MPI_Type_free(&part);
}

/// `first` is the face's first plane along the axis.
static Face faceOf(const Grid *grid, int axis, int first, int depth, int hasCorners, int style) {
  Face face = {.cells = 1};
  for (int d = 0; d < RANK; ++d) {
    int margin = hasCorners ? 0 : depth;
    face.low[d] = d == axis ? first : margin;
    face.high[d] = d == axis ? first + depth : world.n[d] - margin;
    face.cells *= face.high[d] - face.low[d];
  }
  describe(&face, grid, style);
  return face;
}

static void initRequests(MPI_Request *requests, int slot, void *in, int inCount,
                         MPI_Datatype inType, void *out, int outCount, MPI_Datatype outType) {
  int peer = ranks.peer[slot / 2][slot % 2];
  MPI_Recv_init(in, inCount, inType, peer, 50 + (slot ^ 1), ranks.comm, &requests[slot]);
  MPI_Send_init(out, outCount, outType, peer, 50 + slot, ranks.comm, &requests[2 * RANK + slot]);
}

void connectGrids(World *w) {
  int depth = 1 + draw(Halo), style = draw(6);
  ranks.cell = _Generic((T)0,
      float: MPI_FLOAT,
      double: MPI_DOUBLE,
      unsigned: MPI_UNSIGNED,
      default: MPI_UNSIGNED_CHAR);
  ranks.room = 0;
  for (int d = 0; d < RANK; ++d)
    ranks.room += depth * (w->n[0] * w->n[1] * w->n[2] / w->n[d]);
  ranks.outbox = calloc(2L * RANK * ranks.room, sizeof(T));
  ranks.inbox = calloc(2L * RANK * ranks.room, sizeof(T));
  for (Grid *grid = w->grids; grid < w->grids + Grids; ++grid) {
    Faces *faces = grid->faces = malloc(sizeof *faces);
    for (int slot = 0; slot < 2 * RANK; ++slot) {
      int axis = slot / 2, side = slot % 2, n = w->n[axis];
      for (int corners = 0; corners < 2; ++corners) {
        faces->out[corners][axis][side] =
            faceOf(grid, axis, side ? n - 2 * depth : depth, depth, corners, style);
        faces->in[corners][axis][side] =
            faceOf(grid, axis, side ? n - depth : 0, depth, corners, style);
      }
      const Face *in = &faces->in[0][axis][side], *out = &faces->out[0][axis][side];
      initRequests(faces->requests, slot, grid->cells + in->offset, in->count, in->type,
                   grid->cells + out->offset, out->count, out->type);
      long box = (long)slot * ranks.room;
      if (grid == w->grids)
        initRequests(ranks.requests, slot, ranks.inbox + box, in->cells, ranks.cell,
                     ranks.outbox + box, in->cells, ranks.cell);
    }
  }
}

/// The next program's handles then often have the values of this one's.
static void disconnectGrids(void) {
  for (int k = 0; k < 4 * RANK; ++k)
    MPI_Request_free(&ranks.requests[k]);
  for (Grid *grid = world.grids; grid < world.grids + Grids; ++grid) {
    for (int k = 0; k < 4 * RANK; ++k) {
      MPI_Request_free(&grid->faces->requests[k]);
      Face *both[] = {&grid->faces->in[k / 2 / RANK][k / 2 % RANK][k % 2],
                      &grid->faces->out[k / 2 / RANK][k / 2 % RANK][k % 2]};
      for (int way = 0; way < 2; ++way)
        if (both[way]->type != ranks.cell)
          MPI_Type_free(&both[way]->type);
    }
    free(grid->faces);
  }
  free(ranks.inbox), free(ranks.outbox);
  MPI_Comm_free(&ranks.comm);
}

static void yield(int number) { (void)number, sched_yield(); }

int main(int argc, char **argv) {
  int provided;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &myRank), MPI_Comm_size(MPI_COMM_WORLD, &rankCount);
  char out[16], err[16];
  snprintf(out, sizeof out, "%d.out", myRank), snprintf(err, sizeof err, "%d.err", myRank);
  if (!freopen(out, "w", stdout) || !freopen(err, "w", stderr))
    return 1;
  setvbuf(stderr, NULL, _IONBF, 0);
#ifdef MPICH
  // MPICH spins while it waits, and there may be more ranks than cores.
  signal(SIGALRM, yield);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
#endif
  for (int k = 1; k < argc; ++k) {
    messageDigest = 0;
    runProgram(argv[k]);
    printf("messages #%lx\n", messageDigest);
    showWorld(), disconnectGrids(), freeWorld();
  }
  setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
  MPI_Finalize();
}
