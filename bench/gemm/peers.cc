#include "bench/gemm/peers.h"

#include <cblas.h>

#include <oneapi/dnnl/dnnl.hpp>

extern "C" void omp_set_num_threads(int threads);  // NOLINT(readability-identifier-naming)

namespace lanewise::gemm {
namespace {

using Type = dnnl::memory::data_type;
using Tag = dnnl::memory::format_tag;

Type TypeOf(DType dtype) {
  if (dtype == DType::kBF16) return Type::bf16;
  if (dtype == DType::kU8) return Type::u8;
  return dtype == DType::kI8 ? Type::s8 : Type::f32;
}

void AddOneDnn(const Product& p, std::vector<Contender>& peers) {
  static const dnnl::engine kEngine(dnnl::engine::kind::cpu, 0);
  static dnnl::stream stream(kEngine);
  const bool transposed = p.weights == Weights::kNByK;
  const dnnl::memory a({{p.m, p.k}, TypeOf(p.a_type), Tag::ab}, kEngine, p.a);
  dnnl::memory b({{p.k, p.n}, TypeOf(p.b_type), transposed ? Tag::ba : Tag::ab}, kEngine, p.b);
  const dnnl::memory c({{p.m, p.n}, SizeOf(p.a_type) == 1 ? Type::s32 : Type::f32, Tag::ab},
                       kEngine, p.c);
  const dnnl::memory::desc any({p.k, p.n}, TypeOf(p.b_type), Tag::any);
  dnnl::post_ops gelu;
  gelu.append_eltwise(dnnl::algorithm::eltwise_gelu_erf, 0, 0);
  dnnl::primitive_attr attributes;
  if (p.finish == Finish::kGelu) attributes.set_post_ops(gelu);
  dnnl::primitive softmax;  // oneDNN cannot fuse it into a matmul.
  if (p.finish == Finish::kSoftmax) {
    softmax =
        dnnl::softmax_forward({kEngine, dnnl::prop_kind::forward_inference,
                               dnnl::algorithm::softmax_accurate, c.get_desc(), c.get_desc(), 1});
  }
  const dnnl::matmul::primitive_desc plan(kEngine, a.get_desc(),
                                          p.weights == Weights::kPacked ? any : b.get_desc(),
                                          c.get_desc(), attributes,
                                          /*allow_empty=*/true);
  if (plan) {
    if (plan.weights_desc() != b.get_desc()) {
      dnnl::memory packed(plan.weights_desc(), kEngine);
      dnnl::reorder(b, packed).execute(stream, b, packed);
      b = packed;
    }
    // The C call spares the map of arguments that the C++ one builds.
    peers.push_back(
        {"oneDNN", [a, b, c, softmax, matmul = dnnl::matmul(plan)] {
           const dnnl_exec_arg_t args[] = {
               {DNNL_ARG_SRC, a.get()}, {DNNL_ARG_WEIGHTS, b.get()}, {DNNL_ARG_DST, c.get()}};
           dnnl_primitive_execute(matmul.get(), stream.get(), 3, args);
           if (!softmax) return;
           const dnnl_exec_arg_t rows[] = {{DNNL_ARG_SRC, c.get()}, {DNNL_ARG_DST, c.get()}};
           dnnl_primitive_execute(softmax.get(), stream.get(), 2, rows);
         }});
  }
  if (p.a_type == DType::kF32 && p.finish == Finish::kNone) {
    peers.push_back({"oneDNN", [p, transposed] {
                       dnnl_sgemm('N', transposed ? 'T' : 'N', p.m, p.n, p.k, 1,
                                  static_cast<float*>(p.a), p.k, static_cast<float*>(p.b),
                                  transposed ? p.k : p.n, 0, static_cast<float*>(p.c), p.n);
                     }});
  }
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

std::vector<Contender> Peers(const Product& product) {
  std::vector<Contender> peers;
  if (product.a_type != DType::kF64) AddOneDnn(product, peers);
  if (product.finish != Finish::kNone) return peers;
  if (product.a_type == DType::kF32) {
    AddOpenBlas<float, cblas_sgemm, cblas_sgemv>(product, peers);
  } else if (product.a_type == DType::kF64) {
    AddOpenBlas<double, cblas_dgemm, cblas_dgemv>(product, peers);
  }
  return peers;
}

}  // namespace lanewise::gemm
