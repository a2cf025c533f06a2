#include <algorithm>
#include <cstring>
#include <span>

#include "api.h"
#include "controls.h"
#include "internal.h"

namespace gtime::sim {
namespace {

// Thirteen days: a full queue of these still fits in the clock.
constexpr uint64_t kLongestKernelNs = uint64_t{1} << 50;
constexpr unsigned kMaxParameterBytes = 4096;

uint64_t volume(Dimensions size) { return uint64_t{size.x} * size.y * size.z; }

bool fits(Dimensions size, Dimensions limit) {
  return size.x > 0 && size.y > 0 && size.z > 0 && size.x <= limit.x && size.y <= limit.y &&
         size.z <= limit.z;
}

void check_block(Dimensions block) {
  require(fits(block, {kMaxThreadsPerBlock, kMaxThreadsPerBlock, kMaxBlockDepth}));
  require(volume(block) <= kMaxThreadsPerBlock);
}

void check_shape(const Launch& launch, const Function& function) {
  require(fits(launch.grid, {kMaxGridWidth, kMaxGridHeight, kMaxGridHeight}));
  check_block(launch.block);
  require(launch.shared_bytes <= function.max_shared_bytes);
  if (!launch.cooperative) return;
  const uint64_t blocks_per_sm =
      std::min<uint64_t>(kMaxBlocksPerSm, kMaxThreadsPerSm / volume(launch.block));
  require(volume(launch.grid) <= blocks_per_sm * kSmCount, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
}

const void* parameter_buffer(void** extra, size_t least_bytes) {
  const void* buffer = nullptr;
  size_t bytes = 0;
  for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      buffer = extra[1];
    } else {
      require(extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE);
      bytes = required(static_cast<const size_t*>(extra[1]));
    }
  }
  require(bytes >= least_bytes);
  return buffer;
}

int64_t duration_ns(const Launch& launch, const KernelCode& code) {
  if (!code.has_parameters) return 0;
  require((launch.parameters != nullptr) != (launch.extra != nullptr));
  if (!code.takes_duration) return 0;
  uint64_t value = 0;
  const void* first = launch.parameters != nullptr ? launch.parameters[0]
                                                   : parameter_buffer(launch.extra, sizeof value);
  std::memcpy(&value, &required(static_cast<const char*>(first)), sizeof value);
  // An ordinary kernel takes a buffer first, and its address would read as days.
  if (is_allocated(value)) return 0;
  return static_cast<int64_t>(std::min(value, kLongestKernelNs));
}

void perform(const Launch& launch) {
  spin_until(now_ns() + kLaunchCallNs);
  Lock lock = lock_driver();
  for (;;) {
    Stream& stream = stream_with_room(lock, launch.stream);
    Function& function = function_in(*stream.context, launch.function);
    const Work work = kernel_work(launch, function);
    if (load_lazily(lock, function)) continue;
    const int64_t end_ns = submit(stream, work);
    if (controls().launch_blocking) finish(lock, *stream.context, end_ns + kBlockingReturnNs);
    return;
  }
}

void check_cluster(Dimensions grid, Dimensions cluster) {
  require(volume(cluster) > 0 && grid.x % cluster.x == 0 && grid.y % cluster.y == 0 &&
              grid.z % cluster.z == 0,
          CUDA_ERROR_INVALID_CLUSTER_SIZE);
}

Dimensions dimensions(int x, int y, int z) {
  return {static_cast<unsigned>(x), static_cast<unsigned>(y), static_cast<unsigned>(z)};
}

}  // namespace

Work kernel_work(const Launch& launch, const Function& function) {
  check_shape(launch, function);
  return {.duration_ns = duration_ns(launch, function.code), .traps = function.code.traps};
}

void launch_kernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   CUstream stream, void** parameters, void** extra) {
  perform({.function = function,
           .grid = {grid_x, grid_y, grid_z},
           .block = {block_x, block_y, block_z},
           .shared_bytes = shared_bytes,
           .stream = stream,
           .parameters = parameters,
           .extra = extra});
}

