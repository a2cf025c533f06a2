// Has nothing to do with a GPU, but uses a function of glibc's that the shim stands in for.

#include <cstdlib>

namespace {

void (*volatile on_error)() = std::abort;

__attribute__((constructor)) void install_handler() {
  on_error = [] {};
}

}  // namespace

extern "C" int survive_an_error() {
  if (on_error == nullptr) std::abort();
  on_error();
  return 1;
}
