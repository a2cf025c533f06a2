#pragma once

// The hooks of HIP's copies and memsets: their part of the hook list, and what each call moves. The
// runtime goes by the addresses and not by the kind of copy that it is told, and so do these.

#include "hip/launch_handlers.hpp"
#include "hooks/transfers.hpp"

// clang-format off
#define GTIME_WITH_STREAM(name, parameters, arguments) name, (GTIME_LIST parameters, void* s), (GTIME_LIST arguments, s)
#define GTIME_BOTH(X, name, suffix, Meaning, moves, parameters, arguments) \
  X(name##suffix,        moves<Meaning>, name, parameters, arguments) \
  X(name##Async##suffix, moves<Meaning>, GTIME_WITH_STREAM(name##Async, parameters, arguments))
#define GTIME_LEGACY(X, name, ...) GTIME_BOTH(X, name, , NullStream::legacy, __VA_ARGS__)
#define GTIME_EITHER(X, name, ...) GTIME_LEGACY(X, name, __VA_ARGS__) GTIME_BOTH(X, name, _spt, NullStream::per_thread, __VA_ARGS__)
#define GTIME_LINEAR(X, name) GTIME_LEGACY(X, name, on_linear_copy, (void* to, const void* from, size_t n), (to, from, n))
#define GTIME_FILL(X, name, Value) GTIME_LEGACY(X, name, on_word_memset, (void* to, Value v, size_t n), (to, v, n))

#define GTIME_HIP_TRANSFER_HOOKS(X) \
  GTIME_EITHER(X, hipMemcpy, on_linear_copy, (void* to, const void* from, size_t n, int kind), (to, from, n, kind)) \
  X(hipMemcpyWithStream, on_copy_with_stream, hipMemcpyAsync, (void* to, const void* from, size_t n, int kind, void* s), (to, from, n, kind, s)) \
  GTIME_LINEAR(X, hipMemcpyHtoD) GTIME_LINEAR(X, hipMemcpyDtoH) GTIME_LINEAR(X, hipMemcpyDtoD) \
  GTIME_LEGACY(X, hipMemcpyPeer, on_peer_copy, (void* to, int a, const void* from, int b, size_t n), (to, a, from, b, n)) \
  GTIME_EITHER(X, hipMemcpyToSymbol, on_copy_to_symbol, (const void* to, const void* from, size_t n, size_t at, int kind), (to, from, n, at, kind)) \
  GTIME_EITHER(X, hipMemcpyFromSymbol, on_copy_from_symbol, (void* to, const void* from, size_t n, size_t at, int kind), (to, from, n, at, kind)) \
  GTIME_EITHER(X, hipMemcpy2D, on_pitched_copy, \
               (void* to, size_t a, const void* from, size_t b, size_t w, size_t h, int kind), (to, a, from, b, w, h, kind)) \
  GTIME_EITHER(X, hipMemcpy3D, on_volume_copy, (const VolumeCopy* p), (p)) \
  GTIME_EITHER(X, hipMemset, on_byte_memset, (void* to, int v, size_t n), (to, v, n)) \
  GTIME_FILL(X, hipMemsetD8, unsigned char) GTIME_FILL(X, hipMemsetD16, unsigned short) GTIME_FILL(X, hipMemsetD32, int) \
  GTIME_EITHER(X, hipMemset2D, on_pitched_memset, (void* to, size_t pitch, int v, size_t w, size_t h), (to, pitch, v, w, h)) \
  GTIME_EITHER(X, hipMemset3D, on_volume_memset, (PitchedAddress to, int v, Volume size), (to, v, size))
// clang-format on

namespace gtime::hip {

// `stream` is explicit.
Error time_transfer(Runtime& runtime, StreamHandle stream, bool is_synchronous,
                    FunctionRef<Transfer> describe, FunctionRef<Error> call);

// `Moves` takes the runtime and the call's arguments.
template <NullStream Meaning, const auto& Moves, bool AlwaysWaits = false>
constexpr auto on_transfer = [](auto real, auto... arguments) {
  const auto call = [&] { return real(arguments...); };
  Runtime* runtime = times_transfers() ? real.vendor() : nullptr;
  if (runtime == nullptr) return call();
  const std::optional<void*> stream = stream_among<void*>(arguments...);
  return time_transfer(
      *runtime, explicit_stream(Meaning, stream.value_or(nullptr)), AlwaysWaits || !stream,
      [&] { return Moves(*runtime, arguments...); }, call);
};

GTIME_MOVES(linear_copy,
            [](const Runtime& runtime, const void* to, const void* from, size_t bytes, auto...) {
              return Transfer{runtime.locate(from), runtime.locate(to), bytes};
            });
constexpr auto on_copy_with_stream = on_transfer<NullStream::legacy, linear_copy_moves, true>;

GTIME_MOVES(peer_copy,
            [](const Runtime& runtime, void* to, int, const void* from, int, size_t bytes,
               auto...) { return linear_copy_moves(runtime, to, from, bytes); });

GTIME_MOVES(copy_to_symbol,
            [](const Runtime& runtime, const void*, const void* from, size_t bytes, auto...) {
              return Transfer{runtime.locate(from), {Memory::device}, bytes};
            });

GTIME_MOVES(copy_from_symbol,
            [](const Runtime& runtime, void* to, const void*, size_t bytes, auto...) {
              return Transfer{{Memory::device}, runtime.locate(to), bytes};
            });

GTIME_MOVES(pitched_copy, [](const Runtime& runtime, void* to, size_t, const void* from, size_t,
                             size_t width, size_t height, auto...) {
  return linear_copy_moves(runtime, to, from, width * height);
});

// With an array, the size is in elements that only the runtime knows.
GTIME_MOVES(volume_copy, [](const Runtime& runtime, const VolumeCopy* copy, auto...) {
  if (copy == nullptr || copy->from.array != nullptr || copy->to.array != nullptr)
    return Transfer();
  return linear_copy_moves(runtime, copy->to.memory.address, copy->from.memory.address,
                           copy->size.bytes());
});

GTIME_MOVES(byte_memset,
            [](const Runtime&, void*, int, size_t bytes, auto...) { return memset_of(bytes); });

GTIME_MOVES(word_memset, [](const Runtime&, void*, auto value, size_t count, auto...) {
  return memset_of(count * sizeof value);
});

GTIME_MOVES(pitched_memset, [](const Runtime&, void*, size_t, int, size_t width, size_t height,
                               auto...) { return memset_of(width * height); });

GTIME_MOVES(volume_memset, [](const Runtime&, PitchedAddress, int, Volume size, auto...) {
  return memset_of(size.bytes());
});

}  // namespace gtime::hip
