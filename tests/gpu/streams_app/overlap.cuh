#pragma once

// Kernels that should run at the same time.

#include <thread>

#include "common.cuh"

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

// Threads with a stream each, which launch short kernels and wait for them.

template <int Microseconds>
__global__ void serve() {
  spin_for(Microseconds * kMicrosecond);
}

void server(int thread_count) {
  constexpr int kRequests = 100;
  constexpr int kLayers = 6;
  load(serve<2>, serve<8>, serve<30>);
  Streams streams(thread_count);
  const auto answer_requests = [](cudaStream_t stream) {
    for (int request = 0; request < kRequests; ++request) {
      for (int layer = 0; layer < kLayers; ++layer) {
        serve<2><<<4, 128, 0, stream>>>();
        serve<30><<<4, 128, 0, stream>>>();
        serve<8><<<4, 128, 0, stream>>>();
      }
      cudaStreamSynchronize(stream);
    }
  };
  print_wall_time([&] {
    std::vector<std::thread> threads;
    for (int i = 0; i < thread_count; ++i) threads.emplace_back(answer_requests, streams[i]);
    for (std::thread& thread : threads) thread.join();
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

class Chain {
 public:
  explicit Chain(int links) : links_(links) {
    load(chain_link);
    CHECK(cudaMalloc(&recorded_, links * sizeof(Span)));
  }
  Chain(const Chain&) = delete;
  ~Chain() { cudaFree(recorded_); }

  void launch(cudaStream_t stream) const {
    cudaLaunchAttribute dependent{};
    dependent.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    dependent.val.programmaticStreamSerializationAllowed = 1;
    for (int i = 0; i < links_; ++i)
      launch_with(dependent, 1, 1, stream, chain_link, recorded_ + i);
  }
  std::vector<Span> spans() const {
    std::vector<Span> spans(links_);
    CHECK(cudaMemcpy(spans.data(), recorded_, links_ * sizeof(Span), cudaMemcpyDeviceToHost));
    return spans;
  }

 private:
  int links_;
  Span* recorded_ = nullptr;
};

double overlapping_share(const std::vector<Span>& spans) {
  int overlaps = 0;
  for (size_t i = 1; i < spans.size(); ++i) overlaps += spans[i].begin_ns < spans[i - 1].end_ns;
  return overlaps / (static_cast<double>(spans.size()) - 1);
}

void chain(int) {
  constexpr int kLinks = 1000;
  const Chain links(kLinks);
  Streams streams(1);
  const auto start = Clock::now();
  links.launch(streams[0]);
  synchronize();
  print("wall_ms", ms_since(start));

  const std::vector<Span> spans = links.spans();
  print("launches", kLinks);
  print("overlapping", overlapping_share(spans));
  print("link_us", (spans.back().end_ns - spans.front().end_ns) / 1e3 / (kLinks - 1));
}
