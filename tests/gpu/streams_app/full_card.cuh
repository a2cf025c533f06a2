#pragma once

// A kernel of 1 ms ends while another stream has every thread slot of the card.

#include "common.cuh"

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
