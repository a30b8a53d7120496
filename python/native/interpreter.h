// What the extension needs of the interpreter: errors, lazy imports and the caller's target.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <exception>
#include <new>
#include <string>
#include <string_view>

#include "runtime/status.h"

namespace lanewise::python {

namespace nb = nanobind;

// A call on fewer elements takes microseconds, while getting the GIL back from a busy thread takes
// milliseconds.
inline constexpr int64_t kReleaseGilFrom = 1 << 15;

// Raises TypeError, ValueError or MemoryError, as a nanobind exception, unless `status` is ok.
[[noreturn]] void Raise(const Status& status);
inline void RaiseIfError(const Status& status) {
  if (!status.ok()) Raise(status);
}

// For a function that Python calls directly: what `call` returns, or null with its exception set.
template <class Call>
PyObject* Translated(const Call& call) {
  try {
    return call().release().ptr();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

// A reference that is never dropped, and so is safe to keep in a static while Python shuts down.
// Statics here are constant-initialized and filled under the GIL: a guarded one could deadlock.
inline nb::handle Keep(nb::object object) { return object.release(); }

// An attribute of a module, imported at first use.
class Imported {
 public:
  constexpr Imported(const char* module, const char* name) : module_(module), name_(name) {}

  nb::handle operator*() {
    if (value_ == nullptr) value_ = Keep(nb::module_::import_(module_).attr(name_)).ptr();
    return value_;
  }

 private:
  const char* module_;
  const char* name_;
  PyObject* value_ = nullptr;
};

// The characters of a `str`, valid for as long as it lives.
std::string_view TextOf(nb::handle text);

std::string TypeName(nb::handle object);

// The target that `lanewise.use_target` has chosen in this thread or task, or nothing.
std::string_view ChosenTarget();

// `getter()` returns a Target or None. Until there is one, ChosenTarget costs nothing.
void WatchTarget(nb::handle getter);

}  // namespace lanewise::python
