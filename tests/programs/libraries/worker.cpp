// Its destructor waits for a thread that makes hooked calls for the first time, while dlclose holds
// the dynamic loader's lock.

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <thread>

#include "support/gpu.hpp"

namespace {

class Worker {
 public:
  void start() {
    thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
    while (!has_launched_) usleep(kPollUs);
  }

 private:
  static constexpr int kPollUs = 1000;

  void work(const std::stop_token& stop) {
    using namespace gtime::programs;
    use_primary_context();
    auto* reset = reinterpret_cast<decltype(&cuDevicePrimaryCtxReset)>(
        dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuDevicePrimaryCtxReset_v2"));
    CUstream stream = create_stream();
    run_batch("in_plugin");
    has_launched_ = true;
    while (!stop.stop_requested()) usleep(kPollUs);
    CHECK(cuStreamDestroy(stream));
    CHECK(reset(0));
    std::puts("stopped");
  }

  std::atomic<bool> has_launched_ = false;
  std::jthread thread_;
};

Worker worker;

}  // namespace

extern "C" void start_worker() { worker.start(); }
