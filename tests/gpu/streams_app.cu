// Ways to use streams that a timer's markers could disturb: streams_app CASE[:NUMBER]...
// Each case prints one line: its name, then key=value pairs. Every wait gives up by itself, and
// kernels are loaded beforehand, since loading one can wait for those that run.

#include <cooperative_groups.h>
#include <cuda.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <future>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#define CHECK(call) check((call), __LINE__)
#define DRIVER(function) driver_function<decltype(&function)>(#function)

namespace cg = cooperative_groups;
using Clock = std::chrono::steady_clock;

constexpr uint64_t kMicrosecond = 1'000;
constexpr uint64_t kMillisecond = 1'000'000;
constexpr uint64_t kPatienceNs = 200 * kMillisecond;
constexpr std::chrono::nanoseconds kPatience(kPatienceNs);
constexpr unsigned kProcessLimitSeconds = 15;
constexpr size_t kMebibyte = size_t{1} << 20;
constexpr int kLargestBlock = 1024;
constexpr int kLargestBlocksPerMultiprocessor = 2;

struct DeviceState {
  int released_round;
  int gave_up;
  int arrived;
  int right_results;
};

struct PinnedState {
  int round;
  volatile int started;
  volatile int released;
};

DeviceState* device_state;
PinnedState* pinned_state;
int blocks_that_fill_the_card;

// Helpers

void check(int error, int line) {
  if (error != 0)
    throw std::runtime_error(std::to_string(error) + "_at_line_" + std::to_string(line));
}

template <class Function>
Function driver_function(const char* name) {
  void* function = nullptr;
  CHECK(cudaGetDriverEntryPointByVersion(name, &function, 12050, cudaEnableDefault));
  CHECK(function == nullptr);
  return reinterpret_cast<Function>(function);
}

template <class... Kernels>
void load(Kernels... kernels) {
  cudaFuncAttributes attributes;
  (CHECK(cudaFuncGetAttributes(&attributes, kernels)), ...);
}

void print(const char* key, double value) { std::printf(" %s=%.6g", key, value); }

double ms_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

void synchronize() {
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceSynchronize());
}

DeviceState read_state() {
  DeviceState state;
  CHECK(cudaMemcpy(&state, device_state, sizeof state, cudaMemcpyDeviceToHost));
  return state;
}

// Runs the work three times. The median is what a pause of the host does not move.
template <class Work>
void print_wall_time(Work work) {
  double times_ms[3];
  for (double& time_ms : times_ms) {
    const auto start = Clock::now();
    work();
    synchronize();
    time_ms = ms_since(start);
  }
  std::sort(std::begin(times_ms), std::end(times_ms));
  print("wall_ms", times_ms[1]);
  print("slowest_ms", times_ms[2]);
}

// Indexing past the streams made so far makes more.
class Streams {
 public:
  explicit Streams(size_t count, unsigned flags = cudaStreamNonBlocking) : flags_(flags) {
    grow_to(count);
  }
  Streams(const Streams&) = delete;
  ~Streams() {
    for (cudaStream_t stream : streams_) cudaStreamDestroy(stream);
  }

  cudaStream_t operator[](size_t index) {
    grow_to(index + 1);
    return streams_[index];
  }

 private:
  void grow_to(size_t count) {
    while (streams_.size() < count)
      CHECK(cudaStreamCreateWithFlags(&streams_.emplace_back(), flags_));
  }

  unsigned flags_;
  std::vector<cudaStream_t> streams_;
};

__device__ uint64_t now_ns() {
  uint64_t ns;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns) : : "memory");
  return ns;
}

__device__ void spin_for(uint64_t ns) {
  for (const uint64_t end = now_ns() + ns; now_ns() < end;) {
  }
}

// Once one waiter has given up, all do.
__device__ void await_round(volatile DeviceState* state, int round) {
  const uint64_t end = now_ns() + kPatienceNs;
  while (state->released_round < round && !state->gave_up)
    if (now_ns() > end) state->gave_up = 1;
}

__global__ void tiny() {}

__global__ void __launch_bounds__(kLargestBlock, kLargestBlocksPerMultiprocessor)
    busy(uint64_t ns) {
  spin_for(ns);
}

void launch_tiny_kernels(cudaStream_t stream) {
  for (int i = 0; i < 2000; ++i) tiny<<<1, 1, 0, stream>>>();
}

void release_by_copy(int round, cudaStream_t stream) {
  pinned_state->round = round;
  CHECK(cudaMemcpyAsync(&device_state->released_round, &pinned_state->round, sizeof(int),
                        cudaMemcpyHostToDevice, stream));
}

