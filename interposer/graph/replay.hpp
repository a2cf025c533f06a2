#pragma once

// The path of a graph launch. It counts the graph's kernels and copies, and launches either the
// program's graph or its instrumented graph through time_launch.

#include "base/guards.hpp"
#include "graph/registry.hpp"
#include "launch/launch_path.hpp"

namespace gtime {

// Holds the graph for one launch. All of it keeps errno.
class ReplayScope {
 public:
  ReplayScope(Vendor& vendor, const Launch& launch) noexcept;

  // The executable graph to launch in the original's place, or null.
  WorkHandle instrumented() const { return sample_ ? instrumented_->exec() : nullptr; }
  // To be timed as a whole.
  Launch launch() const;
  // Makes the launch call, during which other threads may work on the graph.
  template <class Call>
  auto unlocked(const Call& call) {
    if (graph_) lock_.unlock();
    const auto result = call();
    if (graph_) lock_.lock();
    return result;
  }
  // Makes the real call, which returns whether it has succeeded.
  template <class Call>
  void with_timestamps(const Call& call) {
    if (!timestamped_) return (void)call();
    context_->info.timestamps->begin_call(false);
    note_call(call());
  }
  void after_instrumented(bool launched) noexcept;
  // Round the launch of the original.
  void before_original() noexcept;
  void after_original(bool launched) noexcept;

 private:
  template <class Work>
  void guarded(const Work& work) noexcept;
  void look_up();
  // The graph's own, unless the runtime's timestamps can time its kernels.
  std::optional<WholeReason> whole_reason() const;
  void note_call(bool launched) noexcept;
  TimelineEntry call_entry(int64_t now_ns) const;
  SampleKind choose_sample(const GraphCounters& counters);
  void try_sample(SampleKind kind);
  bool prepare_sample();
  bool has_queue_for_events() const;
  void drop_sample();
  void count();
  void record_reason();
  std::optional<uint64_t> stream_uid() const {
    return thread_ != nullptr ? std::optional(cached_.stream_uid()) : std::nullopt;
  }

  Vendor& vendor_;
  const Launch& launch_;
  GraphRegistry* registry_ = nullptr;
  GraphRegistry::Entry graph_;
  std::unique_lock<std::mutex> launch_lock_;
  std::unique_lock<std::mutex> lock_;
  ThreadState* thread_ = nullptr;  // null unless the launch is counted
  CachedLaunch cached_;
  std::shared_ptr<Context> context_;
  std::shared_ptr<InstrumentedGraph> instrumented_;
  std::optional<Replay> sample_;
  bool has_timestamps_ = false;  // in each replay that can be timed
  std::optional<TimestampedReplay> timestamped_;
  SamplePhase sample_phase_ = SamplePhase::none;
};

// Launches a graph with `call(exec)`, instrumented or not, and accounts for it and its kernels.
template <class Result, class ConcreteVendor, class Call>
Result replay_graph(ConcreteVendor& vendor, Result success, const Launch& launch,
                    const Call& call) {
  if (inside_hook) return call(launch.work);
  ReplayScope scope(vendor, launch);
  const auto real_call = [&](WorkHandle exec) {
    Result result = success;
    scope.with_timestamps(
        [&] { return (result = call_without_hooks([&] { return call(exec); })) == success; });
    return result;
  };
  const auto launch_exec = [&](WorkHandle exec) {
    return scope.unlocked([&] {
      return time_launch(
          vendor, success, [&] { return scope.launch(); }, [&] { return real_call(exec); });
    });
  };
  if (WorkHandle instrumented = scope.instrumented()) {
    const bool launched = launch_exec(instrumented) == success;
    scope.after_instrumented(launched);
    if (launched) return success;
  }
  scope.before_original();
  const Result result = launch_exec(launch.work);
  scope.after_original(result == success);
  return result;
}

}  // namespace gtime
