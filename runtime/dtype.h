// The element types of arrays.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace lanewise {

// IEEE binary16 and bfloat16 elements, as their bits. Kernels compute on them in f32.
struct F16 {
  uint16_t bits;
};
struct BF16 {
  uint16_t bits;
};

enum class DType : uint8_t { kF64, kF32, kF16, kBF16, kI64, kI32, kI16, kI8, kU16, kU8, kBool };
inline constexpr size_t kDTypeCount = 11;

// The type's name in a spec.
constexpr std::string_view Name(DType dtype) {
  constexpr std::array<std::string_view, kDTypeCount> kNames = {
      "f64", "f32", "f16", "bf16", "i64", "i32", "i16", "i8", "u16", "u8", "bool"};
  return kNames[static_cast<size_t>(dtype)];
}

// Calls `visit` with a zero of the C++ type that `dtype` stands for.
template <class Visit>
constexpr decltype(auto) VisitType(DType dtype, Visit&& visit) {
  // clang-format off
  switch (dtype) {
    case DType::kF64: return visit(double{});
    case DType::kF32: return visit(float{});
    case DType::kF16: return visit(F16{});
    case DType::kBF16: return visit(BF16{});
    case DType::kI64: return visit(int64_t{});
    case DType::kI32: return visit(int32_t{});
    case DType::kI16: return visit(int16_t{});
    case DType::kI8: return visit(int8_t{});
    case DType::kU16: return visit(uint16_t{});
    case DType::kU8: return visit(uint8_t{});
    case DType::kBool: break;
  }
  // clang-format on
  return visit(bool{});
}

// Bytes in one element.
constexpr int64_t SizeOf(DType dtype) {
  constexpr std::array<int8_t, kDTypeCount> kSizes = {8, 4, 2, 2, 8, 4, 2, 1, 2, 1, 1};
  return kSizes[static_cast<size_t>(dtype)];
}

// clang-format off
constexpr DType DTypeOf(double) { return DType::kF64; }
constexpr DType DTypeOf(float) { return DType::kF32; }
constexpr DType DTypeOf(F16) { return DType::kF16; }
constexpr DType DTypeOf(BF16) { return DType::kBF16; }
constexpr DType DTypeOf(int64_t) { return DType::kI64; }
constexpr DType DTypeOf(int32_t) { return DType::kI32; }
constexpr DType DTypeOf(int16_t) { return DType::kI16; }
constexpr DType DTypeOf(int8_t) { return DType::kI8; }
constexpr DType DTypeOf(uint16_t) { return DType::kU16; }
constexpr DType DTypeOf(uint8_t) { return DType::kU8; }
constexpr DType DTypeOf(bool) { return DType::kBool; }
// clang-format on

}  // namespace lanewise
