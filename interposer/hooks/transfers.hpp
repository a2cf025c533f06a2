#pragma once

// What every vendor's hooks of copies and memsets have in common.

#include <optional>
#include <tuple>

#include "base/guards.hpp"
#include "hooks/function_ref.hpp"
#include "startup/attachment.hpp"
#include "vendor/transfer.hpp"

#define GTIME_LIST(...) __VA_ARGS__

// Defines NAME_moves, which gives the Transfer for a call's arguments, and its handler on_NAME.
#define GTIME_MOVES(name, ...)               \
  constexpr auto name##_moves = __VA_ARGS__; \
  template <NullStream Meaning>              \
  constexpr auto on_##name = on_transfer<Meaning, name##_moves>

namespace gtime {

// Ask before working out a Transfer.
inline bool times_transfers() noexcept { return !inside_hook && !current_settings().no_copies; }

// Where a call has a stream, it is the last argument.
template <class Stream, class... Arguments>
std::optional<Stream> stream_among(Arguments... arguments) {
  auto last = std::get<sizeof...(arguments) - 1>(std::tuple(arguments...));
  if constexpr (std::is_same_v<decltype(last), Stream>) return last;
  return std::nullopt;
}

}  // namespace gtime
