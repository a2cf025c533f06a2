#pragma once

// Each thread's cache of what the launch path needs to know about a launch, so that a repeated
// launch asks the driver nothing, takes no lock and allocates nothing.

#include <array>
#include <bit>
#include <list>
#include <memory>
#include <optional>
#include <unordered_map>

#include "base/cpu.hpp"
#include "lookup/cached_row.hpp"
#include "lookup/context_manager.hpp"
#include "lookup/origin.hpp"
#include "lookup/stream_table.hpp"
#include "sampling/strata.hpp"
#include "stacks/capture_origins.hpp"
#include "vendor/launch.hpp"

namespace gtime {

// The process-wide tables that are keyed by the program's handles.
struct HandleTables {
  IdRegistry& ids;
  StreamTable& streams;
  ContextManager& contexts;
};

// The pairs that one thread holds from one context's pool.
struct LocalPool {
  std::shared_ptr<Context> context;
  TimedLaunch* spare = nullptr;
};

// Picks the launches whose stacks are taken: the second, the first in each other context, and then
// some at random. One row can serve many callers, which the row before it and the stack's depth
// tell apart.
struct StackCountdown {
  uint8_t left = 2;
  uint8_t longest_gap = 0;         // 0 until a launch has had a stack
  uint32_t contexts = UINT32_MAX;  // a bit for each that has a stack; all set until one has

  static uint32_t bit_of(uint32_t previous_row, uint8_t depth) {
    return 1U << ((previous_row << 8 | depth) * 0x9E3779B1 >> 27);
  }
  bool has_stack() const { return longest_gap != 0; }
  bool is_new(uint32_t context) const { return (contexts & context) == 0; }
  bool is_due(uint32_t context) {
    return GTIME_UNLIKELY(--left == 0) || GTIME_UNLIKELY(is_new(context));
  }
};

// All that the launch path needs to know about a kernel with one shape, stream and origin.
struct CachedLaunch : CachedRow {
  uint64_t valid_generation = 0;  // in which the driver last agreed; 0 if it must be asked
  StreamLock* stream_lock = nullptr;
  StreamState* stream_state = nullptr;
  LaunchHistory* history = nullptr;
  uint16_t kernel_id = 0;      // there are fewer ids than this holds
  bool may_load_code = false;  // at its next launch call
  bool lacks_resources = false;
  Submission submission = Submission::at_end_of_call;
  StackCountdown stack_countdown;
  Origin origin;
  LocalPool* local_pool = nullptr;
  StreamKey stream_key;
  HostWaits::Stream waits;
  const KernelState* kernel = nullptr;
  RowState* row_state = nullptr;
  uint32_t stream = 0;

  uint64_t stream_uid() const { return waits.uid; }
  [[gnu::always_inline]] uint64_t add_to_history(const StreamLock::Ticket& ticket) const {
    return history->add(kernel_id, ticket.hold == StreamLock::Hold::only_thread);
  }
};

class LaunchCache {
 public:
  struct KnownStream : StreamTable::Entry {
    LocalPool* local_pool = nullptr;
  };

  LaunchCache(HandleTables tables, Strata& strata, ResultBuffer& results, ThreadBuffer& buffer)
      : tables_(tables), strata_(strata), results_(results), buffer_(buffer) {}
  LaunchCache(const LaunchCache&) = delete;
  LaunchCache& operator=(const LaunchCache&) = delete;
  // Gives back the thread's pairs, and then its buffer.
  ~LaunchCache();

  // Null unless the entry is known to hold in this generation. It asks the driver nothing but the
  // current context. Both results are valid until the next call of find.
  template <class ConcreteVendor>
  [[gnu::always_inline]] CachedLaunch* find_cached(const ConcreteVendor& vendor,
                                                   const Launch& launch, Origin origin,
                                                   uint64_t generation) {
    Key key = key_of(vendor, launch, origin);
    Entry* entry = GTIME_LIKELY(last_ != nullptr) ? last_->second.usual_next : nullptr;
    if (GTIME_UNLIKELY(entry == nullptr) || GTIME_UNLIKELY(!(entry->first == key))) {
      entry = find_unexpected(Key(key));
      if (entry == nullptr) return nullptr;
    }
    last_ = entry;
    prefetch_after(*entry);
    return GTIME_LIKELY(entry->second.valid_generation == generation) ? &entry->second : nullptr;
  }
  // Null if the driver does not know the stream.
  CachedLaunch* find(Vendor& vendor, const Launch& launch, Origin origin, const StreamKey& stream);
  const KnownStream* find_stream(Vendor& vendor, StreamHandle handle);
  // Gives an empty local pool more pairs, or else returns why it cannot.
  std::optional<Reason> refill(LocalPool& local_pool);
  // For a kernel within the graph that `graph` launches, with what is known of its capture. The
  // counter stays valid as long as the ThreadBuffer.
  std::pair<const KernelState*, CachedRow> find_row_in_graph(
      const CachedLaunch& graph, const std::string& name, const std::optional<Resources>& resources,
      const Shape& shape, CaptureOrigin capture);
  // The same for a copy or a memset.
  std::pair<const KernelState*, CachedRow> find_row_in_graph(const CachedLaunch& graph,
                                                             const Launch& transfer);

  // Empties the cache if its rows are of another.
  void use_recording(Recording recording) {
    if (std::exchange(recording_, recording) != recording) forget(epoch_);
  }

