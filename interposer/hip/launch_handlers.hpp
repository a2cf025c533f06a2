#pragma once

// What the shim does around each of HIP's launch calls. Events that the caller passes go to the
// runtime untouched.

#include <array>

#include "base/guards.hpp"
#include "hip/runtime.hpp"
#include "hooks/handlers.hpp"

namespace gtime::hip {

// Null for the legacy stream: ROCm 5 has no other name for it.
inline StreamHandle explicit_stream(NullStream meaning, void* stream) {
  if (reinterpret_cast<uintptr_t>(stream) > kLegacyStream) return stream;
  return meaning == NullStream::legacy ? nullptr : reinterpret_cast<void*>(kPerThreadStream);
}

inline Launch launch_of(WorkKind kind, WorkHandle work, StreamHandle stream, const Shape& shape) {
  return {kind, work, stream, shape, kind_of(stream) != StreamKind::created};
}

// `Parameters` is any of the structures that give a launch's shape and stream.
template <class Parameters>
Launch kernel_launch(WorkHandle kernel, const Parameters& parameters,
                     NullStream meaning = NullStream::legacy) {
  return launch_of(WorkKind::kernel, kernel, explicit_stream(meaning, parameters.stream),
                   shape_of(parameters.grid, parameters.block, parameters.shared_bytes));
}

struct Configuration {
  Dim3 grid, block;
  size_t shared_bytes;
  void* stream;
};

template <Tracer::Work Work = Tracer::Work::kernel, class Describe, class Call>
[[gnu::always_inline]] inline Error time_launch(Runtime* runtime, const Describe& describe,
                                                const Call& real_call) {
  if (runtime == nullptr) return real_call();
  const auto call = [&] { return Tracer::launch(Work, real_call); };
  if (Generation::if_no_capture() || !runtime->last_error().any_call_clears_error()) [[likely]] {
    const Error result = gtime::time_launch(*runtime, kSuccess, describe, call);
    if (Runtime::has_unnamed_kernel() && result == kSuccess) [[unlikely]]
      runtime->name_launched(describe().work);
    return result;
  }
  // A launch that is captured may leave the error as it was, and asking about the capture would
  // not.
  const Error result = call_without_hooks(call);
  if (result == kSuccess && !runtime->last_error().any_call_clears_error()) {
    count_afterwards(runtime, describe(), Reason::error_pending);
  }
  return result;
}

// hipLaunchKernel and hipLaunchCooperativeKernel.
template <NullStream Meaning>
constexpr auto on_launch = [](auto real, const void* stub, Dim3 grid, Dim3 block, void** arguments,
                              auto shared_bytes, void* stream) {
  const auto describe = [&] {
    return kernel_launch(stub_handle(stub), Configuration{grid, block, shared_bytes, stream},
                         Meaning);
  };
  return time_launch(real.vendor(), describe,
                     [&] { return real(stub, grid, block, arguments, shared_bytes, stream); });
};

constexpr auto on_ext_launch = [](auto real, const void* stub, Dim3 grid, Dim3 block,
                                  void** arguments, size_t shared_bytes, void* stream, void* start,
                                  void* stop, int flags) {
  const auto describe = [&] {
    Launch launch =
        kernel_launch(stub_handle(stub), Configuration{grid, block, shared_bytes, stream});
    launch.is_programmatic = (flags & kAnyOrderLaunch) != 0;
    return launch;
  };
  return time_launch(real.vendor(), describe, [&] {
    return real(stub, grid, block, arguments, shared_bytes, stream, start, stop, flags);
  });
};

// hipModuleLaunchKernel and hipModuleLaunchCooperativeKernel.
constexpr auto on_module_launch = [](auto real, void* function, unsigned grid_x, unsigned grid_y,
                                     unsigned grid_z, unsigned block_x, unsigned block_y,
                                     unsigned block_z, unsigned shared_bytes, void* stream,
                                     auto... rest) {
  const auto describe = [&] {
    return kernel_launch(
        function_handle(function),
        Configuration{{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream});
  };
  return time_launch(real.vendor(), describe, [&] {
    return real(function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream,
                rest...);
  });
};

// The last block may be partial. The runtime refuses an empty one.
inline uint32_t blocks_for(uint32_t items, uint32_t block) {
  return block == 0 || items == 0 ? 0 : (items - 1) / block + 1;
}

// hipExtModuleLaunchKernel and hipHccModuleLaunchKernel, which count work-items and not blocks.
constexpr auto on_work_item_launch =
    [](auto real, void* function, unsigned items_x, unsigned items_y, unsigned items_z,
       unsigned block_x, unsigned block_y, unsigned block_z, size_t shared_bytes, void* stream,
       void** arguments, void** extra, void* start, void* stop, auto... flags) {
      const auto describe = [&] {
        const Dim3 grid{blocks_for(items_x, block_x), blocks_for(items_y, block_y),
                        blocks_for(items_z, block_z)};
        Launch launch =
            kernel_launch(function_handle(function),
                          Configuration{grid, {block_x, block_y, block_z}, shared_bytes, stream});
        launch.is_programmatic = ((0U | ... | flags) & kAnyOrderLaunch) != 0;
        return launch;
      };
      return time_launch(real.vendor(), describe, [&] {
        return real(function, items_x, items_y, items_z, block_x, block_y, block_z, shared_bytes,
                    stream, arguments, extra, start, stop, flags...);
      });
    };

// hipLaunchKernelExC and hipDrvLaunchKernelEx.
template <auto HandleOf>
constexpr auto on_configured_launch = [](auto real, const auto* config, auto kernel, auto... rest) {
  const auto call = [&] { return real(config, kernel, rest...); };
  if (config == nullptr) return call();
  return time_launch(
      real.vendor(), [&] { return kernel_launch(HandleOf(kernel), *config); }, call);
};

// A stack, since a launch's arguments are worked out after its configuration and may launch too.
// Its oldest entries give way, because the runtime has another call that takes them unseen.
struct Configurations {
  std::array<Configuration, 8> entries;
  size_t count;
};
// Null while it is empty. A shim that is loaded late has little room for thread variables.
inline constinit thread_local Configurations* configurations = nullptr;

constexpr auto on_configure_call = [](auto real, auto... configuration) {
  const Error result = real(configuration...);
  if (result != kSuccess) return result;
  if (configurations == nullptr) configurations = new (std::nothrow) Configurations{};
  if (configurations == nullptr) return result;
  auto& [entries, count] = *configurations;
  entries[count++ % entries.size()] = {configuration...};
  return result;
};

constexpr auto on_launch_by_pointer = [](auto real, const void* stub) {
  if (configurations == nullptr) return real(stub);
  auto& [entries, count] = *configurations;
  const Configuration configuration = entries[--count % entries.size()];
  if (count == 0) delete std::exchange(configurations, nullptr);
  return time_launch(
      real.vendor(), [&] { return kernel_launch(stub_handle(stub), configuration); },
      [&] { return real(stub); });
};

inline WorkHandle handle_in(const StubLaunchParams& each) { return stub_handle(each.stub); }
inline WorkHandle handle_in(const FunctionLaunchParams& each) {
  return function_handle(each.function);
}

// These kernels may wait for one another across devices, so they are counted and left alone.
constexpr auto on_multi_device_launch = [](auto real, auto* list, auto count, unsigned flags) {
  const Error result = call_without_hooks([&] { return real(list, count, flags); });
  for (decltype(count) i = 0; result == kSuccess && i < count; ++i) {
    count_afterwards(real.vendor(), kernel_launch(handle_in(list[i]), list[i]),
                     Reason::multi_device);
  }
  return result;
};

}  // namespace gtime::hip
