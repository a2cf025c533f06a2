// Stands in for NCCL: one kernel for each communicator of a call, or of a group at its end.
// STAND_IN_VERSION sets its major version.

#include <cstdlib>
#include <map>
#include <string>
#include <tuple>

#include "stand_ins/stand_ins.hpp"
#include "support/gpu.hpp"

namespace {

using namespace gtime::programs;

constexpr int kInvalidArgument = 4;

int depth = 0;
std::map<Communicator*, CUstream> waiting;

int launch_unless_grouped() {
  if (depth > 0) return 0;
  for (const auto& [communicator, stream] : waiting)
    launch(communicator->kernel, communicator->ns, stream);
  waiting.clear();
  return 0;
}

template <class... Arguments>
int operate(std::string_view name, Arguments... arguments) {
  if constexpr (sizeof...(arguments) <= 1) {
    depth += name == "ncclGroupStart" ? 1 : -1;
    if (name == "ncclGroupSimulateEnd") waiting.clear();
  } else {
    const std::tuple all(arguments...);
    // A configuration is the only constant pointer that comes last.
    using Last = std::tuple_element_t<sizeof...(arguments) - 1, decltype(std::tuple(arguments...))>;
    constexpr size_t kStream = sizeof...(arguments) - (std::is_same_v<Last, const void*> ? 2 : 1);
    if (std::get<kStream - 1>(all) == nullptr) return kInvalidArgument;
    waiting[static_cast<Communicator*>(std::get<kStream - 1>(all))] =
        static_cast<CUstream>(std::get<kStream>(all));
  }
  return launch_unless_grouped();
}

}  // namespace

#define GTIME_DEFINE_CALL(name, handler, parameters, arguments)          \
  int name parameters {                                                  \
    return [](auto... all) { return operate(#name, all...); } arguments; \
  }
GTIME_NCCL_CALLS(GTIME_DEFINE_CALL)

int ncclGetVersion(int* version) {
  const char* major = std::getenv("STAND_IN_VERSION");
  *version = 10'000 * (major != nullptr ? std::stoi(major) : 2);
  return 0;
}

int ncclCommCount(void* comm, int* count) {
  *count = static_cast<Communicator*>(comm)->ranks;
  return 0;
}