  // Records the kernel's registers and memory. Only after a launch that succeeded: HIP crashes if
  // asked about another device's function.
  void note_resources(Vendor& vendor, WorkHandle kernel, CachedLaunch& cached);

 private:
  static constexpr int kRecentBits = 10;
  // Twice what any GPU has, so the driver refuses all launches that ask for this or more.
  static constexpr uint32_t kMaxSharedBytes = (1U << (64 - Origin::kBits)) - 1;

  // In whole words, which can be hashed and compared without passing through memory.
  struct Key {
    WorkHandle work = nullptr;
    StreamHandle stream = nullptr;
    ContextHandle context = nullptr;  // for a default stream
    uint64_t x = 0, y = 0, z = 0;     // block size in the high 32 bits, grid size in the low
    uint64_t origin_and_shared_bytes = 0;
    [[gnu::always_inline]] bool operator==(const Key& other) const {
      return GTIME_LIKELY(work == other.work) && GTIME_LIKELY(stream == other.stream) &&
             GTIME_LIKELY(context == other.context) && GTIME_LIKELY(x == other.x) &&
             GTIME_LIKELY(y == other.y) && GTIME_LIKELY(z == other.z) &&
             GTIME_LIKELY(origin_and_shared_bytes == other.origin_and_shared_bytes);
    }
  };
  struct Hash {
    size_t operator()(const StreamKey& key) const noexcept {
      return reinterpret_cast<uintptr_t>(key.context) * 31 + key.id;
    }
    size_t operator()(const Key& key) const noexcept {
      const auto bits = [](void* handle) { return reinterpret_cast<uintptr_t>(handle); };
      const uint64_t place = bits(key.work) + std::rotl(bits(key.stream) ^ bits(key.context), 23);
      const uint64_t shape = key.x + std::rotl(key.y, 11) + std::rotl(key.z, 22) +
                             std::rotl(key.origin_and_shared_bytes, 37);
      return (place + shape * 0xBF58476D1CE4E5B9) * 0x9E3779B97F4A7C15;
    }
  };
  struct Cached;
  using Entry = std::pair<const Key, Cached>;
  struct Follower {
    Entry* usual_next = nullptr;  // the launch that followed this one last time
  };
  // In this order, what the launch path reads lies just behind the key.
  struct Cached : Follower, CachedLaunch {};
  struct KnownKernel {
    KernelState* state = nullptr;
    uint32_t loaded_on_device = 0;
    uint32_t described_on_device = 0;
  };

  template <class ConcreteVendor>
  [[gnu::always_inline]] static Key key_of(const ConcreteVendor& vendor, const Launch& launch,
                                           Origin origin) {
    const Shape& shape = launch.shape;
    const auto word = [&](size_t i) { return uint64_t{shape.block[i]} << 32 | shape.grid[i]; };
    return {
        launch.work,
        launch.stream,
        GTIME_LIKELY(launch.on_default_stream) ? vendor.current_context() : nullptr,
        word(0),
        word(1),
        word(2),
        uint64_t{std::min(shape.shared_bytes, kMaxSharedBytes)} << Origin::kBits | origin.bits()};
  }
  // An interpreter empties the CPU's caches between two launches of one kernel, but programs repeat
  // their launches in order. The next one's entry was fetched a launch ago.
  [[gnu::always_inline]] static void prefetch_after(const Entry& entry) {
    const Entry* next = entry.second.usual_next;
    if (GTIME_UNLIKELY(next == nullptr)) return;
    constexpr size_t kCountsBytes = 128;
    constexpr size_t kUsedEntryBytes = 192;
    prefetch_for_writing(next->second.counter, kCountsBytes);
    // Prefetching null walks the page tables, which takes 50 ns in a virtual machine.
    if (next->second.stratum != nullptr) __builtin_prefetch(next->second.stratum);
    prefetch_for_writing(next->second.usual_next, kUsedEntryBytes);
  }
  // For a launch that is not the usual next one.
  Entry* find_unexpected(const Key& key);
  Entry* search(const Key& key);
  void forget(uint64_t epoch);
  std::optional<CachedLaunch> describe(Vendor& vendor, const Launch& launch, const StreamKey& key,
                                       Origin origin);
  // `row` gives the stream, the shape and the graph.
  Row define_row(const KernelState& kernel, const Device& device, Row row, Origin origin);
  CachedRow find_row(KernelState& kernel, const Device& device, Row row, Origin origin);
  // Returns whether the launch call may still have to load it.
  bool load(Vendor& vendor, WorkHandle kernel, const Context& context, uint32_t row);
  const KnownStream* find_stream(Vendor& vendor, StreamHandle handle, const StreamKey& key);

  KnownKernel& find_kernel(Vendor& vendor, const Launch& launch, const Context& context);

  const HandleTables tables_;
  Strata& strata_;
  ResultBuffer& results_;
  ThreadBuffer& buffer_;
  uint64_t epoch_ = 0;
  Recording recording_;
  Entry* last_ = nullptr;
  std::unordered_map<Key, Cached, Hash> launches_;
  std::unordered_map<StreamKey, KnownStream, Hash> streams_;
  std::unordered_map<WorkHandle, KnownKernel> kernels_;
  std::list<LocalPool> local_pools_;
  // In front of launches_, whose search takes a division and three cache misses.
  std::array<Entry*, size_t{1} << kRecentBits> recent_{};
};

}  // namespace gtime
