#include "analysis/load/processes.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

#include "os/host.hpp"

namespace gtime {
namespace {

constexpr size_t kMaxReadingThreads = 8;

State state_of(const ProcessRecord& record, const ProcessInfo& info, const Manifest& manifest) {
  if (record.status.finished) return State::finished;
  if (record.status.recovered) return State::killed;
  if (manifest.info && manifest.info->is_attached &&
      (manifest.end || !is_alive(manifest.info->root).value_or(true)))
    return State::killed;
  // With a container's process 1, every other has ended. A later container may get its namespace.
  if (manifest.end && manifest.info && manifest.info->root.pid == 1 &&
      manifest.info->root.pid_space == info.identity.pid_space &&
      record.status.at_unix_ns < manifest.end->ended_unix_ns)
    return State::killed;
  const bool heard_lately = has_recent_heartbeat(record.status.at_unix_ns, info.flush_ns);
  return is_alive(info.identity).value_or(heard_lately) ? State::running : State::killed;
}

// It keeps the latest older bucket with a reading, which may be all that there is to estimate from.
void drop_buckets_before(TimeSeries& series, int64_t from_s) {
  std::vector<TimeSeries::Bucket> kept;
  for (const TimeSeries::Bucket& bucket : series.buckets) {
    const bool is_older = static_cast<int64_t>(bucket.end_s()) < from_s;
    if (is_older && bucket.weight == 0) continue;
    if (is_older) kept.clear();
    kept.push_back(bucket);
  }
  kept.shrink_to_fit();
  series.buckets = std::move(kept);
}

bool is_stopped(const Process& process) {
  constexpr int64_t kTwoHeartbeatsNs = 4'000'000'000;
  const UnixPeriod silence{process.record.status.at_unix_ns, unix_now_ns() - kTwoHeartbeatsNs};
  // Another host's clock may differ by as much.
  return process.state == State::running &&
         silence.ns() > 2 * static_cast<double>(process.info.flush_ns) &&
         is_alive(process.info.identity).has_value();
}

Process read_one(const ProcessFile& source, const LoadOptions& options, bool is_examined) {
  const std::filesystem::path& file = source.path;
  Process process{.is_examined = is_examined};
  // It may finish and exit between the reading and the check that it is alive.
  for (int attempt = 0; attempt < 2; ++attempt) {
    process.record =
        read_process(file, {.activity = is_examined || options.last_ns, .raw = options.raw});
    process.info = process.record.info.value_or(ProcessInfo());
    process.state = state_of(process.record, process.info, *source.manifest);
    // Only a file that has changed is worth reading again.
    std::error_code error;
    if (process.state != State::killed ||
        std::filesystem::file_size(file, error) == process.record.bytes)
      break;
  }
  process.is_stopped = is_stopped(process);
  for (auto& [row, totals] : process.record.totals) {
    if (options.last_ns) {
      drop_buckets_before(totals.activity, process.record.status.at_unix_ns / std::nano::den -
                                               *options.last_ns / std::nano::den - 1);
    }
    const uint64_t settled = totals.settled();
    // Damage can take a count and spare its readings.
    totals.launches = std::max(totals.launches, settled);
    if (process.state == State::running) continue;
    const bool killed = process.state == State::killed;
    totals.untimed[killed ? Reason::abrupt_end : Reason::unfinished_at_exit] +=
        totals.launches - settled;
  }
  return process;
}

}  // namespace

void read_processes(std::vector<ProcessFile>& files, const LoadOptions& options) {
  std::atomic<size_t> next = 0;
  const auto read_some = [&] {
    TextPool names;
    for (size_t at = 0; (at = next++) < files.size();) {
      // Evenly spread over the files.
      const size_t wanted = std::min(options.examined_processes, files.size());
      const bool is_examined = at * wanted % files.size() < wanted;
      try {
        files[at].process = read_one(files[at], options, is_examined);
        for (auto& [id, kernel] : files[at].process->record.kernels) names.share(kernel.mangled);
      } catch (const std::system_error& error) {
        files[at].error = error.what();
      } catch (const std::bad_alloc&) {
        files[at].process.reset();
        files[at].error = "there is too little memory to read " + files[at].path.native();
      }
    }
  };
  const size_t threads =
      std::min<size_t>({std::thread::hardware_concurrency(), kMaxReadingThreads, files.size()});
  std::vector<std::future<void>> helpers;
  // Where no thread can be started, a helper runs when it is waited for.
  for (size_t i = 1; i < threads; ++i)
    helpers.push_back(std::async(std::launch::async | std::launch::deferred, read_some));
  read_some();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace gtime
