#pragma once

// What the shim does around HIP's hooked calls for streams, captures, functions, errors and
// lookups. Most make no call of the runtime that could change the thread's last error.

#include <new>

#include "hip/launch_handlers.hpp"
#include "hip/runtime.hpp"
#include "hooks/handlers.hpp"
#include "loader/hook.hpp"

namespace gtime::hip {

// The flags and the entry point choose among variants, so the result's own name says which it is.
constexpr auto on_look_up = [](auto real, const char* name, void** found, auto... rest) {
  const Error result = real(name, found, rest...);
  if (result != kSuccess || name == nullptr || found == nullptr || find_hook(name) == nullptr) {
    return result;
  }
  if (Hook* hook = find_hook_of_export(*find_hook(name), *found)) *found = wrap(*hook, *found);
  return result;
};

template <Error (LastError::*Tell)(Error) const>
constexpr auto on_last_error = [](auto real) {
  const Error answer = real();
  const Runtime* runtime = LastError::holds_any() ? real.vendor() : nullptr;
  return runtime != nullptr ? (runtime->last_error().*Tell)(answer) : answer;
};

template <NullStream Meaning>
constexpr auto on_capture_begin = [](auto real, void* stream, auto... rest) {
  Runtime* runtime = real.vendor();
  if (runtime == nullptr) return real(stream, rest...);
  // Now, because during a capture even this call could wipe out an error.
  runtime->last_error().version();
  return begin_capture([&] { return real(stream, rest...); },
                       [&] { return runtime->describe_capture(explicit_stream(Meaning, stream)); });
};

template <NullStream Meaning>
constexpr auto on_capture_end = [](auto real, void* stream, void** graph) {
  StreamHandle meant = explicit_stream(Meaning, stream);
  const Runtime* runtime = real.vendor();
  return call_and_close_captures([&] { return real(stream, graph); },
                                 [&](Error result, const Capture& capture) {
                                   return capture.vendor == runtime && capture.began_on(meant) &&
                                          runtime->has_capture_ended(meant, result);
                                 });
};

inline bool is_blocking(unsigned flags = 0, int /*priority*/ = 0) {
  return (flags & kStreamNonBlocking) == 0;
}

constexpr auto on_stream_create = [](auto real, void** stream, auto... rest) {
  const Error result = real(stream, rest...);
  Runtime* runtime = result == kSuccess ? real.vendor() : nullptr;
  try {
    if (runtime != nullptr)
      runtime->streams().add(*stream, runtime->current_device(), is_blocking(rest...));
  } catch (const std::bad_alloc&) {
    // It is added at its first launch.
  }
  return result;
};

constexpr auto on_masked_stream_create = [](auto real, auto... arguments) {
  if (Runtime* runtime = real.vendor()) runtime->tracer().turn_off(Tracer::kHasMasks);
  return real(arguments...);
};

constexpr auto on_register_tracer = [](auto real, TracerCallback callback) {
  const auto call = [&] { real(callback); };
  Runtime* runtime = real.vendor();
  runtime != nullptr ? runtime->tracer().register_other(callback, std::ref(call)) : call();
};

constexpr auto on_stream_destroy = [](auto real, void* stream) {
  Runtime* runtime = real.vendor();
  if (runtime == nullptr) return real(stream);
  // Before, since another thread may be given the handle as soon as it is free.
  runtime->streams().remove(stream);
  before_stream_destroy(stream);
  return destroy_stream(stream, [&] {
    Error result = kSuccess;
    const auto call = [&] { result = real(stream); };
    // Older runtimes look at an event's stream while they give its time.
    runtime->last_error().known_version() >= version_of(5, 3)
        ? runtime->destroy_streams(std::ref(call))
        : with_drain_paused(std::ref(call));
    return result;
  });
};

// hipModuleGetFunction and hipLibraryGetKernel.
constexpr auto on_get_by_name = [](auto real, void** function, void* owner, const char* name) {
  const Error result = real(function, owner, name);
  Runtime* runtime = result == kSuccess ? real.vendor() : nullptr;
  if (runtime != nullptr) runtime->note_function(*function, owner, name);
  return result;
};

constexpr auto on_get_by_stub = [](auto real, void** function, const void* stub) {
  const Error result = real(function, stub);
  Runtime* runtime = result == kSuccess ? real.vendor() : nullptr;
  if (runtime != nullptr) runtime->note_function_of_stub(*function, stub);
  return result;
};

constexpr auto on_unload = [](auto real, void* owner) {
  Generation::invalidate_handles();
  if (Runtime* runtime = real.vendor()) runtime->forget_functions_of(owner);
  return real(owner);
};

constexpr auto on_device_reset = [](auto real) {
  Runtime* runtime = real.vendor();
  if (runtime == nullptr) return real();
  before_device_reset(*runtime, runtime->current_device());
  runtime->streams().remove_all(runtime->current_device());
  const auto reset = [&] {
    Error result = kSuccess;
    runtime->destroy_streams([&] { result = real(); });
    return result;
  };
  return call_and_close_captures(reset, [&](Error result, const Capture& capture) {
    return result == kSuccess && capture.context == runtime->current_context();
  });
};

}  // namespace gtime::hip
