// Launches kernels of known lengths, named idle_Nus on an idle stream and busy_Nus on a busy one.

#include "support.hpp"

namespace gtime::bench {
namespace {

constexpr const char* kUsage = "spin_cases MICROSECONDS...";

constexpr int kGroups = 3;
// A group and its events fit in the driver's queue, and are all queued before the filler ends.
constexpr int kGroupSize = 100;
constexpr uint64_t kFillerNs = 3'000'000;
// Lets the GPU's clock rise, and a tool settle.
constexpr int kWarmUpLaunches = 1000;
constexpr uint64_t kWarmUpKernelNs = 100'000;

void run_idle(CUfunction kernel, uint64_t kernel_ns, int launches, CUstream stream) {
  for (int i = 0; i < launches; ++i) {
    launch(kernel, kernel_ns, stream);
    check(cuStreamSynchronize(stream));
  }
}

void run_busy(CUfunction kernel, uint64_t kernel_ns, CUfunction filler, CUstream stream) {
  launch(filler, kFillerNs, stream);
  for (int i = 0; i < kGroupSize; ++i) launch(kernel, kernel_ns, stream);
  check(cuStreamSynchronize(stream));
}

}  // namespace
}  // namespace gtime::bench

int main(int argc, char** argv) {
  using namespace gtime::bench;
  if (argc < 2) exit_with_usage(kUsage);
  std::vector<uint64_t> lengths_ns;
  std::vector<std::string> names;
  for (int i = 1; i < argc; ++i) {
    lengths_ns.push_back(number_or_usage(argv[i], kUsage) * 1000);
    names.push_back(std::string("idle_") + argv[i] + "us");
    names.push_back(std::string("busy_") + argv[i] + "us");
  }
  names.emplace_back("filler");

  open_gpu();
  const std::vector<CUfunction> kernels = load_kernels(names);
  CUstream stream = create_stream();
  run_idle(kernels.back(), kWarmUpKernelNs, kWarmUpLaunches, stream);
  for (int group = 0; group < kGroups; ++group) {
    for (size_t i = 0; i < lengths_ns.size(); ++i) {
      run_idle(kernels[2 * i], lengths_ns[i], kGroupSize, stream);
      run_busy(kernels[2 * i + 1], lengths_ns[i], kernels.back(), stream);
    }
  }
}