// Kernels that wait for a later command on another stream. Each variant has kernels of its own,
// because a budget times a kernel's first launches.

enum class Wait { kPlain, kOnDemand, kWarmed, kAfterTiny, kThenCopy, kForCopy };

template <Wait>
__global__ void receive(DeviceState* state, int round) {
  await_round(state, round);
}

template <Wait>
__global__ void send(volatile DeviceState* state, int round) {
  state->released_round = round;
}

template <Wait Variant>
void waits(int other_streams) {
  constexpr int kRounds = 5;
  constexpr int kWarmUps = 20;
  const int waiters = other_streams + 1;
  load(receive<Variant>, send<Variant>);
  Streams streams(Variant == Wait::kOnDemand ? 0 : waiters + 1);
  if (Variant == Wait::kWarmed) {
    for (int i = 0; i < kWarmUps * (waiters + 1); ++i)
      receive<Variant><<<1, 1, 0, streams[i / kWarmUps]>>>(device_state, 0);
    synchronize();
  }
  const auto start = Clock::now();
  for (int round = 1; round <= kRounds; ++round) {
    if (Variant == Wait::kAfterTiny) launch_tiny_kernels(streams[0]);
    for (int i = 0; i < waiters; ++i) {
      receive<Variant><<<1, 1, 0, streams[i]>>>(device_state, round);
      if (Variant == Wait::kThenCopy && i == 0)
        CHECK(cudaMemcpyAsync(&pinned_state->round, &device_state->released_round, sizeof(int),
                              cudaMemcpyDeviceToHost, streams[i]));
    }
    if (Variant == Wait::kForCopy)
      release_by_copy(round, streams[waiters]);
    else
      send<Variant><<<1, 1, 0, streams[waiters]>>>(device_state, round);
    synchronize();
  }
  print("wall_ms", ms_since(start));
  print("gave_up", read_state().gave_up);
}

// A kernel of 1 ms ends while another stream has every thread slot of the card.

enum class Prelude { kNone, kDeepQueue, kTinyKernels };
constexpr int kFullCardRounds = 3;

template <Prelude>
__global__ void __launch_bounds__(kLargestBlock, kLargestBlocksPerMultiprocessor)
    announced(PinnedState* state) {
  if (threadIdx.x == 0) {
    state->started = 1;
    __threadfence_system();
  }
  spin_for(kMillisecond);
}

__global__ void __launch_bounds__(kLargestBlock, kLargestBlocksPerMultiprocessor)
    occupy(DeviceState* state, int round) {
  await_round(state, round);
}

// Returns when the prelude is over, since a full card would starve that in any case. It asks the
// driver nothing, so that to a timer the stream looks as the prelude left it.
template <Prelude Kind>
void start_millisecond_kernel(cudaStream_t stream) {
  pinned_state->started = 0;
  if (Kind == Prelude::kTinyKernels) launch_tiny_kernels(stream);
  if (Kind == Prelude::kDeepQueue)
    for (int i = 0; i < 50; ++i) busy<<<1, 32, 0, stream>>>(200 * kMicrosecond);
  announced<Kind><<<1, kLargestBlock, 0, stream>>>(pinned_state);
  const auto end = Clock::now() + kPatience;
  while (Kind != Prelude::kNone && !pinned_state->started) CHECK(Clock::now() > end);
}

template <Prelude Kind>
void beside_full_card(int) {
  constexpr int kWaves = 50;
  load(announced<Kind>);
  Streams streams(2);
  double latest_ms = 0;
  for (int round = 1; round <= kFullCardRounds; ++round) {
    start_millisecond_kernel<Kind>(streams[0]);
    const auto start = Clock::now();
    busy<<<kWaves * blocks_that_fill_the_card, kLargestBlock, 0, streams[1]>>>(200 * kMicrosecond);
    CHECK(cudaStreamSynchronize(streams[0]));
    latest_ms = std::max(latest_ms, ms_since(start));
    synchronize();
  }
  print("done_ms", latest_ms);
}

template <Prelude Kind>
void full_card_awaits_copy(int) {
  load(announced<Kind>, occupy);
  Streams streams(2);
  const auto start = Clock::now();
  for (int round = 1; round <= kFullCardRounds; ++round) {
    start_millisecond_kernel<Kind>(streams[0]);
    occupy<<<blocks_that_fill_the_card, kLargestBlock, 0, streams[1]>>>(device_state, round);
    release_by_copy(round, streams[0]);
    synchronize();
  }
  print("wall_ms", ms_since(start));
  print("gave_up", read_state().gave_up);
}

