#include "objects/linked_python.hpp"

#include "objects/linked_object.hpp"

// clang-format off
#define GTIME_PYTHON_EXPORTS(X) \
  X(PyCode_Type) X(PyGILState_GetThisThreadState) X(Py_Is) X(Py_IsFinalizing) X(Py_Version) \
  X(_PyRuntime) X(_Py_IsFinalizing)
// clang-format on

// Each is null in any other program.
#define GTIME_DECLARE(name) extern "C" [[gnu::weak, gnu::visibility("default")]] char name;
GTIME_PYTHON_EXPORTS(GTIME_DECLARE)                                           // NOLINT
extern "C" [[gnu::weak, gnu::visibility("default")]] int Py_IsInitialized();  // NOLINT
extern "C" [[gnu::weak, gnu::visibility("default")]] int PyGILState_Check();  // NOLINT

namespace gtime {

bool holds_pythons_lock() {
  return Py_IsInitialized != nullptr && PyGILState_Check != nullptr && Py_IsInitialized() != 0 &&
         PyGILState_Check() != 0;
}

uintptr_t linked_python_export(const char* name) {
#define GTIME_MATCH(symbol) \
  if (is_same_text(name, #symbol)) return reinterpret_cast<uintptr_t>(&(symbol));
  GTIME_PYTHON_EXPORTS(GTIME_MATCH)
  return 0;
}

}  // namespace gtime
