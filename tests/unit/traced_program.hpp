#pragma once

// Plays a program on an ideal GPU, writes the run that the shim would, and loads it as a report
// does.

#include <gtest/gtest.h>

#include <random>

#include "analysis/findings/findings.hpp"
#include "analysis/load/view.hpp"
#include "record/folder/claim.hpp"
#include "record/folder/timeline_writer.hpp"
#include "record/folder/totals_writer.hpp"
#include "report/findings.hpp"
#include "scratch_folder.hpp"

namespace gtime {

inline constexpr int64_t kUs = 1'000;
inline constexpr int64_t kMs = 1'000'000;

class TracedProgram : public testing::Test {
 protected:
  static constexpr int64_t kCallNs = 8 * kUs;

  // Each takes the line of the Python program that makes the call.
  void launch(const std::string& name, int64_t ns, uint32_t line = 1, uint16_t stream = 1) {
    const uint32_t row = row_of(name);
    calls_.push_back({now_ns_, 0, thread_, row, stream, stack_of(line)});
    const int64_t start_ns = std::max(now_ns_ + 5 * kUs, free_ns_[stream] + kUs);
    free_ns_[stream] = start_ns + ns;
    RowTotals& totals = update_.totals[row];
    ++totals.launches;
    if (name.starts_with("filtered")) {
      ++totals.untimed[Reason::name_filter];
    } else if (totals.launches == 1 || random_() % timed_one_in_ == 0) {
      entries_.push_back({row, stream, thread_, now_ns_, 3 * kUs, start_ns, ns, ns});
      totals.times.add(ns);
    } else {
      ++totals.untimed[Reason::sampled_out];
    }
    now_ns_ += kCallNs;
  }
  void launch_each(const std::string& prefix, int kernels, int64_t ns) {
    for (int at = 0; at < kernels; ++at) launch(prefix + std::to_string(at), ns);
  }
  void block(CallKind kind, int64_t ns, uint32_t line) {
    calls_.push_back({now_ns_, ns, thread_, 0, 0, stack_of(line), kind});
    now_ns_ += ns + kUs;
  }
  void wait(uint32_t line = 2) {
    block(CallKind::device_synchronize, until_idle_ns() + 4 * kUs, line);
  }
  void work_on_host(int64_t ns, uint32_t line = 3) {
    for (int64_t tenths = ns > kMs ? 1 : 9; tenths < 10; ++tenths)
      calls_.push_back(
          {now_ns_ + ns * tenths / 10, 0, thread_, 0, 0, stack_of(line), CallKind::sample});
    now_ns_ += ns;
  }
  // What timing costs, which the shim knows.
  void lose_to_gtime(int64_t ns) {
    calls_.push_back({now_ns_, ns, 0, 0, 0, 0, CallKind::overhead});
    now_ns_ += ns;
  }
  int64_t until_idle_ns() const {
    int64_t end_ns = now_ns_;
    for (const auto& [stream, free_ns] : free_ns_) end_ns = std::max(end_ns, free_ns);
    return end_ns - now_ns_;
  }

  const StepAnalysis& steps() {
    if (!run_.main_index) {
      claim_run_folder(scratch_.path, {.id = "id"}, false);
      TotalsWriter(scratch_.path / "p.gtime-totals").write(update_);
      TimelineWriter writer(scratch_.path, "p", 1 << 30);
      std::span<const TimelineEntry> entries = entries_;
      std::span<const HostCall> calls = calls_;
      writer.write(entries);
      writer.write(calls);
      run_ = load_for_view({scratch_.path}, {});
    }
    return run_.processes.at(0).steps.value();  // NOLINT(bugprone-unchecked-optional-access)
  }
  // As "idle:3".
  std::vector<std::string> findings() {
    steps();
    std::vector<std::string> texts;
    for (const Finding& finding : findings_of(run_))
      texts.push_back(std::string(kind_key(finding)) + ':' + std::to_string(finding.site.line));
    return texts;
  }

  int64_t now_ns_ = kStartNs;
  int32_t thread_ = 1;
  uint32_t timed_one_in_ = 1;
  Shape shape_;             // of the kernels that are first launched from now on
  std::mt19937 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): seeded, to repeat
  TotalsWriter::Update update_{.info = ProcessInfo{.run_id = "id",
                                                   .identity = {"far", "elsewhere"},
                                                   .started_monotonic_ns = kStartNs},
                               .definitions = {.devices = {{.id = 1, .name = "Card"}}},
                               .status = {.finished = true}};
  gtime::Run run_;

 private:
  static constexpr int64_t kStartNs = 1'000 * kMs;

  uint32_t row_of(const std::string& name) {
    const auto [entry, is_new] = rows_.try_emplace(name, rows_.size() + 1);
    const uint32_t id = entry->second;
    if (!is_new) return id;
    update_.definitions.kernels.push_back(
        name == "readback" ? Kernel{id, WorkKind::copy, name, "device_to_host", "device", "pinned"}
                           : Kernel{id, WorkKind::kernel, name});
    update_.definitions.rows.push_back({.id = id, .kernel = id, .device = 1, .shape = shape_});
    return id;
  }
  uint16_t stack_of(uint32_t line) {
    if (lines_.insert(line).second) {
      update_.definitions.python_frames.push_back({line, "train.py", "step", line});
      update_.definitions.stacks.push_back({line, {}, {line}, PythonState::read});
    }
    return static_cast<uint16_t>(line);
  }

  ScratchFolder scratch_;
  std::map<std::string, uint32_t> rows_;
  std::set<uint32_t> lines_;
  std::map<uint16_t, int64_t> free_ns_;
  std::vector<HostCall> calls_;
  std::vector<TimelineEntry> entries_;
};

}  // namespace gtime
