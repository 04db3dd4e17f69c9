// The solvers of wafer.py. usage: PROGRAM SOLVER SIDE DEPTH STEPS RECEIVERS
// It writes the cells that it computed to stdout, as doubles.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KERNEL __attribute__((tessera_stencil)) static
#define INTERIOR(rim)                                                                              \
  for (long i = rim; i < n - rim; ++i)                                                             \
    for (long j = rim; j < n - rim; ++j)                                                           \
      for (long k = rim; k < nz - rim; ++k)
#define HERE ((i * n + j) * nz + k)
#define RING(u, r)                                                                                 \
  (u[HERE - r] + u[HERE + r] + u[HERE - r * nz] + u[HERE + r * nz] + u[HERE - r * n * nz] +        \
   u[HERE + r * n * nz])

// A seismic shot of eighth order, with a damping layer, a source and a list of receivers.
#define ACOUSTIC(name, update)                                                                     \
  KERNEL void name(float *old, float *u, float *next, const float *speed, const float *damp,       \
                   const float *pulse, float *traces, const int *rx, const int *ry, const int *rz, \
                   long receivers, long n, long nz, long sx, long sy, long sz, int steps) {        \
    for (int t = 0; t < steps; ++t) {                                                              \
      INTERIOR(4) {                                                                                \
        float laplace = -205.f / 24 * u[HERE] + 1.6f * RING(u, 1) - 0.2f * RING(u, 2) +            \
                        8.f / 315 * RING(u, 3) - 1.f / 560 * RING(u, 4);                           \
        float d = damp[HERE], rest = 2 * u[HERE] + speed[HERE] * laplace;                          \
        next[HERE] = update;                                                                       \
      }                                                                                            \
      next[(sx * n + sy) * nz + sz] += pulse[t];                                                   \
      for (long r = 0; r < receivers; ++r)                                                         \
        traces[t * receivers + r] = next[(rx[r] * n + ry[r]) * nz + rz[r]];                        \
      float *held = old;                                                                           \
      old = u;                                                                                     \
      u = next;                                                                                    \
      next = held;                                                                                 \
    }                                                                                              \
  }
ACOUSTIC(acoustic, (rest - (1 - d) * old[HERE]) / (1 + d))
ACOUSTIC(tapered, (rest - old[HERE]) * d)

