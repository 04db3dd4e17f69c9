// Twins define no symbol a second time, and keep none alive that the linker drops.
// RUN: %cxx -O0 -fplugin=tessera %auto -c %s -o %t.a.o
// RUN: %cxx -O0 -fplugin=tessera %auto -DSECOND -c %s -o %t.b.o
// RUN: %cxx %t.a.o %t.b.o -o %t && %t
double derive(double from) noexcept;
inline double coefficient = derive(2.0) * 1.5;

#ifdef SECOND
double derive(double from) noexcept { return from + coefficient; }

void scale(double *cells, bool isMarked) {
  if (isMarked)
    __asm__ volatile("scaleMark:");
  cells[0] *= cells[1] + 2.5;
}
#else
int main() { return coefficient != 3; }
#endif