// Cooperative, cluster and green-context launches. Each adds one right result, or none.

constexpr int kSpecialLaunches = 50;
constexpr uint64_t kSpecialKernelNs = 100 * kMicrosecond;
constexpr int kClusterBlocks = 4;

__global__ void __launch_bounds__(kLargestBlock, kLargestBlocksPerMultiprocessor)
    whole_grid(DeviceState* state) {
  spin_for(kSpecialKernelNs);
  if (threadIdx.x == 0) atomicAdd(&state->arrived, 1);
  const cg::grid_group grid = cg::this_grid();
  grid.sync();
  if (grid.thread_rank() == 0) state->right_results += atomicExch(&state->arrived, 0) == gridDim.x;
}

__global__ void in_clusters(DeviceState* state) {
  __shared__ unsigned own_block;
  const cg::cluster_group cluster = cg::this_cluster();
  spin_for(kSpecialKernelNs);
  own_block = blockIdx.x;
  cluster.sync();
  if (blockIdx.x == 0)
    state->right_results +=
        *cluster.map_shared_rank(&own_block, kClusterBlocks - 1) == kClusterBlocks - 1;
  cluster.sync();
}

// Its result is right if the launch before it had ended when it began.
__global__ void in_green_context(volatile DeviceState* state, int number) {
  const int before = state->right_results;
  spin_for(kSpecialKernelNs);
  if (before == number) state->right_results = number + 1;
}

// `launch` is given the number of launches before it.
template <class Launch>
void repeat_special_launch(Launch launch, cudaStream_t stream) {
  int launches = 0;
  print_wall_time([&] {
    for (int i = 0; i < kSpecialLaunches; ++i) launch(launches++);
    CHECK(cudaStreamSynchronize(stream));
  });
  print("launches", launches);
  print("right_results", read_state().right_results);
}

template <class Kernel, class... Arguments>
void launch_with(cudaLaunchAttribute attribute, int blocks, int threads, cudaStream_t stream,
                 Kernel kernel, Arguments... arguments) {
  const cudaLaunchConfig_t config{dim3(blocks), dim3(threads), 0, stream, &attribute, 1};
  CHECK(cudaLaunchKernelEx(&config, kernel, arguments...));
}

void cooperative(int) {
  load(whole_grid);
  Streams streams(1);
  void* arguments[] = {&device_state};
  const auto launch = [&](int) {
    CHECK(cudaLaunchCooperativeKernel(whole_grid, blocks_that_fill_the_card, kLargestBlock,
                                      arguments, 0, streams[0]));
  };
  repeat_special_launch(launch, streams[0]);
}

void cluster(int) {
  load(in_clusters);
  Streams streams(1);
  cudaLaunchAttribute size{};
  size.id = cudaLaunchAttributeClusterDimension;
  size.val.clusterDim = {kClusterBlocks, 1, 1};
  const auto launch = [&](int) {
    launch_with(size, 8 * kClusterBlocks, 1, streams[0], in_clusters, device_state);
  };
  repeat_special_launch(launch, streams[0]);
}

