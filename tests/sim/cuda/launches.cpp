#include <algorithm>
#include <cstring>
#include <span>

#include "api.h"
#include "controls.h"
#include "internal.h"
#include "mix.h"

namespace gtime::sim {
namespace {

// Thirteen days: a full queue of these still fits in the clock.
constexpr uint64_t kLongestKernelNs = uint64_t{1} << 50;
constexpr unsigned kMaxParameterBytes = 4096;
constexpr unsigned kHopper = 90;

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
  if (!launch.attributes.cooperative) return;
  const uint64_t blocks_per_sm =
      std::min<uint64_t>(kMaxBlocksPerSm, kMaxThreadsPerSm / volume(launch.block));
  require(volume(launch.grid) <= blocks_per_sm * kSmCount, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
}

const void* parameter_buffer(void** extra, size_t min_bytes) {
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
  require(bytes >= min_bytes);
  return buffer;
}

const char* argument(const Launch& launch, const KernelCode& code, size_t index) {
  require((launch.parameters != nullptr) != (launch.extra != nullptr));
  if (launch.parameters != nullptr) return &required(static_cast<char*>(launch.parameters[index]));
  const auto [offset, bytes] = code.parameters[index];
  return &required(static_cast<const char*>(parameter_buffer(launch.extra, offset + bytes))) +
         offset;
}

uint64_t integer_argument(const Launch& launch, const KernelCode& code, size_t index) {
  uint64_t value = 0;
  std::memcpy(&value, argument(launch, code, index), sizeof value);
  return value;
}

int64_t duration_ns(const Launch& launch, const KernelCode& code) {
  if (code.parameters.empty()) return code.name == "gtime_empty" ? kEmptyKernelNs : 0;
  require((launch.parameters != nullptr) != (launch.extra != nullptr));
  if (!code.takes_duration) return 0;
  const uint64_t value = integer_argument(launch, code, 0);
  // An ordinary kernel takes a buffer first, and its address would read as days.
  if (is_allocated(value)) return 0;
  return static_cast<int64_t>(std::min(value, kLongestKernelNs));
}

int64_t prologue_ns(const Launch& launch, const KernelCode& code, int64_t whole_ns) {
  if (!code.takes_prologue) return 0;
  const uint64_t value = integer_argument(launch, code, 1);
  return is_allocated(value) ? 0 : static_cast<int64_t>(std::min<uint64_t>(value, whole_ns));
}

Work kernel_work(const Launch& launch, const Function& function) {
  check_shape(launch, function);
  const KernelCode& code = function.code;
  if (code.role == KernelRole::kStampNode) {
    const auto word = [&](size_t index) {
      uint32_t value = 0;
      std::memcpy(&value, argument(launch, code, index), sizeof value);
      return value;
    };
    return stamp_node_work(function.id, integer_argument(launch, code, 0), word(1), word(2));
  }
  if (code.role != KernelRole::kOrdinary)
    return stamp_work(code.role, integer_argument(launch, code, 0));
  Work work{.duration_ns = duration_ns(launch, code), .traps = code.traps};
  work.prologue_ns = prologue_ns(launch, code, work.duration_ns);
  if (code.mixes) {
    work.effect = mix_effect(
        integer_argument(launch, code, 1), integer_argument(launch, code, 2),
        integer_argument(launch, code, 3) + launch_salt(code.name, launch.grid.x, launch.block.x));
  }
  return work;
}

Command launch_command(const Launch& launch, const Work& work) {
  return {.work = work,
          .programmatic = launch.programmatic && controls().compute_capability >= kHopper,
          .word_wait = work.role == KernelRole::kGate ? gate_wait(work.slot) : nullptr};
}

void perform(const Launch& launch) {
  spin_until(now_ns() + kLaunchCallNs);
  Lock lock = lock_driver();
  for (;;) {
    Stream& stream = stream_with_room(lock, launch.stream);
    Function& function = function_in(*stream.context, launch.function);
    const bool captured = stream.capture != nullptr;
    require(captured || !launch.attributes.device_updatable);
    const Work work =
        captured ? recorded_kernel_work(launch, function) : kernel_work(launch, function);
    if (load_lazily(lock, function)) continue;
    if (captured) {
      capture_work(stream, work, launch.programmatic).attributes = launch.attributes;
      return;
    }
    const Moment end = submit(stream, launch_command(launch, work));
    if (controls().launch_blocking) {
      finish(lock, *stream.context, end);
      spin_until(*end + kBlockingReturnNs);
    }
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

Work recorded_kernel_work(const Launch& launch, Function& function) {
  Work work = kernel_work(launch, function);
  work.call = std::make_shared<KernelCall>(
      KernelCall{&function, function.id, launch.grid, launch.block, launch.shared_bytes});
  const std::vector<KernelParameter>& parameters = function.code.parameters;
  if (parameters.empty()) return work;
  work.call->argument_bytes.resize(parameters.back().offset + parameters.back().bytes);
  for (size_t index = 0; index < parameters.size(); ++index) {
    void* copy = work.call->argument_bytes.data() + parameters[index].offset;
    std::memcpy(copy, argument(launch, function.code, index), parameters[index].bytes);
    work.call->arguments.push_back(copy);
  }
  return work;
}

void set_attribute(KernelAttributes& attributes, CUlaunchAttributeID id,
                   const CUlaunchAttributeValue& value) {
  if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) attributes.cooperative = value.cooperative != 0;
  if (id == CU_LAUNCH_ATTRIBUTE_PRIORITY) attributes.priority = value.priority;
  if (id != CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE) return;
  const bool wanted = value.deviceUpdatableKernelNode.deviceUpdatable != 0;
  require(wanted || !attributes.device_updatable);
  attributes.device_updatable = wanted;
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
    set_attribute(launch.attributes, attribute.id, attribute.value);
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) {
      launch.programmatic = attribute.value.programmaticStreamSerializationAllowed != 0;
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
           .attributes = {.cooperative = true}});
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

void launch_host_function(CUstream stream, CUhostFn function, void* data) {
  Lock lock = lock_driver();
  submit_or_capture(stream_with_room(lock, stream), host_work(function, data));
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
