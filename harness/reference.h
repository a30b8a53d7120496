// What generators/reference.py emits for each instance of a kernel, and how it is found. This
// header and those it leads generated code to need nothing linked.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "runtime/function_ref.h"

namespace lanewise::harness {

// The arguments of a reference. Arrays are aligned and in C order, with `...` as one axis.
struct Frame {
  const int64_t* sizes;       // By axis number.
  const void* const* inputs;  // By parameter number. A scalar is an array of one.
  void* const* outputs;       // Likewise.
};

// Takes the parameter number and offset of an element that breaks an `assume`.
using Reject = FunctionRef<void(int, int64_t)>;

struct Reference {
  std::string_view library;
  std::string_view kernel;
  std::string_view instance;

  // Writes a Bound of its value type for each element of each output.
  void (*bound)(const Frame&);
  // Writes the elements themselves, as a plain scalar loop would.
  void (*plain)(const Frame&);
  bool (*asserts_hold)(const Frame&);
  void (*check_assumptions)(const Frame&, Reject);
  std::span<const double> landmarks;  // The constants in `assert` and `assume`.

  // Sets of axes and of parameters, as bits.
  uint32_t reduced_axes;
  uint32_t nonempty_axes;       // Those that `max`, `argmax` and their kin run over.
  uint32_t counted_axes;        // Those whose `size` or `index` a result depends on.
  uint64_t private_parameters;  // Those that no output may alias.
  bool unordered;               // Uses `mode="unordered"`.
};

// Keeps references on a list for as long as it lives. Generated code has one for each spec.
class ReferenceList {
 public:
  explicit ReferenceList(std::span<const Reference> references)
      : references_(references), next_(first_) {
    first_ = this;
  }
  ReferenceList(const ReferenceList&) = delete;
  ReferenceList& operator=(const ReferenceList&) = delete;
  ~ReferenceList() {
    ReferenceList** link = &first_;
    while (*link != this) link = &(*link)->next_;
    *link = next_;
  }

  // Null if there is none.
  static const Reference* Find(std::string_view library, std::string_view kernel,
                               std::string_view instance) {
    for (const ReferenceList* list = first_; list != nullptr; list = list->next_) {
      for (const Reference& reference : list->references_) {
        if (reference.library == library && reference.kernel == kernel &&
            reference.instance == instance) {
          return &reference;
        }
      }
    }
    return nullptr;
  }

 private:
  static inline ReferenceList* first_ = nullptr;
  std::span<const Reference> references_;
  ReferenceList* next_;
};

// A shared object may have a list of its own: search it through `dlsym` of this function.
extern "C" [[gnu::used, gnu::visibility("default")]] inline const Reference* LanewiseFindReference(
    const char* library, const char* kernel, const char* instance) {
  return ReferenceList::Find(library, kernel, instance);
}

}  // namespace lanewise::harness
