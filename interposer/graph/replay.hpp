#pragma once

// The path of a graph launch. It counts the graph's kernels, and launches either the program's
// graph through time_launch or an instrumented graph.

#include "base/guards.hpp"
#include "graph/registry.hpp"
#include "launch/launch_path.hpp"

namespace gtime {

// Makes `stream` wait for the graph's latest launch, if that was instrumented.
void order_behind_instrumented(Vendor& vendor, TrackedGraph& graph, StreamHandle stream) noexcept;

// Holds the graph for one launch. All of it keeps errno.
class ReplayScope {
 public:
  // Launches an executable graph on the program's stream, and returns whether that succeeded.
  using Launcher = std::function<bool(WorkHandle exec)>;

  ReplayScope(Vendor& vendor, const Launch& launch) noexcept;

  // Returns whether the instrumented graph ran in the original's place. If not, the caller launches
  // the original, between before_original() and after_original().
  bool run_instrumented(const Launcher& launcher) noexcept;
  void before_original() noexcept;
  void after_original(bool launched) noexcept;

 private:
  enum class SampleKind { none, original_only, early, earned };

  template <class Work>
  void guarded(const Work& work) noexcept;
  void look_up();
  void check_can_instrument();
  SampleKind choose_sample() const;
  int64_t early_budget_ns() const;
  Deadline wait_deadline() const;
  bool queue_has_room() const;
  void try_instrumented(const Launcher& launcher);
  bool launch_instrumented(InstrumentedGraph& instrumented, Replay& replay,
                           const Launcher& launcher);
  void count_instrumented(const InstrumentedGraph& instrumented, Replay& replay);
  bool prepare_fence();
  void count_original();
  void record_reason();

  Vendor& vendor_;
  const Launch& launch_;
  GraphRegistry* registry_ = nullptr;
  GraphRegistry::Entry graph_;
  std::unique_lock<std::mutex> lock_;
  ThreadState* thread_ = nullptr;  // null unless the launch is counted
  CachedLaunch cached_;
  std::shared_ptr<Context> context_;
  const GraphCounters* counters_ = nullptr;
  SampleKind sample_ = SampleKind::none;
  bool instrumented_ran_ = false;
  std::vector<EventHandle> original_events_;  // round an original just before a sample
};

// Launches a graph with `call(exec)`, instrumented or not, and accounts for it and its kernels.
template <class Result, class ConcreteVendor, class Call>
Result replay_graph(ConcreteVendor& vendor, Result success, const Launch& launch,
                    const Call& call) {
  if (inside_hook) return call(launch.work);
  ReplayScope scope(vendor, launch);
  if (scope.run_instrumented(
          [&](WorkHandle instrumented) { return call(instrumented) == success; }))
    return success;
  scope.before_original();
  const Result result = time_launch(
      vendor, success, [&] { return launch; },
      [&] { return call_without_hooks([&] { return call(launch.work); }); });
  scope.after_original(result == success);
  return result;
}

}  // namespace gtime
