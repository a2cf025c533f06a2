#include "hip/transfer_hooks.hpp"

namespace gtime::hip {

Error time_transfer(Runtime& runtime, StreamHandle stream, bool is_synchronous,
                    FunctionRef<Transfer> describe, FunctionRef<Error> call) {
  std::optional<Launch> launch;
  const auto describe_once = [&] {
    if (launch) return *launch;
    Transfer transfer = describe();
    transfer.is_synchronous = is_synchronous;
    return launch.emplace(
        gtime::launch_of(transfer, stream, kind_of(stream) != StreamKind::created));
  };
  return time_launch<Tracer::Work::other>(&runtime, describe_once, call);
}

}  // namespace gtime::hip
