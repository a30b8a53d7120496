// One case of the benchmark, and the ways to compute it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/dtype.h"

namespace lanewise::gemm {

// How B is stored. A library that cannot pack ahead of time gets K-by-N weights instead.
enum class Weights : uint8_t { kKByN, kNByK, kPacked };

enum class Finish : uint8_t { kNone, kGelu, kSoftmax };

// C = A B, or C = finish(A B + bias), with A and C dense in row-major order.
struct Product {
  DType a_type;
  DType b_type;
  int64_t m, n, k;
  Weights weights;
  Finish finish = Finish::kNone;
  void* a = nullptr;
  void* b = nullptr;
  void* bias = nullptr;  // Of C's type.
  void* c = nullptr;

  DType c_type() const { return SizeOf(a_type) == 1 ? DType::kI32 : a_type; }
};

struct Contender {
  std::string name;
  std::function<void()> run;
  int peer_threads = 0;  // For SetPeerThreads, in a peer.
};

// A call of the library's kernel through its typed function, with `variant` forced if not empty.
Contender LibraryKernel(const Product& product, std::string_view variant);

void SetPeerThreads(int threads);

// Every way in which oneDNN and OpenBLAS offer `product` on `threads` threads, with all that can be
// done beforehand done.
std::vector<Contender> Peers(const Product& product, int threads);

}  // namespace lanewise::gemm
