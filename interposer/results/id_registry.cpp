#include "results/id_registry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "base/guards.hpp"
#include "base/threads.hpp"

namespace gtime {
namespace {

constexpr const char* kOtherKernels = "[other kernels]";
constexpr const char* kOtherExcludedKernels = "[other excluded kernels]";

template <class Table>
uint32_t next_id(const Table& table) {
  return static_cast<uint32_t>(table.size()) + 1;
}

// A cut name keeps a hash of the whole, so that two kernels never become one.
std::string within_limit(std::string name) {
  if (name.empty()) return "[unknown kernel]";
  if (name.size() <= kMaxNameBytes) return name;
  const std::string tail = fmt::format("[cut {:016x}]", std::hash<std::string>()(name));
  return name.substr(0, kMaxNameBytes - tail.size()) + tail;
}

}  // namespace

uint32_t IdRegistry::device(Device device) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] =
      devices_.try_emplace({device.vendor, device.ordinal, device.uuid}, next_id(devices_));
  device.id = entry->second;
  if (is_new) new_.devices.push_back(std::move(device));
  return entry->second;
}

bool IdRegistry::admits(const std::string& mangled) const {
  bool admitted = true;
  const NameFilter& filter = *filter_;
  if (!filter.empty()) run_on_new_thread(nullptr, [&] { admitted = filter.admits(mangled); });
  return admitted;
}

void IdRegistry::set_filter(const NameFilter& filter) {
  std::vector<decltype(kernels_)::value_type*> known;
  {
    const std::lock_guard lock(mutex_);
    filter_ = &filter;
    for (auto& entry : kernels_) known.push_back(&entry);
  }
  const CLocaleGuard c_locale;
  for (auto* entry : known) {
    auto& [name, kernel] = *entry;
    if (name != kOtherKernels && name != kOtherExcludedKernels)
      kernel.admitted = filter.admits(name);
    kernel.ordinal = 0;
  }
}

KernelState& IdRegistry::intern(Kernel kernel, bool admitted) {
  kernel.id = next_id(kernels_);
  const auto [entry, is_new] = kernels_.try_emplace(kernel.mangled.text());
  if (is_new) {
    entry->second.id = kernel.id;
    entry->second.admitted = admitted;
    entry->second.is_transfer = is_transfer(kernel.kind);
    name_bytes_ += kernel.mangled.text().size();
    new_.kernels.push_back(std::move(kernel));
  }
  return entry->second;
}

KernelState& IdRegistry::kernel(std::string mangled) {
  mangled = within_limit(std::move(mangled));
  std::unique_lock lock(mutex_);
  if (const auto known = kernels_.find(mangled); known != kernels_.end()) return known->second;
  lock.unlock();
  const bool admitted = admits(mangled);
  lock.lock();
  if (kernels_.size() >= limits_.kernels + numbered_graphs_.size() ||
      name_bytes_ >= limits_.name_bytes) {
    warn_of_limit("kernel names", "the rest are shown as [other kernels]");
    mangled = admitted ? kOtherKernels : kOtherExcludedKernels;
  }
  return intern({.mangled = std::move(mangled)}, admitted);
}

KernelState& IdRegistry::transfer(Kernel described) {
  std::unique_lock lock(mutex_);
  if (const auto known = kernels_.find(described.mangled.text()); known != kernels_.end()) {
    return known->second;
  }
  lock.unlock();
  const bool admitted = admits(described.mangled.text());
  lock.lock();
  return intern(std::move(described), admitted);
}

uint32_t IdRegistry::variant(uint32_t kernel, uint64_t context_serial, WorkHandle function) {
  const std::lock_guard lock(mutex_);
  if (variants_.size() >= limits_.rows && !variants_.contains({kernel, context_serial})) return 0;
  std::vector<WorkHandle>& functions = variants_[{kernel, context_serial}];
  const auto place =
      static_cast<size_t>(std::ranges::find(functions, function) - functions.begin());
  if (place == limits_.variants) return 0;
  if (place == functions.size()) functions.push_back(function);
  return static_cast<uint32_t>(place) + 1;
}

void IdRegistry::add_resources(const KernelResources& resources) {
  const std::lock_guard lock(mutex_);
  if (resources_.size() < limits_.rows &&
      resources_.emplace(resources.kernel, resources.device, resources.variant, resources.resources)
          .second) {
    new_.resources.push_back(resources);
  }
}

KernelState& IdRegistry::graph(WorkHandle handle, uint64_t context_serial) {
  const std::lock_guard lock(mutex_);
  Graph& graph = graphs_[handle];
  if (graph.state == nullptr) {
    const size_t rows = numbered_graph_rows_.plain + numbered_graph_rows_.with_origin +
                        numbered_graph_rows_.with_call;
    const bool fits = numbered_graphs_.size() < limits_.graphs && rows < limits_.rows_in_graphs;
    if (!fits) warn_of_limit("graphs", "the rest are shown as [other graphs]");
    const std::string name =
        fits ? fmt::format("graph #{}", numbered_graphs_.size() + 1) : std::string(kOtherGraphs);
    graph = {&intern({.kind = WorkKind::graph_with_kernels, .mangled = name}, admits(name)),
             context_serial};
    if (fits) {
      numbered_graphs_.insert(graph.state->id);
    } else {
      other_graphs_ = graph.state->id;
    }
  }
  return *graph.state;
}

void IdRegistry::forget_graph(WorkHandle handle) {
  const std::lock_guard lock(mutex_);
  graphs_.erase(handle);
}