// Lattice Boltzmann, D2Q9, on a torus with solid cells that bounce back.
KERNEL void lbm(float *f, float *g, const int *solid, float omega, int n, int steps) {
  static const int cx[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, cy[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
  static const int opposite[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
  static const float weight[9] = {4.f / 9,  1.f / 9,  1.f / 9,  1.f / 9, 1.f / 9,
                                  1.f / 36, 1.f / 36, 1.f / 36, 1.f / 36};
  for (int t = 0; t < steps; ++t) {
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j < n; ++j) {
        float in[9], rho = 0, ux = 0, uy = 0;
        for (int k = 0; k < 9; ++k) {
          in[k] = f[(((i - cx[k] + n) % n) * n + (j - cy[k] + n) % n) * 9 + k];
          rho += in[k];
          ux += (float)cx[k] * in[k];
          uy += (float)cy[k] * in[k];
        }
        if (solid[i * n + j]) {
          for (int k = 0; k < 9; ++k)
            g[(i * n + j) * 9 + k] = in[opposite[k]];
          continue;
        }
        float inverse = 1 / rho;
        ux *= inverse;
        uy *= inverse;
        float uu = 1.5f * (ux * ux + uy * uy);
        for (int k = 0; k < 9; ++k) {
          float cu = 3 * ((float)cx[k] * ux + (float)cy[k] * uy);
          g[(i * n + j) * 9 + k] =
              in[k] + omega * (weight[k] * rho * (1 + cu + 0.5f * cu * cu - uu) - in[k]);
        }
      }
    }
    float *held = f;
    f = g;
    g = held;
  }
}

static inline float slope(const float *a, int p, int s) {
  float left = a[p] - a[p - s], right = a[p + s] - a[p];
  return left * right <= 0 ? 0 : fabsf(left) < fabsf(right) ? left : right;
}

// Rusanov's flux across one face, of the depth, the momentum across it and the momentum along it.
static inline void flux(const float *h, const float *m, const float *q, int p, int s, float *ofH,
                        float *ofM, float *ofQ) {
  float hl = h[p] + 0.5f * slope(h, p, s), hr = h[p + s] - 0.5f * slope(h, p + s, s);
  float ml = m[p] + 0.5f * slope(m, p, s), mr = m[p + s] - 0.5f * slope(m, p + s, s);
  float ql = q[p] + 0.5f * slope(q, p, s), qr = q[p + s] - 0.5f * slope(q, p + s, s);
  float ul = ml / hl, ur = mr / hr;
  float wave = fmaxf(fabsf(ul) + sqrtf(9.81f * hl), fabsf(ur) + sqrtf(9.81f * hr));
  ofH[p] = 0.5f * (ml + mr - wave * (hr - hl));
  ofM[p] = 0.5f * (ml * ul + mr * ur + 4.905f * (hl * hl + hr * hr) - wave * (mr - ml));
  ofQ[p] = 0.5f * (ql * ul + qr * ur - wave * (qr - ql));
}

// Shallow water, with limited slopes.
KERNEL void swe(float *h, float *hu, float *hv, float *fh, float *fu, float *fv, float *gh,
                float *gu, float *gv, int n, int steps) {
  for (int t = 0; t < steps; ++t) {
    for (int i = 1; i < n - 2; ++i) {
      for (int j = 1; j < n - 2; ++j) {
        flux(h, hu, hv, i * n + j, n, fh, fu, fv);
        flux(h, hv, hu, i * n + j, 1, gh, gv, gu);
      }
    }
    for (int i = 2; i < n - 2; ++i) {
      for (int j = 2; j < n - 2; ++j) {
        int p = i * n + j;
        h[p] -= 0.04f * (fh[p] - fh[p - n] + gh[p] - gh[p - 1]);
        hu[p] -= 0.04f * (fu[p] - fu[p - n] + gu[p] - gu[p - 1]);
        hv[p] -= 0.04f * (fv[p] - fv[p - n] + gv[p] - gv[p - 1]);
      }
    }
  }
}

// Conjugate gradients for Poisson's equation.
KERNEL void cg(float *x, float *r, float *p, float *q, long n, long nz, float rr, int steps) {
  for (int t = 0; t < steps && rr > 0; ++t) {
    float pq = 0, next = 0;
    INTERIOR(1) {
      q[HERE] = 6 * p[HERE] - RING(p, 1);
      pq += p[HERE] * q[HERE];
    }
    float alpha = rr / pq;
    INTERIOR(1) {
      x[HERE] += alpha * p[HERE];
      r[HERE] -= alpha * q[HERE];
      next += r[HERE] * r[HERE];
    }
    float beta = next / rr;
    rr = next;
    INTERIOR(1) p[HERE] = r[HERE] + beta * p[HERE];
  }
}

KERNEL void doubles(double *u, double *v, long n, long nz, int steps) {
  for (int t = 0; t < steps; ++t) {
    INTERIOR(1) v[HERE] = 0.4 * u[HERE] + 0.1 * RING(u, 1);
    double *held = u;
    u = v;
    v = held;
  }
}

static float noise(void) {
  static unsigned long long state = 1;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (float)(state >> 48) / 65536;
}

static float *grid(long cells, float least, float spread) {
  float *values = malloc((cells + 1) * sizeof(float));
  for (long cell = 0; cell < cells; ++cell)
    values[cell] = least + spread * noise();
  return values;
}

static void show(const float *values, long cells) {
  for (long cell = 0; cell < cells; ++cell)
    fwrite(&(double){values[cell]}, sizeof(double), 1, stdout);
}

static void runShot(int divides, long n, long nz, int steps, long receivers) {
  long cells = n * n * nz;
  float *u = grid(3 * cells, -1, 2), *traces = grid(steps * receivers, 0, 0);
  int *rx = malloc(3 * (receivers + 1) * sizeof(int)), *ry = rx + receivers, *rz = ry + receivers;
  for (long r = 0; r < receivers; ++r) {
    rx[r] = (int)(4 + r % (n - 8));
    ry[r] = (int)(4 + r / (n - 8) % (n - 8));
    rz[r] = (int)(4 + r % (nz - 8));
  }
  (divides ? acoustic : tapered)(u, u + cells, u + 2 * cells, grid(cells, 0.05f, 0.02f),
                                 grid(cells, divides ? 0 : 0.9f, 0.1f), grid(steps, -1, 2), traces,
                                 rx, ry, rz, receivers, n, nz, n / 2, n / 2 - 1, nz / 2, steps);
  show(u, 3 * cells);
  show(traces, steps * receivers);
}

static void runCg(long n, long nz, int steps) {
  long cells = n * n * nz;
  float *x = grid(4 * cells, 0, 0), *r = x + cells, *p = r + cells, rr = 0;
  INTERIOR(1) {
    r[HERE] = p[HERE] = noise() - 0.4f;
    rr += r[HERE] * r[HERE];
  }
  cg(x, r, p, p + cells, n, nz, rr, steps);
  show(x, cells);
}

int main(int argc, char **argv) {
  const char *solver = argv[1];
  int n = atoi(argv[2]), nz = atoi(argv[3]), steps = atoi(argv[4]);
  long cells = (long)n * n * nz;
  if (strcmp(solver, "cg") == 0) {
    runCg(n, nz, steps);
  } else if (strcmp(solver, "lbm") == 0) {
    float *f = grid(18 * cells, 0.1f, 0.02f);
    int *solid = malloc(cells * sizeof(int));
    for (long cell = 0; cell < cells; ++cell)
      solid[cell] = noise() < 0.05f;
    lbm(f, f + 9 * cells, solid, 1.2f, n, steps);
    show(f, 18 * cells);
  } else if (strcmp(solver, "swe") == 0) {
    float *h = grid(cells, 1, 0.1f), *a = grid(8 * cells, 0, 0);
    swe(h, a, a + cells, a + 2 * cells, a + 3 * cells, a + 4 * cells, a + 5 * cells, a + 6 * cells,
        a + 7 * cells, n, steps);
    show(h, cells);
    show(a, 2 * cells);
  } else if (strcmp(solver, "doubles") == 0) {
    double *u = malloc(2 * cells * sizeof(double));
    for (long cell = 0; cell < 2 * cells; ++cell)
      u[cell] = noise() / 3.0;
    doubles(u, u + cells, n, nz, steps);
    fwrite(u, sizeof(double), 2 * cells, stdout);
  } else {
    runShot(strcmp(solver, "acoustic") == 0, n, nz, steps, atol(argv[5]));
  }
}
