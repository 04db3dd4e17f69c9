// Runs each program that the arguments name in a process of its own, since it may call `exit`.
#include "world.h"

#include <sys/wait.h>

int myRank = 0, rankCount = 1;

void placeBlock(World *w) { (void)w; }
void connectGrids(World *w) { (void)w; }

static void runToExit(const char *word) {
  atexit(showWorld);
  runProgram(word);
  exit(0);
}

int main(int argc, char **argv) {
  for (int k = 1; k < argc; ++k) {
    // A debugger has an easier time with the last one.
    if (k == argc - 1 || fork() == 0)
      runToExit(argv[k]);
    int status;
    if (wait(&status) < 0 || status) {
      fprintf(stderr, "program %ld ends with wait status %d\n", atol(argv[k]), status);
      return 1;
    }
  }
}
