#include "core/stream_scout.hpp"

#include <thread>
#include <utility>

#include "core/generation.hpp"

namespace gtime {

void StreamScout::add(StreamHandle stream, Trail& trail) {
  const std::lock_guard lock(mutex_);
  streams_[{stream, trail.context}].trail = &trail;
}

void StreamScout::remove(StreamHandle stream) {
  std::unique_lock lock(mutex_);
  const auto known = streams_.lower_bound({stream, 0});
  if (known == streams_.end() || known->first.first != stream) return;
  const Trail* trail = known->second.trail;
  streams_.erase(known);
  lock.unlock();
  while (asking_ == trail) std::this_thread::yield();
}

void StreamScout::forget(const Context& context) {
  const std::lock_guard lock(mutex_);
  std::erase_if(streams_, [&](const auto& entry) { return entry.first.second == context.serial; });
}

void StreamScout::look(Context& context) {
  std::vector<std::pair<Key, uint64_t>> quiet;
  {
    const std::lock_guard lock(mutex_);
    for (auto& [key, watched] : streams_) {
      if (key.second != context.serial) continue;
      const Trail& trail = *watched.trail;
      const uint64_t launched = trail.launched();
      if (std::exchange(watched.launched, launched) == launched && launched > trail.finished &&
          trail.pending == 0) {
        quiet.emplace_back(key, launched);
      }
    }
  }
  if (quiet.empty()) return;
  const BesideCapture beside_capture(context.vendor);
  for (const auto& [key, launched] : quiet) ask(context, key, launched);
}

void StreamScout::ask(Context& context, const Key& key, uint64_t launched) {
  Trail* trail = nullptr;
  {
    const std::lock_guard lock(mutex_);
    const auto known = streams_.find(key);
    if (known == streams_.end()) return;
    asking_ = trail = known->second.trail;
  }
  Progress progress = Progress::failed;
  // Asking a stream that is being captured would spoil the capture.
  Generation::between_captures(
      [&] { progress = context.vendor.query_stream(context.handle, key.first); });
  asking_ = nullptr;
  if (progress == Progress::finished) trail->note_finished(launched);
  if (progress == Progress::pending) trail->note_unfinished(0, Incident::Front::uncertain);
}

}  // namespace gtime
