#include "python/native/interpreter.h"

#include "runtime/target.h"

namespace lanewise::python {
namespace {

constinit PyObject* target_getter = nullptr;

}  // namespace

void Raise(const Status& status) {
  PyObject* type = PyExc_ValueError;
  if (status.code() == StatusCode::kInvalidType) type = PyExc_TypeError;
  if (status.code() == StatusCode::kOutOfMemory) type = PyExc_MemoryError;
  PyErr_Format(type, "%s", status.message().c_str());
  nb::raise_python_error();
}

std::string_view TextOf(nb::handle text) {
  Py_ssize_t size = 0;
  const char* characters = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (characters == nullptr) nb::raise_python_error();
  return {characters, static_cast<size_t>(size)};
}

std::string TypeName(nb::handle object) { return nb::inst_name(object).c_str(); }

std::string_view ChosenTarget() {
  if (target_getter == nullptr) return {};
  const nb::object target = nb::handle(target_getter)();
  return target.is_none() ? std::string_view() : nb::inst_ptr<Target>(target)->name;
}

void WatchTarget(nb::handle getter) {
  if (target_getter == nullptr) target_getter = Keep(nb::borrow(getter)).ptr();
}

}  // namespace lanewise::python
