#include "nvml/other_processes.hpp"

#include <unistd.h>

#include <algorithm>
#include <numeric>

namespace gtime::nvml {
namespace {

using Entries = std::vector<ProcessEntry>;

int32_t pid_of(const ProcessEntry& entry) { return static_cast<int32_t>(entry.pid); }

// A sandbox may give every process the id 0 or 1, and then the memory of all.
bool has_distinct_pids(const Entries& listed) {
  std::set<int32_t> pids;
  return std::ranges::all_of(listed, [&](const ProcessEntry& entry) {
    return pid_of(entry) > 1 && pids.insert(pid_of(entry)).second;
  });
}

// In a container they may be the host's, of which one can match by chance.
bool has_local_pids(const Entries& listed, const std::set<int32_t>& launching) {
  return has_distinct_pids(listed) &&
         std::ranges::all_of(
             listed, [](int32_t pid) { return getpgid(pid) >= 0; }, pid_of) &&
         std::ranges::any_of(
             listed, [&](int32_t pid) { return launching.contains(pid); }, pid_of);
}

// From 0 to 1, for each process that has computed lately. Empty if NVML does not say.
std::map<unsigned, float> utilization_by_pid(Card& card) {
  std::map<unsigned, std::pair<float, float>> sums_and_counts;
  for (const ProcessUtilization& sample : card.take_utilization()) {
    auto& [sum, count] = sums_and_counts[sample.pid];
    sum += static_cast<float>(std::min(sample.sm_percent, 100U)) / 100;
    ++count;
  }
  std::map<unsigned, float> means;
  for (const auto& [pid, each] : sums_and_counts) means[pid] = each.first / each.second;
  return means;
}

float utilization_of(const OtherProcesses& others, Card& card) {
  std::map<unsigned, float> utilization = utilization_by_pid(card);
  if (utilization.empty()) return kNotRead;
  std::vector<float> shares;
  shares.reserve(others.pids.size());
  for (const unsigned pid : others.pids) shares.push_back(utilization[pid]);
  std::ranges::sort(shares, std::greater());
  const float least =
      std::accumulate(shares.begin() + static_cast<ptrdiff_t>(others.own_pids), shares.end(), 0.0F);
  // Where no more compute than the run has, there is no telling whose they are.
  return least > 0 || others.own_pids == 0 ? std::min(1.0F, least) : kNotRead;
}

std::vector<unsigned> pids_of(const Entries& entries) {
  std::vector<unsigned> pids;
  for (const ProcessEntry& entry : entries) pids.push_back(entry.pid);
  return pids;
}

float memory_mib_of(const Entries& entries) {
  float mib = 0;
  for (const ProcessEntry& entry : entries) {
    if (entry.memory_bytes == kNotAvailable) return kNotRead;
    mib += static_cast<float>(entry.memory_bytes) / kBytesPerMib;
  }
  return mib;
}

OtherProcesses others_by_pid(Entries listed, const std::set<int32_t>& launching,
                             RunMembers& members) {
  std::erase_if(listed, [&](const ProcessEntry& entry) {
    const int32_t pid = pid_of(entry);
    return launching.contains(pid) || members.contains(pid) || is_exiting(pid);
  });
  return {static_cast<float>(listed.size()), memory_mib_of(listed), !is_in_initial_pid_namespace(),
          pids_of(listed)};
}

// The run is taken to have the entries with the most memory, and those that compute the most.
OtherProcesses others_by_count(Card& card, Entries listed, const std::set<int32_t>& launching,
                               RunMembers& members) {
  size_t own = launching.size();
  if (listed.size() > own) own += members.count_possible_contexts(launching);
  if (listed.size() > own) {
    // One of the run's may have ended before it could be counted.
    if (Entries again = card.processes(); again.size() < listed.size()) listed = std::move(again);
  }
  if (listed.size() <= own) return {0, 0, true};
  OtherProcesses others{.count = static_cast<float>(listed.size() - own), .is_lower_bound = true};
  if (!has_distinct_pids(listed)) return others;

  others.pids = pids_of(listed);
  others.own_pids = own;
  std::ranges::sort(listed, {}, &ProcessEntry::memory_bytes);
  listed.resize(listed.size() - own);
  others.memory_mib = memory_mib_of(listed);
  return others;
}

}  // namespace

void OtherProcesses::add_to(GpuSample& sample, Card& card) const {
  sample.other_processes = count;
  sample.other_memory_mib = memory_mib;
  // So that its mean is over the time in which there were others.
  sample.other_utilization = pids.empty() ? kNotRead : utilization_of(*this, card);
  sample.shared = std::min(count, 1.0F);
  sample.others_are_lower_bound = is_lower_bound;
}

OtherProcesses find_other_processes(Card& card, const std::set<int32_t>& launching,
                                    RunMembers& members) {
  // Whoever uses the card while the run does not is in nobody's way.
  if (launching.empty()) return {};
  Entries listed = card.processes();
  if (listed.empty()) return {};
  return has_local_pids(listed, launching)
             ? others_by_pid(std::move(listed), launching, members)
             : others_by_count(card, std::move(listed), launching, members);
}

}  // namespace gtime::nvml
