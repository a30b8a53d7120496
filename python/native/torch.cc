#include "python/native/torch.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

#include "python/native/dlpack.h"

namespace lanewise::python {
namespace {

constexpr int64_t kHugePagesFrom = int64_t{4} << 20;  // Bytes. The same as NumPy.
constexpr int64_t kLargestStorage = int64_t{1} << 40;

struct Torch {
  explicit Torch(const nb::module_& glue)
      : tensor(Keep(glue.attr("Tensor"))),
        parameter(Keep(glue.attr("Parameter"))),
        forward_ad(Keep(glue.attr("forward_ad"))),
        is_grad_enabled(Keep(glue.attr("is_grad_enabled"))),
        is_tracing(Keep(glue.attr("is_tracing"))),
        is_neg(Keep(tensor.attr("is_neg"))),
        empty(Keep(glue.attr("empty"))),
        empty_like(Keep(glue.attr("empty_like"))),
        increment_version(Keep(glue.attr("increment_version"))),
        increment_versions(Keep(glue.attr("increment_versions"))),
        get_num_threads(Keep(glue.attr("get_num_threads"))),
        openmp(OpenMp::Of(nb::cast<nb::bytes>(glue.attr("LIBRARY")).c_str())) {
    const nb::object capsule = nb::getattr(tensor, "__dlpack_c_exchange_api__", nb::none());
    if (PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api") == 0) return;
    const auto* api =
        static_cast<const DLPackExchangeAPI*>(nb::borrow<nb::capsule>(capsule).data());
    if (api->header.version.major == DLPACK_MAJOR_VERSION) {
      describe = api->dltensor_from_py_object_no_sync;
    }
  }

  nb::handle tensor;
  nb::handle parameter;
  nb::handle forward_ad;
  nb::handle is_grad_enabled;
  nb::handle is_tracing;
  nb::handle is_neg;
  nb::handle empty;
  nb::handle empty_like;
  nb::handle increment_version;
  nb::handle increment_versions;
  nb::handle get_num_threads;
  std::optional<OpenMp> openmp;
  nb::handle requires_grad_name = PyUnicode_InternFromString("requires_grad");
  nb::handle level_name = PyUnicode_InternFromString("_current_level");
  DLPackDLTensorFromPyObjectNoSync describe = nullptr;  // Older versions of PyTorch lack it.
};

constinit const Torch* torch = nullptr;

bool IsTrue(const nb::object& flag) { return flag.ptr() == Py_True; }

// Whether autograd or the tracer would need to know what a kernel does with `tensor`.
bool MayBeWatched(nb::handle tensor, TorchModes& modes) {
  if (!modes.watches_all) {
    modes.watches_all = IsTrue(torch->is_tracing()) ||
                        nb::cast<int>(nb::getattr(torch->forward_ad, torch->level_name)) >= 0;
  }
  if (*modes.watches_all) return true;
  if (modes.records_gradients == false) return false;
  if (!RequiresGrad(tensor)) return false;
  modes.records_gradients = IsTrue(torch->is_grad_enabled());
  return *modes.records_gradients;
}

// A view of a storage that was freed, as sharded training does, points to its offset from null.
bool HasNoStorage(nb::handle tensor, const Operand& operand) {
  const auto address = reinterpret_cast<intptr_t>(operand.data);
  return address < kLargestStorage &&
         address == nb::cast<int64_t>(tensor.attr("storage_offset")()) * SizeOf(operand.dtype);
}

bool TryDescribe(nb::handle tensor, Operand& operand) {
  if (torch->describe == nullptr) return false;
  DLTensor description;
  if (torch->describe(tensor.ptr(), &description) != 0) {
    PyErr_Clear();
    return false;
  }
  return ReadDLTensor(description, /*writable=*/true, operand).ok() &&
         !HasNoStorage(tensor, operand);
}

// Whether `tensor` is an ordinary one, with that type, shape and strides.
bool IsModelFor(const Operand& tensor, DType dtype, const Shape& shape) {
  if (tensor.owner.is_valid() || tensor.dtype != dtype || tensor.rank != shape.rank) return false;
  for (int i = 0; i < shape.rank; ++i) {
    if (tensor.shape[i] != shape.sizes[i]) return false;
    if (tensor.strides[i] != shape.strides[i] * SizeOf(dtype)) return false;
  }
  return true;
}

// Nothing watches a tensor that is new, unless some mode has made it one of another class.
Status ReadNew(const nb::object& tensor, TorchModes& modes, Operand& operand) {
  if (!TryReadTensorMemory(tensor, operand)) return ReadArray(tensor, modes, operand);
  operand.object = tensor;
  operand.kind = ArrayKind::kTorch;
  return {};
}

}  // namespace

void AskForHugePages(void* data, int64_t bytes) {
  if (bytes < kHugePagesFrom) return;
  const uintptr_t offset = reinterpret_cast<uintptr_t>(data) % getpagesize();
  madvise(static_cast<char*>(data) - offset, bytes + offset, MADV_HUGEPAGE);
}

bool IsTensor(nb::handle object) {
  if (torch == nullptr) {
    const nb::handle module = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
    if (!module.is_valid() || !nb::hasattr(module, "autograd")) return false;
    torch = new Torch(nb::module_::import_("lanewise._torch"));
  }
  return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(torch->tensor.ptr()));
}

bool RequiresGrad(nb::handle tensor) {
  return IsTrue(nb::getattr(tensor, torch->requires_grad_name));
}

bool TryReadTensor(nb::handle object, TorchModes& modes, Operand& operand) {
  if (torch == nullptr) return false;
  const bool is_plain = object.type().is(torch->tensor) || object.type().is(torch->parameter);
  return is_plain && !MayBeWatched(object, modes) && !IsTrue(torch->is_neg(object)) &&
         TryDescribe(object, operand);
}

bool TryReadTensorMemory(nb::handle object, Operand& operand) {
  return torch != nullptr && object.type().is(torch->tensor) && TryDescribe(object, operand);
}

Status AllocateTensor(const Operand& leader, DType dtype, const Shape& shape, TorchModes& modes,
                      Operand& operand) {
  int64_t bytes = SizeOf(dtype);
  for (int i = 0; i < shape.rank; ++i) bytes *= shape.sizes[i];
  if (bytes < kHugePagesFrom && IsModelFor(leader, dtype, shape)) {  // Which is faster.
    return ReadNew(torch->empty_like(leader.object), modes, operand);
  }
  nb::list sizes;
  nb::list strides;
  for (int i = 0; i < shape.rank; ++i) {
    sizes.append(shape.sizes[i]);
    strides.append(shape.strides[i]);
  }
  const nb::object tensor = torch->empty(sizes, strides, static_cast<int>(dtype));
  LANEWISE_RETURN_IF_ERROR(ReadNew(tensor, modes, operand));
  AskForHugePages(operand.data, bytes);
  return {};
}

// PyTorch gives a thread's OpenMP its setting when first asked, and from then on only asks OpenMP.
int TorchThreadCount() {
  static constinit thread_local bool has_asked = false;
  if (torch->openmp && has_asked) return torch->openmp->most_threads();
  has_asked = true;
  return nb::cast<int>(torch->get_num_threads());
}

std::optional<OpenMpExecutor> TorchThreads() {
  const int team = TorchThreadCount();
  if (!torch->openmp || team < 2) return std::nullopt;
  return OpenMpExecutor(*torch->openmp, team);
}

void BumpVersions(std::span<PyObject* const> tensors) {
  if (tensors.empty()) return;
  if (torch->describe == nullptr) {  // So old a PyTorch may take only one at a time.
    for (const nb::handle tensor : tensors) torch->increment_version(tensor);
    return;
  }
  const nb::object tuple = nb::steal(PyTuple_New(std::ssize(tensors)));
  if (!tuple.is_valid()) nb::raise_python_error();
  for (Py_ssize_t i = 0; i < std::ssize(tensors); ++i) {
    PyTuple_SetItem(tuple.ptr(), i, Py_NewRef(tensors[i]));
  }
  torch->increment_versions(tuple);
}

}  // namespace lanewise::python
