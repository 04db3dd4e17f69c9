enum { side = 40, cells = side * side };

void smooth(float *to, const float *from, int n);
void damp(float *u, int n);
float relax(float *to, const float *from, int n);
void roughen(float *to, const float *from, int n);
void mirror(float *u, int n);
void swap(float **u, float **v);
void show(const float *u, int step);
void log_step(int step);
void note(int count, ...);
