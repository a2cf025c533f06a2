#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>

#include "vendor/vendor.hpp"

namespace gtime {

// A GPU whose events fire when the test says, on a clock that the test moves.
class ScriptedVendor : public Vendor {
 public:
  // An event is a pointer to the time at which it fires.
  static int64_t& fire_ns(EventHandle event) { return *static_cast<int64_t*>(event); }

  EventHandle event_at(int64_t ns) { return &(events_.at(made_++) = ns); }
  size_t events_made() const { return made_; }

  size_t create_events(ContextHandle /*context*/, std::span<EventHandle> events,
                       EventKind /*kind*/) override {
    if (has_failed) return 0;
    for (EventHandle& event : events) event = event_at(0);
    return events.size();
  }
  bool record(EventHandle event, StreamHandle /*stream*/) override {
    fire_ns(event) = busy_until_ns;
    return !has_failed;
  }
  Progress query(EventHandle event) override {
    ++queries;
    if (has_failed) return Progress::failed;
    return fire_ns(event) <= now_ns ? Progress::finished : Progress::pending;
  }
  std::optional<int64_t> elapsed_ns(EventHandle from, EventHandle to) override {
    if (std::max(fire_ns(from), fire_ns(to)) > now_ns) return std::nullopt;
    const auto ms = static_cast<float>(static_cast<double>(fire_ns(to) - fire_ns(from)) / 1e6);
    return std::llround(static_cast<double>(ms) * 1e6);
  }

  std::string fault_at(EventHandle /*event*/) override { return {}; }
  Progress query_stream(ContextHandle /*context*/, StreamHandle /*stream*/) override {
    return Progress::failed;
  }
  bool runs_now(StreamHandle /*stream*/) override { return true; }
  std::optional<StreamKey> identify(StreamHandle /*stream*/) override { return {}; }
  std::optional<StreamInfo> describe_stream(StreamHandle /*stream*/) override { return {}; }
  ContextInfo describe_context(ContextHandle /*context*/, StreamHandle /*stream*/) override {
    return {};
  }
  bool still_runs_now(StreamHandle stream) override { return runs_now(stream); }
  std::string kernel_name(WorkHandle /*kernel*/, StreamHandle /*stream*/) override { return {}; }
  bool load_kernel(WorkHandle /*kernel*/, ContextHandle /*context*/) override { return true; }
  std::optional<Resources> resources(WorkHandle /*kernel*/, ContextHandle /*context*/) override {
    return {};
  }
  NodeHandle captured_node(StreamHandle /*stream*/) override { return nullptr; }
  ContextHandle current_context() const override { return nullptr; }
  int relax_capture_mode() override { return 0; }
  void restore_capture_mode(int /*previous*/) override {}

  int64_t now_ns = 0;
  int64_t busy_until_ns = 0;  // when an event that is recorded now will fire
  bool has_failed = false;
  int queries = 0;

 private:
  std::array<int64_t, 512> events_{};
  std::atomic<size_t> made_ = 0;
};

}  // namespace gtime
