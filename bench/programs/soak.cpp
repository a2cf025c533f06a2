// Launches from many threads, each with a stream and a kernel of its own, for at least so many
// launches and seconds. It prints its progress twice a second, and each kernel's count at the end.

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <thread>

#include "support.hpp"

int main(int argc, char** argv) {
  using namespace gtime::bench;
  constexpr const char* kUsage = "soak THREADS LAUNCHES SECONDS";
  constexpr uint64_t kBetweenWaits = 100;
  if (argc != 4) exit_with_usage(kUsage);
  std::vector<std::string> names(number_or_usage(argv[1], kUsage));
  for (size_t i = 0; i < names.size(); ++i) names[i] = "spin" + std::to_string(i);
  const uint64_t min_launches = number_or_usage(argv[2], kUsage);
  const auto min_ns = static_cast<int64_t>(number_or_usage(argv[3], kUsage)) * 1'000'000'000;

  CUcontext context = open_gpu();
  const std::vector<CUfunction> kernels = load_kernels(names);
  std::vector<uint64_t> counts(names.size());
  std::atomic<uint64_t> launches = 0;
  const auto work = [&](const std::stop_token& stop, size_t number) {
    check(cuCtxSetCurrent(context));
    for (CUstream stream = create_stream(); !stop.stop_requested(); launches += kBetweenWaits) {
      for (uint64_t i = 0; i < kBetweenWaits; ++i) launch(kernels[number], 0, stream);
      check(cuStreamSynchronize(stream));
      counts[number] += kBetweenWaits;
    }
  };
  std::vector<std::jthread> threads;
  threads.reserve(names.size());
  for (size_t i = 0; i < names.size(); ++i) threads.emplace_back(work, i);
  for (const int64_t end_ns = now_ns() + min_ns; launches < min_launches || now_ns() < end_ns;) {
    usleep(500'000);
    std::printf("{\"launches\": %lu, \"resident_bytes\": %ld}\n", launches.load(),
                resident_bytes());
  }
  threads.clear();
  for (size_t i = 0; i < names.size(); ++i)
    std::printf("{\"name\": \"%s\", \"launches\": %lu}\n", names[i].c_str(), counts[i]);
}
