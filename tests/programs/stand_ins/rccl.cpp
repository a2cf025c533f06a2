// Stands in for an all-reduce of RCCL, and for the calls that NCCL lacks.

#include "stand_ins/rocm_stand_ins.hpp"

namespace {

using namespace gtime::programs;

int communicate(void* comm, void* stream) {
  constexpr int kInvalidArgument = 4;
  if (comm == nullptr) return kInvalidArgument;
  launch(static_cast<RcclCommunicator*>(comm)->kernel, stream, 1);
  return 0;
}

}  // namespace

int ncclAllReduce(const void* /*sendbuff*/, void* /*recvbuff*/, size_t /*count*/,
                  NcclInt /*datatype*/, NcclInt /*op*/, void* comm, void* stream) {
  return communicate(comm, stream);
}

#define GTIME_DEFINE_CALL(name, handler, parameters, arguments) \
  int name parameters {                                         \
    [](auto... /*unused*/) {} arguments;                        \
    return communicate(comm, stream);                           \
  }
GTIME_RCCL_CALLS(GTIME_DEFINE_CALL)

int ncclGetVersion(int* version) {
  *version = 10'000 * major_version_or(2);
  return 0;
}

int ncclCommCount(void* comm, int* count) {
  *count = static_cast<RcclCommunicator*>(comm)->ranks;
  return 0;
}
