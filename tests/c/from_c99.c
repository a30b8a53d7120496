// Shows that the header, and each of its macros, is strict C99.
#include "runtime/c/lanewise.h"

LanewiseStatus NegatedSuccessorOfDouble(const DLTensor* x, const DLTensor* y) {
  const LanewiseArgument arguments[] = {LANEWISE_ARG_INPUT(x), LANEWISE_ARG_OUTPUT(y),
                                        LANEWISE_ARG_DEFAULT, LANEWISE_ARG_INT(1),
                                        LANEWISE_ARG_BOOL(0.5)};
  return lanewise_call("affine", arguments, 5, NULL, NULL);
}

LanewiseStatus Halved(const DLTensor* x, const DLTensor* y) {
  const LanewiseArgument arguments[] = {LANEWISE_ARG_INPUT(x), LANEWISE_ARG_OUTPUT(y),
                                        LANEWISE_ARG_FLOAT(0.5)};
  return lanewise_call("probes.affine", arguments, 3, NULL, NULL);
}