CUgreenCtx make_green_context(unsigned multiprocessors) {
  CUdevResource whole{};
  CUdevResource part{};
  unsigned parts = 1;
  CUdevResourceDesc description = nullptr;
  CUgreenCtx context = nullptr;
  CHECK(DRIVER(cuDeviceGetDevResource)(0, &whole, CU_DEV_RESOURCE_TYPE_SM));
  CHECK(DRIVER(cuDevSmResourceSplitByCount)(&part, &parts, &whole, nullptr, 0, multiprocessors));
  CHECK(DRIVER(cuDevResourceGenerateDesc)(&description, &part, 1));
  CHECK(DRIVER(cuGreenCtxCreate)(&context, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
  return context;
}

// Some programs make the green context current, and others only use its stream.
template <bool MakesCurrent>
void green(int) {
  load(in_green_context);
  const CUgreenCtx green_context = make_green_context(16);
  CUstream stream = nullptr;
  CUcontext context = nullptr;
  CHECK(DRIVER(cuGreenCtxStreamCreate)(&stream, green_context, CU_STREAM_NON_BLOCKING, 0));
  if (MakesCurrent) {
    CHECK(DRIVER(cuCtxFromGreenCtx)(&context, green_context));
    CHECK(DRIVER(cuCtxPushCurrent)(context));
  }
  repeat_special_launch(
      [&](int number) { in_green_context<<<1, 1, 0, stream>>>(device_state, number); }, stream);
  CHECK(cudaStreamDestroy(stream));
  if (MakesCurrent) CHECK(DRIVER(cuCtxPopCurrent)(&context));
  CHECK(DRIVER(cuGreenCtxDestroy)(green_context));
}

// More busy streams than there are hardware queues.

__global__ void side_by_side(uint64_t ns) { spin_for(ns); }

template <int StreamCount, int Rounds, uint64_t KernelNs>
void many_streams(int) {
  load(side_by_side);
  Streams streams(StreamCount);
  print_wall_time([&] {
    for (int i = 0; i < Rounds * StreamCount; ++i)
      side_by_side<<<1, 32, 0, streams[i % StreamCount]>>>(KernelNs);
  });
}

// Programmatic dependent launches: 20 µs of each can overlap the last 30 µs of the one before.

struct Span {
  uint64_t begin_ns;
  uint64_t end_ns;
};

__global__ void chain_link(Span* span) {
  const uint64_t begin_ns = now_ns();
  spin_for(20 * kMicrosecond);
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
  spin_for(30 * kMicrosecond);
  *span = {begin_ns, now_ns()};
}

void chain(int) {
  constexpr int kLinks = 1000;
  load(chain_link);
  Streams streams(1);
  Span* recorded = nullptr;
  CHECK(cudaMalloc(&recorded, kLinks * sizeof(Span)));
  cudaLaunchAttribute dependent{};
  dependent.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  dependent.val.programmaticStreamSerializationAllowed = 1;
  const auto start = Clock::now();
  for (int i = 0; i < kLinks; ++i)
    launch_with(dependent, 1, 1, streams[0], chain_link, recorded + i);
  synchronize();
  print("wall_ms", ms_since(start));

  std::vector<Span> spans(kLinks);
  CHECK(cudaMemcpy(spans.data(), recorded, kLinks * sizeof(Span), cudaMemcpyDeviceToHost));
  CHECK(cudaFree(recorded));
  int overlaps = 0;
  for (int i = 1; i < kLinks; ++i) overlaps += spans[i].begin_ns < spans[i - 1].end_ns;
  print("launches", kLinks);
  print("overlapping", overlaps / (kLinks - 1.0));
  print("link_us", (spans.back().end_ns - spans.front().end_ns) / 1e3 / (kLinks - 1));
}

// Launches behind a wait that the host ends only when it has queued them all. They nearly fill
// the driver's queue, and a launch call blocks when that is full.

enum class Hold { kValue, kHostFunction };

template <Hold, bool ThroughEvent>
__global__ void held_back(DeviceState* state) {
  ++state->arrived;
}

void hold_stream(Hold hold, cudaStream_t stream) {
  if (hold == Hold::kValue) {
    const auto address = reinterpret_cast<CUdeviceptr>(&pinned_state->released);
    CHECK(DRIVER(cuStreamWaitValue32)(stream, address, 1, CU_STREAM_WAIT_VALUE_EQ));
  } else {
    const auto await_release = [](void*) {
      while (!pinned_state->released) usleep(100);
    };
    CHECK(cudaLaunchHostFunc(stream, await_release, nullptr));
  }
}

template <Hold Kind, bool ThroughEvent>
void held(int) {
  constexpr int kLaunches = 1000;
  load(held_back<Kind, ThroughEvent>);
  Streams streams(ThroughEvent ? 2 : 1);
  const cudaStream_t stream = streams[ThroughEvent ? 1 : 0];
  cudaEvent_t event = nullptr;
  CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));

  pinned_state->released = 0;
  std::promise<void> queued;
  auto gave_up = std::async(std::launch::async, [all_queued = queued.get_future()] {
    const bool is_late = all_queued.wait_for(2 * kPatience) == std::future_status::timeout;
    pinned_state->released = 1;
    return is_late;
  });
  const auto start = Clock::now();
  hold_stream(Kind, streams[0]);
  if (ThroughEvent) {
    CHECK(cudaEventRecord(event, streams[0]));
    CHECK(cudaStreamWaitEvent(stream, event));
  }
  for (int i = 0; i < kLaunches; ++i)
    held_back<Kind, ThroughEvent><<<1, 1, 0, stream>>>(device_state);
  queued.set_value();
  print("wall_ms", ms_since(start));
  print("gave_up", gave_up.get());
  synchronize();
  CHECK(cudaEventDestroy(event));
  CHECK(read_state().arrived != kLaunches);
}

// Kernels between copies, and memsets.

// It leaves room on the card, since under CUPTI fewer blocks fit and a full card takes two waves.
__global__ void produce(int* values, size_t count) {
  spin_for(25 * kMicrosecond);
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    values[i] = threadIdx.x;
}

