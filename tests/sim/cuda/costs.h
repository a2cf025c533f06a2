#pragma once

#include <cstddef>
#include <cstdint>

// The times that the simulated driver's calls and commands take, fitted to an H100 on driver 580.
namespace gtime::sim {

// Host time that a call burns.
constexpr int64_t kLaunchCallNs = 2'500;
constexpr int64_t kRecordCallNs = 1'000;
constexpr int64_t kUntimedRecordCallNs = 300;
constexpr int64_t kLazyLoadNs = 300'000;
constexpr int64_t kBlockingReturnNs = 4'600;  // from a blocking launch's end to its return

// Device time before a command that is queued behind another. A pair of events then reads 2.85 us
// more than its kernel, and adds 3.4 us to the stream.
constexpr int64_t kGapBeforeEventNs = 1'280;
constexpr int64_t kGapAfterEventNs = 2'850 - kGapBeforeEventNs;
constexpr int64_t kGapBetweenKernelsNs = 730;

// From a kernel's end to the end of the wait in a programmatic launch behind it, such as a stamp.
// Two stamps read 1.66 us more than an ordinary kernel between them.
constexpr int64_t kProgrammaticGapNs = 580;
constexpr int64_t kGapAfterStampNs = 1'660 - kProgrammaticGapNs;
// Added when a stream goes back from a copy engine to a compute queue.
constexpr int64_t kGapAfterBusCopyNs = 6'000;

// gtime's own kernels.
constexpr int64_t kGateTimeoutNs = 100'000;
constexpr int64_t kGateLingerNs = 3'000;
constexpr int64_t kEmptyKernelNs = 600;

// Time from a command's submission to its start on an idle stream. A pair then reads more than its
// kernel by the launch call's duration plus 1.4 us.
constexpr int64_t kKernelLatencyNs = 1'000;
constexpr int64_t kEventLatencyNs = kKernelLatencyNs + kRecordCallNs + kGapBeforeEventNs - 1'400;

// An event-record node in a graph. On an H200, two round a kernel read 2.62 us more than it.
constexpr int64_t kEventNodeGapNs = 2'620;   // device time before the work that follows it
constexpr int64_t kEventNodeCallNs = 3'000;  // host time in each launch of the graph

// A stamp node. Two round a kernel read 0.74 us more than it, or 0.45 if the second starts early.
constexpr int64_t kGapAfterStampNodeNs = 340;
constexpr int64_t kGapBeforeStampNodeNs = 400;
constexpr int64_t kGapBeforeEarlyStampNodeNs = 110;
// The way from a marker node to a copy engine and back.
constexpr int64_t kEngineAfterEventNodeNs = 3'700;
constexpr int64_t kEngineAfterStampNodeNs = 9'500;

constexpr int64_t kCopyBytesPerNs = 50;
// Up to this size, a copy to the device travels in the compute queue. The limit is not measured.
constexpr size_t kLongestInlineCopy = 64 << 10;
constexpr int64_t kHostFunctionNs = 10'000;  // not measured

// Unfinished commands that a stream holds before the next call blocks.
constexpr size_t kQueueDepth = 1024;

}  // namespace gtime::sim
