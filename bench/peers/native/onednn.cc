#include <map>
#include <oneapi/dnnl/dnnl.hpp>
#include <vector>

#include "bench/peers/native/peers.h"

namespace lanewise::peers {
namespace {

using dnnl::algorithm;
using dnnl::memory;
using Arguments = std::map<int, memory>;

constexpr auto kInference = dnnl::prop_kind::forward_inference;

const dnnl::engine& Engine() {
  static const dnnl::engine kEngine(dnnl::engine::kind::cpu, 0);
  return kEngine;
}

memory Wrap(const Operand& operand, const memory::dims& shape, const memory::dims& strides) {
  using enum memory::data_type;
  static const std::map<DType, memory::data_type> kTypes = {
      {DType::kF32, f32}, {DType::kF16, f16}, {DType::kBF16, bf16}, {DType::kI8, s8}};
  return {{shape, kTypes.at(operand.dtype), strides}, Engine(), operand.data};
}

memory Wrap(const Operand& operand) {
  return Wrap(operand, {operand.shape.begin(), operand.shape.begin() + operand.rank},
              {operand.strides.begin(), operand.strides.begin() + operand.rank});
}

// Reference implementations are for testing oneDNN. Beating one would mean nothing.
Job Prepare(const dnnl::primitive_desc_base& plan, const Arguments& arguments) {
  if (!plan) return {};
  const std::string_view implementation = plan.impl_info_str();
  if (implementation.starts_with("ref")) return {};
  // The C call spares the map of arguments that the C++ one copies.
  std::vector<dnnl_exec_arg_t> list;
  for (const auto& [role, array] : arguments) list.push_back({role, array.get()});
  return [arguments, list, primitive = dnnl::primitive(plan.get()), on = dnnl::stream(Engine())] {
    dnnl_primitive_execute(primitive.get(), on.get(), static_cast<int>(list.size()), list.data());
  };
}

Job Then(const Job& first, const Job& second) {
  if (!first || !second) return {};
  return [first, second] {
    first();
    second();
  };
}

Job Activation(algorithm function, const memory& x, const memory& y) {
  return Prepare(dnnl::eltwise_forward::primitive_desc(Engine(), kInference, function, x.get_desc(),
                                                       y.get_desc(), 1.0F, 0.0F, {}, true),
                 {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, y}});
}

// y = a `operation` b, and then the `attributes`, which take the `extra` arguments.
Job Binary(algorithm operation, const memory& a, const memory& b, const memory& y,
           const dnnl::primitive_attr& attributes = {}, Arguments extra = {}) {
  extra.insert({{DNNL_ARG_SRC_0, a}, {DNNL_ARG_SRC_1, b}, {DNNL_ARG_DST, y}});
  return Prepare(dnnl::binary::primitive_desc(Engine(), operation, a.get_desc(), b.get_desc(),
                                              y.get_desc(), attributes, true),
                 extra);
}

memory Constant(float value) {
  const memory constant({{1}, memory::data_type::f32, memory::format_tag::a}, Engine());
  *static_cast<float*>(constant.get_data_handle()) = value;
  return constant;
}

Job Axpy(float a, const memory& x, const memory& y) {
  dnnl::primitive_attr scaled;
  scaled.set_scales_mask(DNNL_ARG_SRC_1, 0);
  return Binary(algorithm::binary_add, y, x, y, scaled,
                {{DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC_1, Constant(a)}});
}

// One pass: only `binary` fuses an activation and a product, so it starts with max(gate, gate).
Job Swiglu(const memory& gate, const memory& up, const memory& y) {
  dnnl::post_ops rest;
  rest.append_eltwise(algorithm::eltwise_swish, 1.0F, 0.0F);
  rest.append_binary(algorithm::binary_mul, up.get_desc());
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(rest);
  return Binary(algorithm::binary_max, gate, gate, y, attributes,
                {{DNNL_ARG_ATTR_MULTIPLE_POST_OP(1) | DNNL_ARG_SRC_1, up}});
}

Job Cast(const memory& x, const memory& y) {
  const dnnl::reorder::primitive_desc plan(x, y, {}, true);
  // A reorder's reference implementation is called "simple".
  if (plan && std::string_view(plan.impl_info_str()).starts_with("simple")) return {};
  return Prepare(plan, {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, y}});
}

