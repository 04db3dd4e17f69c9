#include "project.h"

void log_step(int step) {}
