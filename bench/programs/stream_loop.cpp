// Launches on each stream in turn, without waiting, and prints how long a round took on average.
// It stops early at the time limit, since streams that lose their overlap take many times as long.

#include <cstdio>

#include "support.hpp"

int main(int argc, char** argv) {
  using namespace gtime::bench;
  const char* usage = "stream_loop STREAMS KERNEL_NS ROUNDS LIMIT_MILLISECONDS";
  if (argc != 5) exit_with_usage(usage);
  std::vector<CUstream> streams(number_or_usage(argv[1], usage));
  const uint64_t kernel_ns = number_or_usage(argv[2], usage);
  const uint64_t rounds = number_or_usage(argv[3], usage);
  const auto limit_ns = static_cast<int64_t>(number_or_usage(argv[4], usage) * 1'000'000);
  if (streams.empty() || rounds == 0 || limit_ns <= 0) exit_with_usage(usage);

  open_gpu();
  const std::vector<CUfunction> kernels = load_kernels({"spin", "first"});
  for (CUstream& stream : streams) stream = create_stream();
  // Start-up is measured elsewhere. The loop's own kernel is new to a tool when the clock starts.
  launch(kernels[1], 0, streams[0]);
  check(cuCtxSynchronize());

  const int64_t began_ns = now_ns();
  uint64_t done = 0;
  do {
    for (CUstream stream : streams) launch(kernels[0], kernel_ns, stream);
  } while (++done < rounds && now_ns() - began_ns < limit_ns);
  check(cuCtxSynchronize());
  std::printf(R"({"rounds": %lu, "round_ns": %.1f})"
              "\n",
              done, static_cast<double>(now_ns() - began_ns) / static_cast<double>(done));
}