void IdRegistry::forget_graphs_of(uint64_t context_serial) {
  const std::lock_guard lock(mutex_);
  std::erase_if(graphs_,
                [&](const auto& entry) { return entry.second.context_serial == context_serial; });
}

uint32_t IdRegistry::stream(uint64_t stream_uid, Stream stream) {
  const std::lock_guard lock(mutex_);
  if (const auto known = streams_.find(stream_uid); known != streams_.end()) return known->second;
  if (streams_.size() >= limits_.streams) {
    warn_of_limit("streams", "--by stream shows the rest as one");
    return 0;
  }
  stream.id = next_id(streams_);
  new_.streams.push_back(stream);
  return streams_[stream_uid] = stream.id;
}

uint32_t IdRegistry::intern_call(const CallKey& call, bool is_folded) {
  calls_.reserve(std::bit_ceil(calls_.size() + 1));
  const auto [entry, is_new] =
      call_ids_.try_emplace({call.function, call.type, call.sizes, is_folded}, next_id(calls_));
  if (!is_new) return entry->second;
  calls_.push_back(call);
  new_.library_calls.push_back({entry->second, call.function, call.type, call.sizes, is_folded});
  return entry->second;
}

uint32_t IdRegistry::folded_call(CallKey call) {
  // The functions and types are few, and so the ids that this leaves are enough for them.
  const bool has_room = calls_.size() < 2 * limits_.library_calls;
  call.sizes = {.ranks = has_room ? call.sizes.ranks : 0};
  return intern_call(call, true);
}

uint32_t IdRegistry::library_call(const CallKey& call) {
  const std::lock_guard lock(mutex_);
  const bool fits = calls_.size() < limits_.library_calls ||
                    call_ids_.contains({call.function, call.type, call.sizes, false});
  return fits ? intern_call(call, false) : folded_call(call);
}

IdRegistry::RowCounts& IdRegistry::counts_for(const Row& row) {
  const uint32_t graph = row.graph != 0 ? row.graph : row.kernel;
  if (graph == other_graphs_) return other_graph_rows_;
  return numbered_graphs_.contains(graph) ? numbered_graph_rows_ : direct_rows_;
}

Row IdRegistry::row(Row row) {
  const auto key = [&] {
    return RowKey(row.kernel, row.device, row.stream, row.shape, row.graph, row.range, row.stack,
                  row.variant, row.call, row.starts_call);
  };
  const auto has_origin = [&] { return row.range > kOtherRanges || row.stack != 0; };
  const std::lock_guard lock(mutex_);
  RowCounts& counts = counts_for(row);
  const auto is_past = [&](size_t limit) {
    return row.call != 0 && counts.with_call >= limit && !rows_.contains(key());
  };
  if (is_past(limits_.rows_with_call)) row.call = folded_call(calls_[row.call - 1]);
  if (is_past(2 * limits_.rows_with_call)) {
    warn_of_limit("combinations of kernel, library call, shape and range",
                  "the rest count for their kernel and function, but other views show them as one");
    row = {.kernel = row.kernel,
           .device = row.device,
           .graph = row.graph,
           .range = std::min(row.range, kOtherRanges),
           .call = row.call,
           .starts_call = row.starts_call};
  }
  if (row.call == 0 && has_origin() && counts.with_origin >= limits_.rows_with_origin &&
      !rows_.contains(key())) {
    warn_of_limit("combinations of kernel, range and call site",
                  "the rest count for their kernel, but --by range and --by site show them as one");
    row.range = std::min(row.range, kOtherRanges);
    row.stack = 0;
  }
  const bool is_full =
      counts.plain >= (&counts == &direct_rows_ ? limits_.rows : limits_.rows_in_graphs);
  if (is_full && row.call == 0 && !has_origin() && !rows_.contains(key())) {
    warn_of_limit(
        "combinations of kernel, shape and stream",
        "the rest count for their kernel, but --by shape and --by stream show them as one");
    row.stream = 0;
    row.shape = {};
    row.variant = 0;
  }
  row_keys_.reserve(std::bit_ceil(row_keys_.size() + 1));
  const auto [entry, is_new] = rows_.try_emplace(key(), next_id(rows_));
  row.id = entry->second;
  if (!is_new) return row;
  row_keys_.push_back(&entry->first);
  new_.rows.push_back(row);
  ++(row.call != 0 ? counts.with_call : has_origin() ? counts.with_origin : counts.plain);
  if (counts.with_origin >= limits_.rows_with_origin / 2) rows_are_scarce_ = true;
  return row;
}

uint32_t IdRegistry::excluded_row(uint32_t id) {
  std::unique_lock lock(mutex_);
  const auto& [kernel, device, stream, shape, graph, range, stack, variant, call, starts_call] =
      *row_keys_.at(id - 1);
  lock.unlock();
  return row({.kernel = kernel, .device = device, .graph = graph}).id;
}

void IdRegistry::add_first_stack(const FirstStack& first) {
  const std::lock_guard lock(mutex_);
  if (first_stacks_ == limits_.first_stacks) return;
  new_.first_stacks.push_back(first);
  ++first_stacks_;
}

Definitions IdRegistry::take_new_definitions() {
  const std::lock_guard lock(mutex_);
  return std::exchange(new_, {});
}

void IdRegistry::warn_of_limit(std::string_view things, std::string_view consequence) {
  warnings_.warn(
      fmt::format("a process has more {} than gtime keeps apart; {}", things, consequence));
}

}  // namespace gtime
