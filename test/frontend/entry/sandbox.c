// A value that the source reads under a guard may not be there, and a sandbox may not say.
// RUN: %same %s -- allow | FileCheck %s --check-prefix=ASKS
// RUN: %same %s --allow-original -- deny | FileCheck %s --check-prefix=DENIED --implicit-check-not="heat: host"
// ASKS: tessera: heat: host
// DENIED: tessera: heat: original (the system does not say whether a guarded value is there)
// DENIED: tessera: cool: host
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

struct Source {
  double wavelet[1024], gain;
};

__attribute__((tessera_stencil, noinline)) void heat(const double *u, double *v, const char *on,
                                                     const struct Source *source, int n) {
  for (int i = 1; i < n - 1; ++i) {
    v[i] += u[i - 1] - u[i + 1];
    if (on[i])
      v[i] += source->gain;
  }
}

struct Sink {
  double isOn, rate;
};

// The option shows that its rate is there.
__attribute__((tessera_stencil, noinline)) void cool(double *v, const struct Sink *sink, int n) {
  for (int i = 1; i < n; ++i)
    v[i - 1] = sink->isOn ? v[i] * sink->rate : v[i];
}

static int filter(unsigned call, unsigned action) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, action), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules});
}

int main(int argc, char **argv) {
  if (filter(SYS_process_vm_readv, SECCOMP_RET_KILL_PROCESS) ||
      (strcmp(argv[1], "deny") == 0 && filter(SYS_rt_sigprocmask, SECCOMP_RET_ERRNO | EPERM)))
    return 1;
  enum { n = 50 };
  static double u[n], v[n];
  static char on[n];
  static struct Source source = {.gain = 0.25};
  for (int i = 0; i < n; ++i)
    u[i] = i * i % 17;
  errno = 0;
  heat(u, v, on, NULL, n);
  heat(u, v, on, mmap(NULL, sizeof source, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), n);
  on[7] = 1;
  heat(u, v, on, &source, n);
  static _Alignas(16) struct Sink sink;
  cool(v, &sink, n);
  printf("%a %a %d\n", v[6], v[7], errno);
  return 0;
}
