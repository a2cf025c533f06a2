#include "graph/registry.hpp"

#include <pthread.h>
#include <unistd.h>

#include <utility>

#include "os/host.hpp"
#include "session/session.hpp"
#include "startup/attachment.hpp"
#include "vendor/late_start.hpp"

namespace gtime {
namespace {

// Of the wall time, and what that earns in advance: 0.1 s and 5 ms.
constexpr double kEarlyShare = 0.02;
constexpr int64_t kEarlyHeadStartNs = 5'000'000'000;
constexpr double kBuildShare = 0.01;
constexpr int64_t kBuildHeadStartNs = 500'000'000;

std::optional<WholeReason> whole_reason_of(const Settings& settings) {
  if (settings.graphs == GraphMode::whole) return WholeReason::setting;
  if (began_late) return WholeReason::began_late;
  // The profiler would show instrumented graphs, which the program never made.
  if (has_other_injection() && !settings.recorded.contains("graphs")) return WholeReason::profiler;
  return std::nullopt;
}

}  // namespace

GraphRegistry::GraphRegistry(const Settings& process_settings, int64_t started_ns)
    : settings(process_settings),
      early_budget(settings, kEarlyShare, started_ns, kEarlyHeadStartNs),
      build_budget(settings, kBuildShare, started_ns, kBuildHeadStartNs),
      whole_reason(whole_reason_of(settings)) {}

GraphRegistry* GraphRegistry::open() {
  if (GraphRegistry* registry = current()) return registry;
  if (Session::current() == nullptr && !has_own_run()) return nullptr;
  const int64_t age_ns = std::max<int64_t>(0, unix_now_ns() - startup().unix_ns);
  std::unique_ptr<GraphRegistry> fresh(
      new GraphRegistry(current_settings(), monotonic_now_ns() - age_ns));
  GraphRegistry* earlier = nullptr;
  if (!current_.compare_exchange_strong(earlier, fresh.get())) return earlier;
  pthread_atfork(nullptr, nullptr, [] { current_ = nullptr; });
  return fresh.release();
}

GraphRegistry::Entry GraphRegistry::find(WorkHandle exec) const {
  const std::shared_lock lock(mutex_);
  const auto known = graphs_.find(exec);
  return known != graphs_.end() ? known->second : nullptr;
}

GraphRegistry::Entry GraphRegistry::put(WorkHandle exec, Entry graph) {
  const std::lock_guard lock(mutex_);
  return std::exchange(graphs_[exec], std::move(graph));
}

GraphRegistry::Entry GraphRegistry::take(WorkHandle exec) {
  const std::lock_guard lock(mutex_);
  auto taken = graphs_.extract(exec);
  return taken ? std::move(taken.mapped()) : nullptr;
}

void GraphRegistry::note_waiting(const Entry& graph, const ThreadState& launcher) {
  constexpr size_t kMaxWaiting = 1024;
  const std::lock_guard lock(mutex_);
  if (waiting_.size() < kMaxWaiting) waiting_[graph] = &launcher;
  has_waiting_ = true;
}

std::vector<GraphRegistry::Entry> GraphRegistry::take_waiting(const ThreadState* launcher) {
  std::vector<Entry> graphs;
  const std::lock_guard lock(mutex_);
  std::erase_if(waiting_, [&](const auto& entry) {
    if (launcher != nullptr && entry.second != launcher) return entry.first.expired();
    graphs.push_back(entry.first.lock());
    return true;
  });
  has_waiting_ = !waiting_.empty();
  return graphs;
}

std::vector<GraphRegistry::Entry> GraphRegistry::all() const {
  const std::shared_lock lock(mutex_);
  std::vector<Entry> graphs;
  graphs.reserve(graphs_.size());
  for (const auto& [exec, graph] : graphs_) graphs.push_back(graph);
  return graphs;
}

}  // namespace gtime
