#pragma once

// What the shim does around each hooked CUDA call, but for those of graphs, captures and copies.

#include <cuda.h>

#include <algorithm>

#include "base/guards.hpp"
#include "cuda/driver.hpp"
#include "hooks/handlers.hpp"

namespace gtime::cuda {

inline CUstream explicit_stream(NullStream meaning, CUstream stream) {
  if (GTIME_LIKELY(stream == nullptr))
    return meaning == NullStream::legacy ? CU_STREAM_LEGACY : CU_STREAM_PER_THREAD;
  return stream;
}

inline bool is_default(CUstream stream) {
  return stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

inline CommandStream command_stream(CUstream stream) { return {stream, is_default(stream)}; }

inline Launch launch_of(WorkKind kind, WorkHandle work, CUstream stream, const Shape& shape) {
  return {kind, work, stream, shape, is_default(stream)};
}

inline Launch kernel_launch(CUfunction function, CUstream stream, const Shape& shape) {
  return launch_of(WorkKind::kernel, function, stream, shape);
}

template <class Describe, class Call>
[[gnu::always_inline]] inline CUresult time_launch(Driver* driver, const Describe& describe,
                                                   const Call& call) {
  return driver != nullptr ? gtime::time_launch(*driver, CUDA_SUCCESS, describe, call) : call();
}

// cuLaunchKernel and cuLaunchCooperativeKernel.
template <NullStream Meaning>
constexpr auto on_launch = [](auto real, CUfunction function, unsigned grid_x, unsigned grid_y,
                              unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                              unsigned shared_bytes, CUstream stream, auto... rest) {
  const auto describe = [&] {
    return kernel_launch(function, explicit_stream(Meaning, stream),
                         {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes});
  };
  return time_launch(real.vendor(), describe, [&] {
    return real(function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream,
                rest...);
  });
};

inline bool is_programmatic(const CUlaunchConfig& config) {
  return config.attrs != nullptr &&
         std::any_of(config.attrs, config.attrs + config.numAttrs, [](const auto& attribute) {
           return attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
                  attribute.value.programmaticStreamSerializationAllowed != 0;
         });
}

template <NullStream Meaning>
constexpr auto on_launch_ex = [](auto real, const CUlaunchConfig* config, CUfunction function,
                                 void** arguments, void** extra) {
  const auto call = [&] { return real(config, function, arguments, extra); };
  if (config == nullptr) return call();
  const auto describe = [&] {
    Launch launch =
        kernel_launch(function, explicit_stream(Meaning, config->hStream), shape_of(*config));
    launch.is_programmatic = is_programmatic(*config);
    return launch;
  };
  return time_launch(real.vendor(), describe, call);
};

// The launches of CUDA 3. Their block shape was set by an earlier call, and is not recorded.
constexpr auto on_launch_grid = [](auto real, CUfunction function, auto... rest) {
  const auto describe = [&](int width = 1, int height = 1, CUstream stream = nullptr) {
    const Shape shape{.grid = {static_cast<uint32_t>(width), static_cast<uint32_t>(height), 1}};
    return kernel_launch(function, explicit_stream(NullStream::legacy, stream), shape);
  };
  return time_launch(
      real.vendor(), [&] { return describe(rest...); }, [&] { return real(function, rest...); });
};

// These kernels wait for one another across devices, so they are counted and left alone.
constexpr auto on_multi_device_launch = [](auto real, CUDA_LAUNCH_PARAMS* list, unsigned count,
                                           unsigned flags) {
  before_command({});
  const CUresult result = call_without_hooks([&] { return real(list, count, flags); });
  for (unsigned i = 0; result == CUDA_SUCCESS && i < count; ++i) {
    count_afterwards(real.vendor(),
                     kernel_launch(list[i].function, list[i].hStream, shape_of(list[i])),
                     Reason::multi_device);
  }
  return result;
};

template <class Real, class Note>
[[gnu::noinline]] void note_names(Real real, const Note& note) noexcept {
  Driver* driver = real.vendor();
  HandleNames* names = driver != nullptr ? driver->handle_names() : nullptr;
  try {
    if (names != nullptr) note(*names);
  } catch (const std::bad_alloc&) {
    // The kernel is reported as unknown.
  }
}

// cuModuleGetFunction and cuLibraryGetKernel.
constexpr auto on_get_by_name = [](auto real, auto* handle, auto owner, const char* name) {
  const CUresult result = real(handle, owner, name);
  if (result == CUDA_SUCCESS)
    note_names(real, [&](auto& names) { names.add(*handle, owner, name); });
  return result;
};

constexpr auto on_kernel_get_function = [](auto real, CUfunction* function, CUkernel kernel) {
  const CUresult result = real(function, kernel);
  if (result == CUDA_SUCCESS)
    note_names(real, [&](auto& names) { names.add_alias(*function, kernel); });
  return result;
};

constexpr auto on_unload = [](auto real, auto owner) {
  Generation::invalidate_handles();
  before_code_unload(owner);
  note_names(real, [&](auto& names) { names.remove_owner(owner); });
  return real(owner);
};

inline void before_context_ends(Driver* driver, CUcontext context) {
  before_synchronize();
  before_context_destroy(context);
  if (driver == nullptr) return;
  before_contexts_end(driver->graphs(),
                      [&](const GraphOwner& owner) { return owner.context == context; });
}

constexpr auto on_context_destroy = [](auto real, CUcontext context) {
  before_context_ends(real.vendor(), context);
  return call_and_close_captures([&] { return real(context); },
                                 [&](CUresult result, const Capture& capture) {
                                   return result == CUDA_SUCCESS && capture.context == context;
                                 });
};

constexpr auto on_device_reset = [](auto real, CUdevice device) {
  Driver* driver = real.vendor();
  if (driver == nullptr) return real(device);
  before_synchronize();
  before_device_reset(*driver, device);
  before_contexts_end(driver->graphs(),
                      [&](const GraphOwner& owner) { return owner.primary_device == device; });
  return call_and_close_captures([&] { return real(device); },
                                 [&](CUresult result, const Capture& capture) {
                                   return result == CUDA_SUCCESS && capture.vendor == driver &&
                                          capture.primary_device == device;
                                 });
};

constexpr auto on_device_release = [](auto real, auto released) {
  Driver* driver = real.vendor();
  if (driver == nullptr) return real(released);
  const uint64_t latest = latest_capture();
  CUresult result = CUDA_SUCCESS;
  release_device(
      *driver, [&] { result = real(released); },
      [&](int ordinal) { return driver->is_primary_active(ordinal); });
  after_contexts_ended(driver->graphs(), [&](const GraphOwner& owner) {
    return owner.primary_device >= 0 && !driver->is_primary_active(owner.primary_device);
  });
  close_captures(latest, [&](const Capture& capture) {
    return capture.vendor == driver && capture.primary_device >= 0 &&
           !driver->is_primary_active(capture.primary_device);
  });
  return result;
};

// A green context holds a reference on its device's primary context.
constexpr auto on_green_context_destroy = [](auto real, CUgreenCtx green) {
  Driver* driver = real.vendor();
  if (driver == nullptr) return real(green);
  CUcontext context = driver->context_of(green);
  before_context_ends(driver, context);
  return call_and_close_captures([&] { return on_device_release(real, green); },
                                 [&](CUresult result, const Capture& capture) {
                                   return result == CUDA_SUCCESS && capture.context == context;
                                 });
};

constexpr auto on_device_retain = [](auto real, CUcontext* context, CUdevice device) {
  CUresult result = CUDA_SUCCESS;
  retain_device([&] { result = real(context, device); });
  return result;
};

}  // namespace gtime::cuda
