__attribute__((pure_tessera_op("m.flip(x)"))) int flip(int x);
__attribute__((pure_tessera_op("m.gap(a, b)"))) int gap(int a, int b);
#pragma tessera rule "m.flip(m.flip(x)) -> x"
#pragma tessera rule "m.gap(x, x) -> 0"

int twice(int x) { return flip(flip(x)); }
int apart(int x) { return gap(x, x + 1); }

static int wrapper(int x) { return flip(x); }
int through(int x) { return wrapper(wrapper(x)); }
