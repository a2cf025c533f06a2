#include "hang/idle_stream_probe.hpp"

#include <thread>
#include <utility>

#include "vendor/generation.hpp"

namespace gtime {

void IdleStreamProbe::add(StreamHandle stream, LaunchHistory& history) {
  const std::lock_guard lock(mutex_);
  streams_[{stream, history.context}].history = &history;
}

void IdleStreamProbe::remove(StreamHandle stream) {
  std::unique_lock lock(mutex_);
  const auto known = streams_.lower_bound({stream, 0});
  if (known == streams_.end() || known->first.first != stream) return;
  const LaunchHistory* history = known->second.history;
  streams_.erase(known);
  lock.unlock();
  while (querying_ == history) std::this_thread::yield();
}

void IdleStreamProbe::forget(const Context& context) {
  const std::lock_guard lock(mutex_);
  std::erase_if(streams_, [&](const auto& entry) { return entry.first.second == context.serial; });
}

void IdleStreamProbe::check(Context& context) {
  std::vector<std::pair<Key, uint64_t>> quiet;
  {
    const std::lock_guard lock(mutex_);
    for (auto& [key, watched] : streams_) {
      if (key.second != context.serial) continue;
      const LaunchHistory& history = *watched.history;
      const uint64_t launched = history.launched();
      if (std::exchange(watched.launched, launched) == launched && launched > history.finished &&
          history.pending == 0) {
        quiet.emplace_back(key, launched);
      }
    }
  }
  if (quiet.empty()) return;
  const RelaxedCaptureMode relaxed(context.vendor);
  for (const auto& [key, launched] : quiet) query(context, key, launched);
}

void IdleStreamProbe::query(Context& context, const Key& key, uint64_t launched) {
  LaunchHistory* history = nullptr;
  {
    const std::lock_guard lock(mutex_);
    const auto known = streams_.find(key);
    if (known == streams_.end()) return;
    querying_ = history = known->second.history;
  }
  Progress progress = Progress::failed;
  // Asking a stream that is being captured would spoil the capture.
  Generation::run_if_no_capture(
      [&] { progress = context.vendor.query_stream(context.handle, key.first); });
  querying_ = nullptr;
  if (progress == Progress::finished) history->note_finished(launched);
  if (progress == Progress::pending) history->note_unfinished(0, Incident::FirstPending::uncertain);
}

}  // namespace gtime
