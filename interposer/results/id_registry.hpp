#pragma once

// Gives ids to the devices, kernels, streams and rows of this process, within fixed limits. A row
// is one combination of kernel, stream, shape, range, stack and library call, and is what launches
// are counted in.

#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <unordered_map>

#include "config/name_filter.hpp"
#include "results/open_call.hpp"
#include "results/warning_log.hpp"
#include "vendor/vendor.hpp"

namespace gtime {

inline constexpr uint32_t kMaxStreams = 16384;
// The id that stands for all the ranges past a limit.
inline constexpr uint32_t kOtherRanges = 1;

// A kernel's id and filter state, shared by all the handles and threads that launch that name.
struct KernelState {
  uint32_t id = 0;
  std::atomic<bool> admitted = true;  // by the name filter
  bool is_transfer = false;
  std::atomic<uint64_t> ordinal = 0;  // counted only as far as --skip and --max-timed need
};

// Threads cache its answers, so its lock is taken only when one meets something new.
class IdRegistry {
 public:
  struct Limits {
    size_t kernels = 16384;
    size_t name_bytes = size_t{8} << 20;
    size_t variants = 256;  // of one name
    size_t graphs = 4096;
    size_t streams = kMaxStreams;
    size_t rows = 16384;
    size_t rows_in_graphs = 16384;  // of the numbered graphs, and as many of the others
    // With a range or a stack. These count for none of the above, and each of those has as many.
    size_t rows_with_origin = 16384;
    size_t rows_with_call = 8192;  // likewise; and as many again whose calls are folded
    size_t library_calls = 2048;
    size_t first_stacks = 16384;
  };

  IdRegistry(const NameFilter& filter, WarningLog& warnings, Limits limits)
      : filter_(&filter), warnings_(warnings), limits_(limits) {}

  // Applies it to the known kernels too, and starts their ordinals afresh. Only while launches are
  // not timed, and on a thread of the shim's.
  void set_filter(const NameFilter& filter);

  uint32_t device(Device device);
  KernelState& kernel(std::string mangled);
  KernelState& transfer(Kernel described);
  // Numbers the functions of one name in a context, such as those that Triton compiles for each
  // configuration of a kernel. 0 past the limits.
  uint32_t variant(uint32_t kernel, uint64_t context_serial, WorkHandle function);
  void add_resources(const KernelResources& resources);
  // Graphs have no names, so they are numbered in the order of their first launches. Past the
  // limits they share one name and its rows, and so need no room however many there are.
  KernelState& graph(WorkHandle handle, uint64_t context_serial);
  void forget_graph(WorkHandle handle);
  void forget_graphs_of(uint64_t context_serial);
  // 0 past the limit. `stream_uid` tells the stream from all others.
  uint32_t stream(uint64_t stream_uid, Stream stream);
  // Past the limit, the sizes of one function and type are folded into one.
  uint32_t library_call(const CallKey& call);
  // Fills in the id. Past the limits, it gives the kernel's row with its call folded, then without
  // its range and stack, and then without a shape, stream or variant.
  Row row(Row row);
  // The row in which that one's launches are counted while they are not timed.
  uint32_t excluded_row(uint32_t id);
  void add_first_stack(const FirstStack& first);
  // Whether half of the rows with a range or a stack are taken.
  bool rows_are_scarce() const { return rows_are_scarce_; }

  Definitions take_new_definitions();

 private:
  struct Graph {
    KernelState* state = nullptr;
    uint64_t context_serial = 0;
  };
  struct RowCounts {
    size_t plain = 0;
    size_t with_origin = 0;
    size_t with_call = 0;
  };
  using RowKey = std::tuple<uint32_t, uint32_t, uint32_t, Shape, uint32_t, uint32_t, uint32_t,
                            uint32_t, uint32_t, bool>;

  bool admits(const std::string& mangled) const;
  KernelState& intern(Kernel kernel, bool admitted);
  uint32_t intern_call(const CallKey& call, bool is_folded);
  uint32_t folded_call(CallKey call);
  RowCounts& counts_for(const Row& row);
  void warn_of_limit(std::string_view things, std::string_view consequence);

  std::atomic<const NameFilter*> filter_;
  WarningLog& warnings_;
  const Limits limits_;

  std::mutex mutex_;
  Definitions new_;
  std::map<std::tuple<std::string, int32_t, std::string>, uint32_t> devices_;
  std::unordered_map<std::string, KernelState> kernels_;
  size_t name_bytes_ = 0;
  std::unordered_map<WorkHandle, Graph> graphs_;
  std::set<uint32_t> numbered_graphs_;
  uint32_t other_graphs_ = 0;
  std::unordered_map<uint64_t, uint32_t> streams_;
  std::map<std::tuple<std::string_view, std::string_view, CallSizes, bool>, uint32_t> call_ids_;
  std::vector<CallKey> calls_;  // by id, from 1
  std::map<RowKey, uint32_t> rows_;
  std::vector<const RowKey*> row_keys_;  // by id, from 1
  // Apart, since rows outlive their graph, and must leave room for what is launched later.
  RowCounts direct_rows_;
  RowCounts numbered_graph_rows_;
  RowCounts other_graph_rows_;
  size_t first_stacks_ = 0;
  std::atomic<bool> rows_are_scarce_ = false;
  std::set<std::tuple<uint32_t, uint32_t, uint32_t, Resources>> resources_;
  std::map<std::pair<uint32_t, uint64_t>, std::vector<WorkHandle>>
      variants_;  // by kernel and context
};

}  // namespace gtime
