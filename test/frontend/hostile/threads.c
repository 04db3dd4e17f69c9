// Kernels that several threads call at once, on parts of one array that meet inside a vector, and
// marked loops in the places to which Clang moves OpenMP's code.
// RUN: %same %s -fopenmp -march=native | FileCheck %s
// RUN: %same %s -fopenmp -g -O0 | FileCheck %s
// CHECK-DAG: tessera: part: host
// CHECK-DAG: tessera: partialSums: host
// CHECK-DAG: tessera: census: host
// CHECK-DAG: tessera: favoured: host
#include "trials.h"

#include <pthread.h>

STENCIL void part(const float *a, float *b, int begin, int end, int steps) {
  for (int s = 0; s < steps; ++s)
    for (int x = begin; x < end; ++x)
      if (a[x] > 1.1f)
        b[x] = 0.5f * b[x] + a[x + 1];
}

struct Job {
  float *a, *b;
  int begin, end, steps;
};

static void *work(void *argument) {
  struct Job *job = argument;
  part(job->a, job->b, job->begin, job->end, job->steps);
  return NULL;
}

STENCIL int partialSums(const float *a, int n) {
  int rises = 0;
#pragma omp parallel num_threads(3) reduction(+ : rises)
  {
    int own = 0;
#pragma omp for nowait
    for (int x = 1; x < n; ++x)
      own += a[x] > a[x - 1];
    rises += own;
  }
  return rises;
}

// Each thread adds its own 1, so a team of one would count too few.
STENCIL int census(const float *a, float *b, int n) {
  int threads = 0;
#pragma omp parallel num_threads(3) reduction(+ : threads)
  {
    threads += 1;
#pragma omp for
    for (int x = 1; x < n; ++x)
      b[x] = a[x] - a[x - 1];
  }
  return threads;
}

// Only the first thread's copy changes.
STENCIL void favoured(float *b, int n) {
  float factor = 0.5f;
#pragma omp parallel num_threads(3) firstprivate(factor)
  {
#pragma omp master
    factor = 2;
#pragma omp for schedule(static)
    for (int x = 0; x < n; ++x)
      b[x] *= factor;
  }
}

static void inTask(const float *a, float *b, int n) {
#pragma omp parallel num_threads(2)
#pragma omp single
#pragma omp task
  {
    // CHECK-DAG: tessera: inTask_[[#@LINE+2]]: host
#pragma tessera stencil
    for (int x = 1; x < n; ++x)
      b[x] += a[x - 1];
  }
}

// Clang calls the region's body directly when the clause is false, as it always is here.
static void serial(const float *a, float *b, int n) {
  // CHECK-DAG: tessera: serial_[[#@LINE+3]]: host
#pragma tessera stencil
#pragma omp parallel for if (n > 100000)
  for (int x = 1; x < n; ++x)
    b[x] -= 0.5f * a[x - 1];
}

static void trial(int n, int steps) {
  int size = 3 * n * n;
  float *a = floats(size + 1), *b = floats(size);
  pthread_t threads[3];
  struct Job jobs[3];
  for (int i = 0; i < 3; ++i) {
    jobs[i] = (struct Job){a, b, i * n * n, (i + 1) * n * n, 50 * steps};
    pthread_create(&threads[i], NULL, work, &jobs[i]);
  }
  for (int i = 0; i < 3; ++i)
    pthread_join(threads[i], NULL);
#pragma omp parallel for num_threads(3)
  for (int i = 0; i < 3; ++i)
    work(&jobs[i]);
  favoured(b, size);
  inTask(a, b, size);
  printf(" %d", census(b, a, size));
  serial(a, b, size);
  printf(" %d", partialSums(b, size));
  SHOW(b, size);
}
