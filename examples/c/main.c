// Calls a kernel of its own and one of the library's, from C.
#include <stdio.h>

#include "runtime/c/lanewise.h"

static DLTensor Matrix(float* data, int64_t* shape) {
  const DLTensor tensor = {
      .data = data, .device = {kDLCPU, 0}, .ndim = 2, .dtype = {kDLFloat, 32, 1}, .shape = shape};
  return tensor;
}

int main(void) {
  float x[8] = {1, 2, 3, 6, 10, 20, 30, 60};
  float y[8] = {0};
  int64_t shape[2] = {2, 4};
  const DLTensor input = Matrix(x, shape);
  const DLTensor output = Matrix(y, shape);

  const LanewiseArgument center[] = {LANEWISE_ARG_INPUT(&input), LANEWISE_ARG_OUTPUT(&output)};
  const LanewiseArgument axpy[] = {LANEWISE_ARG_FLOAT(-2.0), LANEWISE_ARG_INPUT(&input),
                                   LANEWISE_ARG_OUTPUT(&output)};
  LanewiseError error;
  if (lanewise_call("center", center, 2, NULL, &error) != LANEWISE_OK ||
      lanewise_call("axpy", axpy, 3, NULL, &error) != LANEWISE_OK) {
    fprintf(stderr, "%s\n", error.message);
    return 1;
  }

  const float expected[8] = {-4, -5, -6, -9, -40, -50, -60, -90};
  int wrong = 0;
  for (int i = 0; i < 8; ++i) {
    printf("%g ", y[i]);
    wrong += y[i] != expected[i];
  }
  puts(wrong == 0 ? "right" : "WRONG");
  return wrong != 0;
}
