// The hooks of NCCL's collectives. Within a group they launch nothing, and its end launches all.

#include <tuple>

#include "hooks/library_entries.hpp"
#include "nccl/api.hpp"
#include "nccl/group.hpp"
#include "nccl/hooks.hpp"

namespace gtime::nccl {
namespace {

struct Library {
  static constexpr VendorLibrary kLibrary{"", "ncclGetVersion"};
  static constexpr int kNoLibrary = 2;  // ncclSystemError

  explicit Library(const link_map* copy) {
    constexpr int kVersion3 = 30'000;
    GTIME_NCCL_QUERIES(GTIME_FIND_QUERY)
    int version = 0;
    is_known = ncclGetVersion != nullptr && ncclCommCount != nullptr &&
               ncclGetVersion(&version) == 0 && version < kVersion3;
  }
  bool is_complete() const { return is_known; }

  int ranks_of(void* communicator) const {
    int ranks = 0;
    return communicator != nullptr && ncclCommCount(communicator, &ranks) == 0 ? ranks : 0;
  }

  GTIME_NCCL_QUERIES(GTIME_QUERY_MEMBER)
  bool is_known = false;
};

// As in NCCL, groups belong to their thread, and nest.
constinit thread_local Group open_group;
constinit thread_local uint32_t group_depth = 0;

// `add` puts the call's operations into a group, and is told the number of ranks.
template <class Real, class Add, class Call>
int operate(Real real, void* communicator, const Add& add, const Call& call) {
  const auto describe = [&](const Library& library) {
    const int ranks = library.ranks_of(communicator);
    if (group_depth > 0) add(open_group, ranks);
    Group alone;
    add(alone, ranks);
    return alone.key();
  };
  return within_call(real, describe, call);
}

// `count` is the argument at `CountAt`, and `FromEnd` more follow the communicator.
template <Operation Kind, size_t CountAt, size_t FromEnd>
constexpr auto on_call = [](const char* /*name*/, auto real, auto... arguments) {
  const std::tuple given(arguments...);
  void* communicator = std::get<sizeof...(arguments) - 1 - FromEnd>(given);
  const auto add = [&](Group& group, int ranks) {
    group.add(Kind, std::get<CountAt>(given), static_cast<int>(std::get<CountAt + 1>(given)),
              communicator, ranks);
  };
  return operate(real, communicator, add, [&] { return real(arguments...); });
};
template <Operation Kind>
constexpr auto on_operation = on_call<Kind, 2, 1>;
template <Operation Kind>
constexpr auto on_configured = on_call<Kind, 2, 2>;
template <Operation Kind>
constexpr auto on_one_buffer = on_call<Kind, 1, 1>;

// It has a count for each rank, in arrays on the host.
constexpr auto on_uneven_all_to_all = [](const char* /*name*/, auto real, auto... arguments) {
  const std::tuple given(arguments...);
  void* communicator = std::get<7>(given);
  const auto add = [&](Group& group, int ranks) {
    const size_t* sent = std::get<1>(given);
    const size_t* received = std::get<4>(given);
    const int type = static_cast<int>(std::get<6>(given));
    if (ranks <= 0 || sent == nullptr || received == nullptr)
      return group.add(Operation::all_to_all, 0, type, communicator, 0);
    for (int peer = 0; peer < ranks; ++peer) {
      group.add(Operation::send, sent[peer], type, communicator, ranks);
      group.add(Operation::receive, received[peer], type, communicator, ranks);
    }
  };
  return operate(real, communicator, add, [&] { return real(arguments...); });
};

// NCCL, or another tool, may call these again through their exports. The OpenCall lets those pass.
constexpr auto on_group_start = [](const char* name, auto real) {
  const auto describe = [&](const Library& /*library*/) {
    if (group_depth++ == 0) open_group = {};
    return CallKey{name};
  };
  return within_call(real, describe, real);
};

constexpr auto on_group_end = [](const char* name, auto real, auto... arguments) {
  const auto describe = [&](const Library& /*library*/) {
    return group_depth > 0 && --group_depth == 0 ? open_group.key() : CallKey{name};
  };
  return within_call(real, describe, [&] { return real(arguments...); });
};

}  // namespace

#define GTIME_CALLS_OF_BOTH(X) GTIME_NCCL_CALLS(X) GTIME_RCCL_CALLS(X)
GTIME_DEFINE_LIBRARY_HOOKS(GTIME_CALLS_OF_BOTH)

}  // namespace gtime::nccl
