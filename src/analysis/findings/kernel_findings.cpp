// The findings about the kernels themselves.

#include <algorithm>

#include "analysis/findings/site_weights.hpp"
#include "names/kernel_kinds.hpp"
#include "names/spellings.hpp"

namespace gtime {
namespace {

// A shorter kernel is mostly its own launch, whatever its grid or its arithmetic.
constexpr double kShortestMeanNs = 20'000;

struct SelectedRows {
  double ns = 0;
  const Row* largest = nullptr;
  Finding finding;
};

// Making the kernels faster gains nothing while the GPU waits for the host.
double exposed_ns(const FindingInput& input) {
  if (!input.steps.split) return input.steps.total_ns();
  const StepTotals& usual = input.steps.usual;
  double waited_ns = 0;
  for (const auto& [call, time] : usual.blocking) waited_ns += time.ns - time.idle_ns;
  const bool is_host_bound = usual.idle_between_launches_ns > 0.25 * usual.ns;
  return is_host_bound ? waited_ns : input.steps.split->kernels_ns;
}

// The times of kernels that overlap can add up to more than the steps.
double most_kernel_ns(const StepAnalysis& steps) {
  const double ns = steps.split ? steps.split->kernels_ns : steps.total_ns();
  if (!steps.repeats || steps.slow.steps > 0) return ns;
  // Reports give the median step, which is then near the mean but may be below it.
  return std::min(ns,
                  static_cast<double>(steps.median_ns) * static_cast<double>(steps.steps.size()));
}

// `gain` is the share of their time that the remedy saves.
template <class Selects>
std::optional<SelectedRows> select_rows(const FindingInput& input, double gain,
                                        const Selects& selects) {
  SelectedRows found;
  SiteWeights sites(input);
  double largest_ns = 0;
  for (const auto& [id, row] : input.record.rows) {
    const RowTime time = input.steps.time_of(id);
    const Kernel* kernel = input.kernel_of(id);
    if (kernel == nullptr || kernel->kind != WorkKind::kernel ||
        time.ns <= kShortestMeanNs * time.launches || !selects(row, kernel->mangled.text()))
      continue;
    found.ns += time.ns;
    sites.add_row(id, time.ns);
    if (time.ns > largest_ns) std::tie(largest_ns, found.largest) = std::pair(time.ns, &row);
  }
  found.ns = std::min(found.ns, most_kernel_ns(input.steps));
  const double at_stake_ns = std::min(gain * found.ns, exposed_ns(input));
  if (!input.matters(at_stake_ns)) return std::nullopt;
  SiteWeights of_largest(input);
  of_largest.add_row(found.largest->id, 1);
  found.finding = {
      .at_stake_ns = at_stake_ns,
      .site = sites.heaviest().site,
      .kernel = input.kernel_of(found.largest->id),
      .op = input.sites.operator_of(input.record, found.largest->id, of_largest.heaviest().stack),
      .call = find_by_id(input.record.library_calls, found.largest->call)};
  return found;
}

// Such as "sm_90" or "gfx942"; empty after damage.
std::string architecture_of(const ProcessRecord& record, const Row& row) {
  const Device* device = find_by_id(record.devices, row.device);
  return device != nullptr ? device->architecture : "";
}

// AMD's have it from the MI300 on.
bool has_tf32(const std::string& architecture) {
  constexpr int kAmpere = 80;
  return starts_with_any(architecture, {"gfx94", "gfx95"}) ||
         (architecture.starts_with("sm_") &&
          std::strtol(architecture.c_str() + 3, nullptr, 10) >= kAmpere);
}

uint64_t blocks_of(const Shape& shape) {
  return std::min<uint64_t>(uint64_t{shape.grid[0]} * shape.grid[1], UINT32_MAX) * shape.grid[2];
}

// Those that the row's launches may use: fewer than the card's in a green context, for one.
uint32_t multiprocessors_of(const ProcessRecord& record, const Row& row) {
  const Stream* stream = find_by_id(record.streams, row.stream);
  if (stream != nullptr && stream->multiprocessors != 0) return stream->multiprocessors;
  const Device* device = find_by_id(record.devices, row.device);
  return device != nullptr ? device->multiprocessors : 0;
}

// Small kernels on several streams can fill a card together.
bool kernels_overlap(const FindingInput& input) {
  constexpr double kMaxSumOverUnion = 1.25;
  double sum_ns = 0;
  for (const auto& [id, row] : input.record.rows) {
    const Kernel* kernel = input.kernel_of(id);
    if (kernel != nullptr && kernel->kind == WorkKind::kernel &&
        !is_collective(kernel->mangled.text()))
      sum_ns += input.steps.time_of(id).ns;
  }
  return !input.steps.split || sum_ns > kMaxSumOverUnion * input.steps.split->kernels_ns;
}

std::optional<Finding> small_grid(const FindingInput& input) {
  if (kernels_overlap(input)) return std::nullopt;
  auto found = select_rows(input, 0.5, [&](const Row& row, std::string_view name) {
    return row.shape != Shape() &&
           blocks_of(row.shape) <= multiprocessors_of(input.record, row) / 2 &&
           !is_collective(name);
  });
  if (!found) return std::nullopt;
  found->finding.evidence =
      SmallGrid{blocks_of(found->largest->shape), multiprocessors_of(input.record, *found->largest),
                found->ns,
                starts_with_any(architecture_of(input.record, *found->largest),
                                {"gfx10", "gfx11", "gfx120"})};
  return found->finding;
}

// It is about the whole process, so it needs the loading to outweigh all the steps.
std::optional<Finding> first_launches(const FindingInput& input) {
  FirstLaunches found;
  for (const auto& [id, totals] : input.record.totals) {
    if (totals.untimed.filtered() > 0) return std::nullopt;
    found.load_ns += static_cast<double>(totals.load_ns);
    if (totals.times.weight > 0 && !is_transfer(kernel_of_row(input.record, id).first))
      found.kernels_ns += totals.times.mean_ns() * static_cast<double>(totals.launches);
  }
  if (!input.matters(found.load_ns) ||
      found.load_ns < std::max(found.kernels_ns, input.steps.repeats ? input.steps.total_ns() : 0))
    return std::nullopt;
  return Finding{.evidence = found,
                 .at_stake_ns = found.load_ns,
                 .share = found.load_ns /
                          (found.load_ns + std::max(found.kernels_ns, input.steps.total_ns()))};
}

}  // namespace

void add_kernel_findings(std::vector<Finding>& findings, const FindingInput& input) {
  // TF32 is three to seven times as fast, and aligned sizes two to five times.
  if (auto found = select_rows(input, 0.7, [&](const Row& row, std::string_view name) {
        return is_plain_fp32_product(name) && has_tf32(architecture_of(input.record, row));
      })) {
    found->finding.evidence = NoTensorCores{found->ns};
    findings.push_back(found->finding);
  }
  if (auto found = select_rows(input, 0.6, [](const Row& /*row*/, std::string_view name) {
        return is_misaligned_product(name);
      })) {
    found->finding.evidence = Misaligned{found->ns};
    findings.push_back(found->finding);
  }
  if (const auto found = small_grid(input)) findings.push_back(*found);
  // Loading is no part of a step, and so comes after whatever is.
  if (const auto found = first_launches(input); found && (!input.steps.repeats || findings.empty()))
    findings.push_back(*found);
}

}  // namespace gtime
