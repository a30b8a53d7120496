#include "python/native/interpreter.h"

namespace lanewise::python {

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

nb::object ChosenTarget() {
  static constinit Imported chosen_target("lanewise._settings", "chosen_target");
  return (*chosen_target)();
}

}  // namespace lanewise::python
