#include <algorithm>
#include <cstdio>
#include <thread>

#include "support.hpp"

namespace gtime::programs {
namespace {

// (NAME LAUNCHES NS BLOCKS DEVICE)...
SCENARIO(kernels) {
  for (size_t i = 0; i + 4 < arguments.size(); i += 5) {
    CHECK(hipSetDevice(std::stoi(arguments[i + 4])));
    for (int left = std::stoi(arguments[i + 1]); left > 0; --left) {
      CHECK(try_launch(stub_named(arguments[i].c_str()), std::stoull(arguments[i + 2]), nullptr,
                       std::stoi(arguments[i + 3])));
    }
    CHECK(hipDeviceSynchronize());
  }
}

// The number of blocks tells the launches apart. All but the fourth must wait for the one before.
SCENARIO(null_stream_order) {
  hipStream_t blocking = create_stream(hipStreamDefault);
  hipStream_t independent = create_stream(hipStreamNonBlocking);
  const void* stub = stub_named("work");
  // The first use of a stream takes long.
  for (hipStream_t stream : {blocking, independent, hipStream_t{}}) launch("brief", 0, stream);
  CHECK(hipDeviceSynchronize());
  CHECK(try_launch(stub, 100 * kMillisecond, blocking, 1));
  CHECK(try_launch(stub, 10 * kMillisecond, nullptr, 2));
  CHECK(try_launch(stub, 10 * kMillisecond, blocking, 3));
  CHECK(try_launch(stub, 10 * kMillisecond, independent, 4));
  CHECK(hipDeviceSynchronize());
}

// Each way to wait must still make a kernel's writes visible to the host. The launch after each
// wait marks its end in the log of packets.
SCENARIO(waits) {
  hipStream_t stream = create_stream();
  hipEvent_t event = create_event();
  const auto wait_for_one = [&](const auto& wait) {
    launch("work", kKernelNs, stream);
    wait();
    launch("brief", 0, stream);
  };
  wait_for_one([&] { CHECK(hipStreamSynchronize(stream)); });
  wait_for_one([&] { CHECK(hipDeviceSynchronize()); });
  wait_for_one([&] {
    CHECK(hipEventRecord(event, stream));
    CHECK(hipEventSynchronize(event));
  });
  wait_for_one([&] {
    while (hipStreamQuery(stream) == hipErrorNotReady) sleep_ms(1);
  });
  CHECK(hipDeviceSynchronize());
}

// THREADS own|shared|per_thread|ordered LAUNCHES. Thread N launches N blocks that last N times 100
// µs.
SCENARIO(threads) {
  const std::string& kind = arguments.at(1);
  hipStream_t shared = kind == "shared" ? create_stream() : hipStreamPerThread;
  std::vector<hipStream_t> streams(std::stoul(arguments[0]), shared);
  if (kind == "own") std::ranges::generate(streams, [] { return create_stream(); });
  if (kind == "ordered") {
    streams = {nullptr, create_stream(hipStreamDefault)};
    for (hipStream_t stream : streams) launch("brief", 0, stream);
  }
  std::vector<std::jthread> threads;
  for (unsigned number = 1; number <= streams.size(); ++number) {
    threads.emplace_back([&, number, stream = streams[number - 1]] {
      for (int left = std::stoi(arguments.at(2)); left > 0; --left) {
        CHECK(try_launch(stub_named("work"), 100 * kMicrosecond * number, stream, number));
      }
      CHECK(hipStreamSynchronize(stream));
    });
  }
}

SCENARIO(other_devices_stream) {
  CHECK(hipSetDevice(1));
  hipStream_t stream = create_stream();
  CHECK(hipSetDevice(0));
  launch_batch("work", stream);
  int device = -1;
  CHECK(hipGetDevice(&device));
  std::printf("device %d\n", device);
  launch_batch("other");
  CHECK(hipStreamSynchronize(stream));
  CHECK(hipDeviceSynchronize());
}

}  // namespace
}  // namespace gtime::programs
