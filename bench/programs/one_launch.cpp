// Launches once. Prints the GPU, and how long the driver took to start, which varies by much more
// than gtime adds.

#include <dlfcn.h>

#include <array>
#include <cstdio>

#include "support.hpp"

int main() {
  using namespace gtime::bench;
  const int64_t began_ns = now_ns();
  open_gpu();
  CUfunction kernel = load_kernels({"spin"})[0];
  const int64_t ready_ns = now_ns();
  launch(kernel, 0, nullptr);
  check(cuStreamSynchronize(nullptr));
  const int64_t finished_ns = now_ns();

  std::array<char, 256> name{};
  check(cuDeviceGetName(name.data(), name.size(), 0));
  const bool simulated = dlsym(RTLD_DEFAULT, "gtime_simulated_gpu") != nullptr;
  std::printf(R"({"gpu": "%s", "simulated": %s, "driver_start_ns": %ld, "launch_ns": %ld})"
              "\n",
              name.data(), simulated ? "true" : "false", ready_ns - began_ns,
              finished_ns - ready_ns);
}
