#include <cblas.h>

#include <oneapi/dnnl/dnnl.hpp>

#include "bench/gemm/product.h"

extern "C" void omp_set_num_threads(int threads);  // NOLINT(readability-identifier-naming)

namespace lanewise::gemm {
namespace {

using Type = dnnl::memory::data_type;
using Tag = dnnl::memory::format_tag;

Type TypeOf(DType dtype) {
  if (dtype == DType::kBF16) return Type::bf16;
  if (dtype == DType::kI32) return Type::s32;
  if (dtype == DType::kU8) return Type::u8;
  return dtype == DType::kI8 ? Type::s8 : Type::f32;
}

// oneDNN cannot fuse a softmax into a matmul, so there the sums pass through an array of
// `sums_type`.
void AddMatmul(const Product& p, DType sums_type, std::vector<Contender>& peers) {
  static const dnnl::engine kEngine(dnnl::engine::kind::cpu, 0);
  static dnnl::stream stream(kEngine);
  const Tag b_tag = p.weights == Weights::kNByK ? Tag::ba : Tag::ab;
  const dnnl::memory a({{p.m, p.k}, TypeOf(p.a_type), Tag::ab}, kEngine, p.a);
  dnnl::memory b({{p.k, p.n}, TypeOf(p.b_type), b_tag}, kEngine, p.b);
  const dnnl::memory bias({{1, p.n}, TypeOf(p.c_type()), Tag::ab}, kEngine, p.bias);
  const dnnl::memory c({{p.m, p.n}, TypeOf(p.c_type()), Tag::ab}, kEngine, p.c);
  const dnnl::memory sums =
      sums_type == p.c_type() ? c : dnnl::memory({{p.m, p.n}, TypeOf(sums_type), Tag::ab}, kEngine);
  const dnnl::memory::desc any({p.k, p.n}, TypeOf(p.b_type), Tag::any);
  const bool has_bias = p.finish != Finish::kNone;
  dnnl::post_ops gelu;
  gelu.append_eltwise(dnnl::algorithm::eltwise_gelu_erf, 0, 0);
  dnnl::primitive_attr attributes;
  if (p.finish == Finish::kGelu) attributes.set_post_ops(gelu);
  dnnl::primitive softmax;
  if (p.finish == Finish::kSoftmax) {
    softmax = dnnl::softmax_forward({kEngine, dnnl::prop_kind::forward_inference,
                                     dnnl::algorithm::softmax_accurate, sums.get_desc(),
                                     c.get_desc(), 1});
  }
  const dnnl::matmul::primitive_desc plan(
      kEngine, a.get_desc(), p.weights == Weights::kPacked ? any : b.get_desc(),
      has_bias ? bias.get_desc() : dnnl::memory::desc(), sums.get_desc(), attributes,
      /*allow_empty=*/true);
  if (!plan) return;
  if (plan.weights_desc() != b.get_desc()) {
    dnnl::memory packed(plan.weights_desc(), kEngine);
    dnnl::reorder(b, packed).execute(stream, b, packed);
    b = packed;
  }
  // The C call spares the map of arguments that the C++ one builds.
  peers.push_back({"oneDNN", [=, matmul = dnnl::matmul(plan)] {
                     const dnnl_exec_arg_t args[] = {{DNNL_ARG_SRC, a.get()},
                                                     {DNNL_ARG_WEIGHTS, b.get()},
                                                     {DNNL_ARG_DST, sums.get()},
                                                     {DNNL_ARG_BIAS, bias.get()}};
                     dnnl_primitive_execute(matmul.get(), stream.get(), has_bias ? 4 : 3, args);
                     if (!softmax) return;
                     const dnnl_exec_arg_t rows[] = {{DNNL_ARG_SRC, sums.get()},
                                                     {DNNL_ARG_DST, c.get()}};
                     dnnl_primitive_execute(softmax.get(), stream.get(), 2, rows);
                   }});
}

void AddOneDnn(const Product& p, std::vector<Contender>& peers) {
  AddMatmul(p, p.c_type(), peers);
  if (p.finish == Finish::kSoftmax && p.c_type() != DType::kF32) AddMatmul(p, DType::kF32, peers);
  if (p.a_type != DType::kF32 || p.finish != Finish::kNone) return;
  peers.push_back({"oneDNN", [p, transposed = p.weights == Weights::kNByK] {
                     dnnl_sgemm('N', transposed ? 'T' : 'N', p.m, p.n, p.k, 1,
                                static_cast<float*>(p.a), p.k, static_cast<float*>(p.b),
                                transposed ? p.k : p.n, 0, static_cast<float*>(p.c), p.n);
                   }});
}

template <class T, auto kGemm, auto kGemv>
void AddOpenBlas(const Product& p, std::vector<Contender>& peers) {
  const bool transposed = p.weights == Weights::kNByK;
  const auto m = static_cast<int>(p.m), n = static_cast<int>(p.n), k = static_cast<int>(p.k);
  const auto* a = static_cast<const T*>(p.a);
  const auto* b = static_cast<const T*>(p.b);
  auto* c = static_cast<T*>(p.c);
  peers.push_back({"OpenBLAS", [=] {
                     if (n == 1) {
                       kGemv(CblasRowMajor, CblasNoTrans, m, k, 1, a, k, b, 1, 0, c, 1);
                     } else if (m > 1) {
                       kGemm(CblasRowMajor, CblasNoTrans, transposed ? CblasTrans : CblasNoTrans, m,
                             n, k, 1, a, k, b, transposed ? k : n, 0, c, n);
                     } else if (transposed) {
                       kGemv(CblasRowMajor, CblasNoTrans, n, k, 1, b, k, a, 1, 0, c, 1);
                     } else {
                       kGemv(CblasRowMajor, CblasTrans, k, n, 1, b, n, a, 1, 0, c, 1);
                     }
                   }});
}

}  // namespace

void SetPeerThreads(int threads) {
  omp_set_num_threads(threads);
  openblas_set_num_threads(threads);
}

std::vector<Contender> Peers(const Product& product, int threads) {
  SetPeerThreads(threads);
  std::vector<Contender> peers;
  if (product.a_type != DType::kF64) AddOneDnn(product, peers);
  if (product.a_type == DType::kF32 && product.finish == Finish::kNone) {
    AddOpenBlas<float, cblas_sgemm, cblas_sgemv>(product, peers);
  } else if (product.a_type == DType::kF64) {
    AddOpenBlas<double, cblas_dgemm, cblas_dgemv>(product, peers);
  }
  for (Contender& peer : peers) peer.peer_threads = threads;
  return peers;
}

}  // namespace lanewise::gemm
