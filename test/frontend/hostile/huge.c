// More than 2^31 cells in one sweep, and rows more than 2^32 bytes apart. The cells that are only
// read stay on the system's page of zeros, so this needs little memory.
// RUN: %same %s -march=native | FileCheck %s
// CHECK-DAG: tessera: differences: host
// CHECK-DAG: tessera: farRows: host
#include <stdio.h>
#include <sys/mman.h>

__attribute__((tessera_stencil)) unsigned char differences(const unsigned char *a, long n) {
  unsigned char seen = 0;
  for (long x = 1; x < n; ++x)
    seen |= a[x] ^ a[x - 1];
  return seen;
}

__attribute__((tessera_stencil)) void farRows(unsigned char *a, long pitch, int rows, int columns) {
  for (int y = 1; y < rows; ++y)
    for (int x = 1; x < columns; ++x)
      a[y * pitch + x] = a[(y - 1) * pitch + x - 1] + x;
}

int main(void) {
  long cells = (1L << 31) + 77, pitch = (1L << 32) + 5, bytes = 2 * pitch + 100;
  unsigned char *a =
      mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  madvise(a, bytes, MADV_HUGEPAGE);
  a[3] = 1, a[1L << 31] = 2, a[cells - 1] = 4, a[cells] = 8;
  printf("%d\n", differences(a, cells));
  farRows(a, pitch, 3, 100);
  for (int x = 0; x < 100; ++x)
    printf("%d\n", a[2 * pitch + x]);
}