void pipeline(int) {
  constexpr int kStreams = 4;
  constexpr int kRounds = 20;
  constexpr int kBlocks = 128;
  constexpr int kThreads = 512;
  constexpr size_t kBytes = 16 * kMebibyte;
  constexpr size_t kCount = kBytes / sizeof(int);
  load(produce);
  Streams streams(kStreams, cudaStreamDefault);
  int* values = nullptr;
  int* results = nullptr;
  CHECK(cudaMalloc(&values, kStreams * kBytes));
  CHECK(cudaMallocHost(&results, kStreams * kBytes));
  print_wall_time([&] {
    for (int round = 0; round < kRounds; ++round) {
      for (int i = 0; i < kStreams; ++i)
        produce<<<kBlocks, kThreads, 0, streams[i]>>>(values + i * kCount, kCount);
      for (int i = 0; i < kStreams; ++i)
        CHECK(cudaMemcpyAsync(results + i * kCount, values + i * kCount, kBytes,
                              cudaMemcpyDeviceToHost, streams[i]));
    }
  });
  CHECK(cudaFree(values));
  CHECK(cudaFreeHost(results));
}

void memsets(int bytes) {
  Streams streams(1);
  void* memory = nullptr;
  CHECK(cudaMalloc(&memory, bytes));
  print_wall_time([&] {
    for (int i = 0; i < 20; ++i) CHECK(cudaMemsetAsync(memory, 1, bytes, streams[0]));
  });
  CHECK(cudaFree(memory));
}

const std::map<std::string, void (*)(int)> kCases = {
    {"waits", waits<Wait::kPlain>},
    {"waits_on_new_streams", waits<Wait::kOnDemand>},
    {"waits_warmed_up", waits<Wait::kWarmed>},
    {"waits_after_tiny_kernels", waits<Wait::kAfterTiny>},
    {"waits_before_copy", waits<Wait::kThenCopy>},
    {"waits_for_copy", waits<Wait::kForCopy>},
    {"beside_full_card", beside_full_card<Prelude::kNone>},
    {"beside_full_card_after_deep_queue", beside_full_card<Prelude::kDeepQueue>},
    {"beside_full_card_after_tiny_kernels", beside_full_card<Prelude::kTinyKernels>},
    {"full_card_awaits_copy", full_card_awaits_copy<Prelude::kNone>},
    {"full_card_awaits_copy_after_deep_queue", full_card_awaits_copy<Prelude::kDeepQueue>},
    {"full_card_awaits_copy_after_tiny_kernels", full_card_awaits_copy<Prelude::kTinyKernels>},
    {"cooperative", cooperative},
    {"cluster", cluster},
    {"green_stream", green<false>},
    {"green_context", green<true>},
    {"32_streams", many_streams<32, 40, 500 * kMicrosecond>},
    {"120_streams", many_streams<120, 1, 20 * kMillisecond>},
    {"chain", chain},
    {"held_by_value", held<Hold::kValue, false>},
    {"held_by_host_function", held<Hold::kHostFunction, false>},
    {"held_by_event_after_value", held<Hold::kValue, true>},
    {"held_by_event_after_host_function", held<Hold::kHostFunction, true>},
    {"pipeline", pipeline},
    {"memsets", memsets},
};

void set_up() {
  int multiprocessors = 0;
  CHECK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  blocks_that_fill_the_card = kLargestBlocksPerMultiprocessor * multiprocessors;
  CHECK(cudaMalloc(&device_state, sizeof(DeviceState)));
  CHECK(cudaMallocHost(&pinned_state, sizeof(PinnedState)));
  load(tiny, busy);
  // Whatever a tool does at a context's first launch is then in no case's time.
  tiny<<<1, 1>>>();
  synchronize();
}

void run_case(const std::string& argument) {
  const size_t colon = argument.find(':');
  const auto found = kCases.find(argument.substr(0, colon));
  if (found == kCases.end()) throw std::runtime_error("no_such_case");
  if (device_state == nullptr) set_up();
  CHECK(cudaMemset(device_state, 0, sizeof(DeviceState)));
  synchronize();
  found->second(colon == std::string::npos ? 0 : std::stoi(argument.substr(colon + 1)));
}

int main(int argc, char** argv) {
  alarm(kProcessLimitSeconds);
  for (int i = 1; i < argc; ++i) {
    std::printf("%s", argv[i]);
    try {
      run_case(argv[i]);
    } catch (const std::exception& error) {
      std::printf(" error=%s", error.what());
      cudaGetLastError();
    }
    std::printf("\n");
    std::fflush(stdout);
  }
}
