#include "bench/run.h"

int main(int argc, char** argv) { return lanewise::bench::RunBenchmarks({argv, argv + argc}); }
