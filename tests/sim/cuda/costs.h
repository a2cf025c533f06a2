#pragma once

#include <cstddef>
#include <cstdint>

// The times that the simulated driver's calls and commands take, fitted to an H100 on driver 580.
namespace gtime::sim {

// Host time that a call burns.
constexpr int64_t kLaunchCallNs = 2'500;
constexpr int64_t kRecordCallNs = 1'000;
constexpr int64_t kLazyLoadNs = 300'000;
constexpr int64_t kBlockingReturnNs = 4'600;  // from a blocking launch's end to its return

// Device time before a command that is queued behind another. A pair of events then reads 2.85 us
// more than its kernel, and adds 3.4 us to the stream.
constexpr int64_t kGapBeforeEventNs = 1'280;
constexpr int64_t kGapAfterEventNs = 2'850 - kGapBeforeEventNs;
constexpr int64_t kGapBetweenKernelsNs = 730;

// Time from a command's submission to its start on an idle stream. A pair then reads more than its
// kernel by the launch call's duration plus 1.4 us.
constexpr int64_t kKernelLatencyNs = 1'000;
constexpr int64_t kEventLatencyNs = kKernelLatencyNs + kRecordCallNs + kGapBeforeEventNs - 1'400;

// An event-record node in a graph. On an H200, two round a kernel read 2.62 us more than it.
constexpr int64_t kEventNodeGapNs = 2'620;   // device time before the work that follows it
constexpr int64_t kEventNodeCallNs = 3'000;  // host time in each launch of the graph

constexpr int64_t kCopyBytesPerNs = 50;
constexpr int64_t kHostFunctionNs = 10'000;  // not measured

// Unfinished commands that a stream holds before the next call blocks.
constexpr size_t kQueueDepth = 1024;

}  // namespace gtime::sim
