// RUN: %tessera-cxx -c -o /dev/null -Rpass=tessera -Rpass-missed=tessera -Xclang -verify %s
struct Mat {
  double v[9];
};
__attribute__((pure_tessera_op("m.inv(x: byref)"))) Mat inv(const Mat &x);
__attribute__((pure_tessera_op("m.mul(a: byref, b: byref)"))) Mat mul(const Mat &a, const Mat &b);
__attribute__((pure_tessera_op("m.solve(a: byref, b: byref)"))) Mat solve(const Mat &a,
                                                                          const Mat &b);
__attribute__((pure_tessera_op("m.pow"))) double power(double x, int n);
__attribute__((pure_tessera_op("m.sub"))) int sub(int x, int y);
#pragma tessera rule "m.inv(m.inv(x)) -> x"
#pragma tessera rule "m.mul(m.inv(a), b) -> m.solve(a, b)"
#pragma tessera rule "if n == 2 && x > 0, m.pow(x, n) -> x * x"
#pragma tessera rule "m.sub(x, x) -> 0"

Mat fires(const Mat &x) {
  inv(x);             // expected-remark {{removed an unused call of pure op 'm.inv'}}
  return inv(inv(x)); // expected-remark {{applied rule 'm.inv(m.inv(x)) -> x'}}
}

Mat operandChanges(Mat &x) {
  Mat once = inv(x);
  x.v[0] = 1; // expected-note {{because of this}}
  // expected-remark@+1 {{not applied: 'x' may change or be destroyed between the calls}}
  return inv(once);
}

Mat intermediateChanges(const Mat &x) {
  Mat once = inv(x);
  once.v[3] = 1; // expected-note {{because of this}}
  // expected-remark@+1 {{the value of 'm.inv' may have changed before 'm.inv' reads it}}
  return inv(once);
}

Mat shared(const Mat &a, const Mat &b, double &corner) {
  Mat once = inv(a);
  Mat result =
      mul(once, b);   // expected-remark {{may be used elsewhere, so the rule would add work}}
  corner = once.v[0]; // expected-note {{because of this}}
  return result;
}

void loop(const Mat &a, Mat *b) {
  Mat once = inv(a); // expected-note {{because of this}}
  for (int i = 0; i < 9; ++i)
    b[i] = mul(once, b[i]); // expected-remark {{'m.inv' is outside the loop}}
}

double conditions(double x, int n) {
  return power(3, 2) + // expected-remark-re {{applied rule '{{[^']*}}'{{$}}}}
         power(x, 3) + // expected-remark {{its condition is false}}
         power(x, n) + // expected-remark {{behind a test at run time}}
         sub(n, 1);    // expected-remark {{that 'x' stands for are not known to be equal}}
}

// The left side runs again if the test fails, and must not match again, as an `invoke` either.
double insideTry(double x, int n) {
  try {
    return power(x, n); // expected-remark {{behind a test at run time}}
  } catch (int) {
    return 0;
  }
}

Mat branches(const Mat &a, const Mat &b, bool first) {
  Mat once = first ? inv(a) : inv(b);
  return inv(once); // expected-remark {{no one call of 'm.inv' makes the operand on every path}}
}

static Mat looping(Mat x) {
  for (double &cell : x.v)
    cell += 1;
  return inv(x);
}
Mat hidden(const Mat &x) {
  Mat once = looping(x); // expected-note {{because of this}}
  return inv(once);      // expected-remark {{called in a function that rules don't look into}}
}
