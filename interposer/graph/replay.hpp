#pragma once

// The path that a launch of a graph takes, round the one that every launch takes.

#include "core/launch_path.hpp"
#include "graph/registry.hpp"

namespace gtime {

// Makes `stream` wait for the graph's latest launch, if that was of a twin.
void order_behind_twin(Vendor& vendor, TrackedGraph& graph, StreamHandle stream) noexcept;

// Holds the graph for one launch. All of it keeps errno.
class ReplayScope {
 public:
  // Launches an executable graph on the program's stream, and returns whether that succeeded.
  using Launcher = std::function<bool(WorkHandle exec)>;

  ReplayScope(Vendor& vendor, const Launch& launch) noexcept;

  // Returns whether a twin ran in the original's place. If none did, the caller launches the
  // original between the other two.
  bool run_twin(const Launcher& launcher) noexcept;
  void before_original() noexcept;
  void after_original(bool launched) noexcept;

 private:
  enum class Due { no, reading, early, earned };  // the second is of the original alone

  template <class Work>
  void guarded(const Work& work) noexcept;
  void look_up();
  void check_twin_is_safe();
  Due sample_due() const;
  int64_t allowance_ns() const;
  Deadline end_of_patience() const;
  bool queue_has_room() const;
  void attempt_twin(const Launcher& launcher);
  bool launch_twin(Twin& twin, Replay& replay, const Launcher& launcher);
  void count_twin(const Twin& twin, Replay& replay);
  bool prepare_fence();
  void count_original();
  void record_reason();

  Vendor& vendor_;
  const Launch& launch_;
  GraphRegistry* registry_ = nullptr;
  GraphRegistry::Entry graph_;
  std::unique_lock<std::mutex> lock_;
  SiteCache* cache_ = nullptr;  // null unless the launch is counted
  Site site_;
  std::shared_ptr<Context> context_;
  const Roster* roster_ = nullptr;
  Due due_ = Due::no;
  bool twin_ran_ = false;
  std::vector<EventHandle> lead_in_;  // round an original that comes before a twin
};

// Launches a graph with `call(exec)`, or its twin, and accounts for it and for its kernels.
template <class Result, class ConcreteVendor, class Call>
Result replay_graph(ConcreteVendor& vendor, Result success, const Launch& launch,
                    const Call& call) {
  if (inside_hook) return call(launch.work);
  ReplayScope scope(vendor, launch);
  if (scope.run_twin([&](WorkHandle twin) { return call(twin) == success; })) return success;
  scope.before_original();
  const Result result = time_launch(
      vendor, success, [&] { return launch; },
      [&] { return call_unseen([&] { return call(launch.work); }); });
  scope.after_original(result == success);
  return result;
}

}  // namespace gtime