void launch_kernel_ex(const CUlaunchConfig* config, CUfunction function, void** parameters,
                      void** extra) {
  const CUlaunchConfig& shape = required(config);
  Launch launch{.function = function,
                .grid = {shape.gridDimX, shape.gridDimY, shape.gridDimZ},
                .block = {shape.blockDimX, shape.blockDimY, shape.blockDimZ},
                .shared_bytes = shape.sharedMemBytes,
                .stream = shape.hStream,
                .parameters = parameters,
                .extra = extra};
  require(shape.numAttrs == 0 || shape.attrs != nullptr);
  for (const CUlaunchAttribute& attribute : std::span(shape.attrs, shape.numAttrs)) {
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
      launch.cooperative = attribute.value.cooperative != 0;
    } else if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
      const auto& cluster = attribute.value.clusterDim;
      check_cluster(launch.grid, {cluster.x, cluster.y, cluster.z});
    }
  }
  perform(launch);
}

void launch_cooperative(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** parameters) {
  perform({.function = function,
           .grid = {grid_x, grid_y, grid_z},
           .block = {block_x, block_y, block_z},
           .shared_bytes = shared_bytes,
           .stream = stream,
           .parameters = parameters,
           .cooperative = true});
}

void launch_on_devices(CUDA_LAUNCH_PARAMS* launches, unsigned count, unsigned /*flags*/) {
  require(count > 0);
  const std::span all(&required(launches), count);
  {
    const Lock lock = lock_driver();
    uint64_t devices_seen = 0;
    for (const CUDA_LAUNCH_PARAMS& each : all) {
      // The default streams are not allowed here, and they are not in the pool by those handles.
      const uint64_t device = uint64_t{1} << driver().streams.get(each.hStream).context->device;
      require((devices_seen & device) == 0, CUDA_ERROR_INVALID_DEVICE);
      devices_seen |= device;
    }
  }
  for (const CUDA_LAUNCH_PARAMS& each : all) {
    launch_cooperative(each.function, each.gridDimX, each.gridDimY, each.gridDimZ, each.blockDimX,
                       each.blockDimY, each.blockDimZ, each.sharedMemBytes, each.hStream,
                       each.kernelParams);
  }
}

void launch_one_block(CUfunction function) { launch_grid(function, 1, 1); }

void launch_grid(CUfunction function, int width, int height) {
  launch_grid_async(function, width, height, nullptr);
}

void launch_grid_async(CUfunction function, int width, int height, CUstream stream) {
  Lock lock = lock_driver();
  const Function& stored = driver().functions.get(function);
  uint64_t first_parameter = stored.first_parameter;
  void* parameters[] = {&first_parameter};
  const Launch launch{.function = function,
                      .grid = dimensions(width, height, 1),
                      .block = stored.block,
                      .shared_bytes = stored.shared_bytes,
                      .stream = stream,
                      .parameters = parameters};
  lock.unlock();
  perform(launch);
}

void function_set_block_shape(CUfunction function, int x, int y, int z) {
  check_block(dimensions(x, y, z));
  const Lock lock = lock_driver();
  driver().functions.get(function).block = dimensions(x, y, z);
}

void function_set_shared_size(CUfunction function, unsigned bytes) {
  const Lock lock = lock_driver();
  driver().functions.get(function).shared_bytes = bytes;
}

// Keeps only the bytes that fall in the first parameter.
void parameters_set(CUfunction function, int offset, void* data, unsigned bytes) {
  require(offset >= 0 && static_cast<uint64_t>(offset) + bytes <= kMaxParameterBytes);
  const char* source = &required(static_cast<const char*>(data));
  const Lock lock = lock_driver();
  uint64_t& first = driver().functions.get(function).first_parameter;
  if (static_cast<size_t>(offset) >= sizeof first) return;
  std::memcpy(reinterpret_cast<char*>(&first) + offset, source,
              std::min<size_t>(bytes, sizeof first - offset));
}

void parameters_set_size(CUfunction function, unsigned bytes) {
  require(bytes <= kMaxParameterBytes);
  const Lock lock = lock_driver();
  driver().functions.get(function);
}

}  // namespace gtime::sim