Job Softmax(algorithm kind, const memory& x, const memory& y) {
  return Prepare(dnnl::softmax_forward::primitive_desc(Engine(), kInference, kind, x.get_desc(),
                                                       y.get_desc(), 1, {}, true),
                 {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, y}});
}

// Weights are converted beforehand, since the fast implementation wants them in f32.
memory InF32(const Operand& weights) {
  memory given = Wrap(weights);
  memory wide({{weights.shape[0]}, memory::data_type::f32, memory::format_tag::a}, Engine());
  dnnl::reorder(given, wide).execute(dnnl::stream(Engine()), given, wide);
  return wide;
}

// A layer norm, or without a `bias` an RMS norm.
Job Normalize(const memory& x, const Operand& weight, const Operand* bias, const memory& y) {
  using enum dnnl::normalization_flags;
  Arguments arguments = {{DNNL_ARG_SRC, x}, {DNNL_ARG_SCALE, InF32(weight)}, {DNNL_ARG_DST, y}};
  if (bias != nullptr) arguments[DNNL_ARG_SHIFT] = InF32(*bias);
  const dnnl::layer_normalization_forward::primitive_desc plan(
      Engine(), kInference, x.get_desc(), y.get_desc(), bias != nullptr ? 1e-5F : 0x1p-23F,
      use_scale | (bias != nullptr ? use_shift : rms_norm), {}, true);
  return Prepare(plan, arguments);
}

// `shape` is the result's, with 1 for each axis that is reduced.
Job Reduce(algorithm kind, const Operand& x, const Operand& y, const memory::dims& shape) {
  const memory from = Wrap(x);
  const memory to = Wrap(y, shape, {shape[1], 1});
  return Prepare(dnnl::reduction::primitive_desc(Engine(), kind, from.get_desc(), to.get_desc(),
                                                 2.0F, 0.0F, {}, true),
                 {{DNNL_ARG_SRC, from}, {DNNL_ARG_DST, to}});
}

}  // namespace

Job OneDnn(std::string_view kernel, std::span<const Operand> operands) {
  using enum algorithm;
  const auto at = [&](int i) { return Wrap(operands[i]); };
  const auto [rows, n] = operands[0].shape;
  const auto reduce = [&](algorithm kind, const memory::dims& shape) {
    return Reduce(kind, operands[0], operands[1], shape);
  };
  if (kernel == "accumulate") return Binary(binary_add, at(0), at(1), at(0));
  if (kernel == "axpy") return Axpy(static_cast<float>(operands[0].scalar), at(1), at(2));
  if (kernel == "gelu") return Activation(eltwise_gelu_erf, at(0), at(1));
  if (kernel == "gelu_tanh") return Activation(eltwise_gelu_tanh, at(0), at(1));
  if (kernel == "silu") return Activation(eltwise_swish, at(0), at(1));
  if (kernel == "swiglu") return Swiglu(at(0), at(1), at(2));
  if (kernel == "cast") return Cast(at(0), at(1));
  if (kernel == "dequantize") {
    return Binary(binary_mul, at(0), Wrap(operands[1], {rows, 1}, {1, 1}), at(2));
  }
  if (kernel == "softmax") return Softmax(softmax_accurate, at(0), at(1));
  if (kernel == "log_softmax") return Softmax(softmax_log, at(0), at(1));
  if (kernel == "layer_norm") return Normalize(at(0), operands[1], &operands[2], at(3));
  if (kernel == "rms_norm") return Normalize(at(0), operands[1], nullptr, at(2));
  if (kernel == "add_rms_norm") {
    return Then(Binary(binary_add, at(1), at(0), at(1)),
                Normalize(at(1), operands[2], nullptr, at(3)));
  }
  if (kernel == "sum") return reduce(reduction_sum, {1, 1});
  if (kernel == "column_sum") return reduce(reduction_sum, {1, n});
  if (kernel == "row_sum") return reduce(reduction_sum, {rows, 1});
  if (kernel == "mean") return reduce(reduction_mean, {rows, 1});
  if (kernel == "norm") return reduce(reduction_norm_lp_sum, {rows, 1});
  if (kernel == "min") return reduce(reduction_min, {rows, 1});
  if (kernel == "max") return reduce(reduction_max, {rows, 1});
  return {};
}

}  // namespace lanewise::peers
