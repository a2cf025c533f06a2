#pragma once

#include <array>
#include <bit>
#include <list>
#include <memory>
#include <optional>
#include <unordered_map>

#include "core/launch.hpp"
#include "core/origin.hpp"
#include "core/session.hpp"
#include "core/tally.hpp"

namespace gtime {

// The pairs that one thread holds from one context's pool.
struct Lease {
  std::shared_ptr<Context> context;
  EventPair* spare = nullptr;
};

// All that the launch path needs to know about a kernel with one shape, stream and origin.
struct Site : Tally {
  uint64_t confirmed = 0;  // the generation in which the driver last agreed; 0 if it must be asked
  StreamTurn* turn = nullptr;
  Trail* trail = nullptr;
  uint16_t kernel_id = 0;   // the catalog gives out fewer than this holds
  bool call_loads = false;  // its next launch call may load the kernel's code
  bool lacks_resources = false;
  Submission submission = Submission::at_end_of_call;
  Origin origin;
  Lease* lease = nullptr;
  StreamKey stream_key;
  uint64_t lane = 0;
  const KernelState* kernel = nullptr;
  uint32_t stream = 0;

  [[gnu::always_inline]] uint64_t add_to_trail(const StreamTurn::Ticket& ticket) const {
    return trail->add(kernel_id, ticket.place == StreamTurn::Place::only_thread);
  }
};

// One thread's answers from the catalog and the driver. A hit takes no lock and allocates nothing.
class SiteCache {
 public:
  explicit SiteCache(Session& owner);
  SiteCache(const SiteCache&) = delete;
  SiteCache& operator=(const SiteCache&) = delete;
  ~SiteCache();

  // Null unless the site is known to hold in this generation. It asks the driver nothing but the
  // current context. Both results are valid until the next call of find.
  template <class ConcreteVendor>
  [[gnu::always_inline]] Site* recall(const ConcreteVendor& vendor, const Launch& launch,
                                      uint64_t generation) {
    const Key key = key_of(vendor, launch, origins.current());
    Entry*& entry = recent_[Hash()(key) >> (64 - kRecentBits)];
    if (entry == nullptr || entry->first != key) [[unlikely]] {
      Entry* known = search(Key(key));
      if (known == nullptr) return nullptr;
      entry = known;
    }
    return entry->second.confirmed == generation ? &entry->second : nullptr;
  }
  // Null if the driver does not know the stream.
  Site* find(Vendor& vendor, const Launch& launch, const StreamKey& stream);
  // For a kernel within the graph that `graph` launches, with the stack of its capture or 0. It
  // stays valid while the outbox is held.
  Tally tally_in_graph(const Site& graph, KernelState& kernel, const Shape& shape, uint32_t stack);
  // Only after a launch that succeeded: HIP crashes if asked about another device's function.
  void note_resources(Vendor& vendor, WorkHandle kernel, Site& site);
  bool uses_several_contexts() const { return leases_.size() > 1; }

  Session& session;
  Outbox& outbox;
  Random random;
  const int32_t thread_id;
  OriginFinder origins;

 private:
  static constexpr int kRecentBits = 10;

  // In whole words, which can be hashed and compared without passing through memory.
  struct Key {
    WorkHandle work = nullptr;
    StreamHandle stream = nullptr;
    ContextHandle context = nullptr;  // for a default stream
    uint64_t x = 0, y = 0, z = 0;     // the block above the grid
    uint64_t origin_and_shared_bytes = 0;
    bool operator==(const Key&) const = default;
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
  using Entry = std::pair<const Key, Site>;
  struct KnownKernel {
    KernelState* state = nullptr;
    uint32_t loaded_on_device = 0;
    uint32_t described_on_device = 0;
  };
  struct KnownStream {
    Lease* lease = nullptr;
    StreamTurn* turn = nullptr;
    Trail* trail = nullptr;
    uint64_t lane = 0;
    uint32_t id = 0;
  };

  template <class ConcreteVendor>
  [[gnu::always_inline]] static Key key_of(const ConcreteVendor& vendor, const Launch& launch,
                                           Origin origin) {
    const Shape& shape = launch.shape;
    const auto word = [&](size_t i) { return uint64_t{shape.block[i]} << 32 | shape.grid[i]; };
    return {launch.work,
            launch.stream,
            launch.on_default_stream ? vendor.current_context() : nullptr,
            word(0),
            word(1),
            word(2),
            uint64_t{origin.bits()} << 32 | shape.shared_bytes};
  }
  Entry* search(const Key& key);
  void forget(uint64_t epoch);
  std::optional<Site> describe(Vendor& vendor, const Launch& launch, const StreamKey& key,
                               Origin origin);
  // `row` gives the stream, the shape and the graph.
  Tally tally_of(KernelState& kernel, const Device& device, Row row, Origin origin);
  // Returns whether the launch call may still have to load it.
  bool load(Vendor& vendor, WorkHandle kernel, const Context& context, uint32_t row);
  const KnownStream* find_stream(Vendor& vendor, StreamHandle handle, const StreamKey& key);
  Lease& find_lease(Vendor& vendor, ContextHandle handle, StreamHandle stream);
  KnownKernel& find_kernel(Vendor& vendor, const Launch& launch, const Context& context);

  uint64_t epoch_ = 0;
  std::unordered_map<Key, Site, Hash> sites_;
  std::unordered_map<StreamKey, KnownStream, Hash> streams_;
  std::unordered_map<WorkHandle, KnownKernel> kernels_;
  std::list<Lease> leases_;
  // In front of sites_, whose search takes a division and three cache misses.
  std::array<Entry*, size_t{1} << kRecentBits> recent_{};
};

}  // namespace gtime
