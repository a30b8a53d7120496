// oneDNN and OpenBLAS, set up to compute the same product as the engine.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "runtime/dtype.h"

namespace lanewise::gemm {

// How B is stored. A library that cannot pack ahead of time gets K-by-N weights instead.
enum class Weights : uint8_t { kKByN, kNByK, kPacked };

enum class Finish : uint8_t { kNone, kGelu, kSoftmax };

// C = finish(A B), with A and C dense in row-major order, and C of the sum's type.
struct Product {
  DType a_type;
  DType b_type;
  int64_t m, n, k;
  Weights weights;
  Finish finish = Finish::kNone;
  void* a = nullptr;
  void* b = nullptr;
  void* c = nullptr;
};

struct Contender {
  std::string name;
  std::function<void()> run;
};

void SetPeerThreads(int threads);

// Every way in which the peers offer `product`, with all that can be done beforehand done.
std::vector<Contender> Peers(const Product& product);

}  // namespace lanewise::gemm
