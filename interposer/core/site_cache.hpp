#pragma once

#include <list>
#include <memory>
#include <optional>
#include <unordered_map>

#include "core/launch.hpp"
#include "core/session.hpp"

namespace gtime {

// The pairs that one thread holds from one context's pool.
struct Lease {
  std::shared_ptr<Context> context;
  EventPair* spare = nullptr;
};

// All that the launch path needs to know about a kernel with one shape on one stream.
struct Site {
  LaunchCounter* counter = nullptr;
  KernelState* kernel = nullptr;
  Lease* lease = nullptr;
  StreamTurn* turn = nullptr;
  uint64_t lane = 0;
  uint32_t row = 0;
  uint32_t stream = 0;
  std::optional<Reason> excluded;
};

// One thread's answers from the catalog and the driver. A hit takes no lock and allocates nothing.
class SiteCache {
 public:
  explicit SiteCache(Session& owner);
  SiteCache(const SiteCache&) = delete;
  SiteCache& operator=(const SiteCache&) = delete;
  ~SiteCache();

  // Null if the driver does not know the stream. Valid until the next call.
  Site* find(Vendor& vendor, const Launch& launch, const StreamKey& stream) {
    if (const uint64_t epoch = session.epoch(); epoch != epoch_) forget(epoch);
    const Key key{launch.work, stream, launch.shape};
    const auto known = sites_.find(key);
    return known != sites_.end() ? &known->second : add(vendor, launch, key);
  }

  Session& session;
  Outbox& outbox;
  const int32_t thread_id;

 private:
  struct Key {
    WorkHandle work = nullptr;
    StreamKey stream;
    Shape shape;
    bool operator==(const Key&) const = default;
  };
  struct Hash {
    size_t operator()(const StreamKey& key) const noexcept {
      return reinterpret_cast<uintptr_t>(key.context) * 31 + key.id;
    }
    size_t operator()(const Key& key) const noexcept {
      size_t hash =
          reinterpret_cast<uintptr_t>(key.work) + (*this)(key.stream) * 0x9E3779B97F4A7C15;
      for (size_t i = 0; i < 3; ++i) {
        hash = hash * 1'000'003 + (size_t{key.shape.block[i]} << 32 | key.shape.grid[i]);
      }
      return hash * 31 + key.shape.shared_bytes;
    }
  };
  struct KnownStream {
    Lease* lease = nullptr;
    uint64_t lane = 0;
    uint32_t id = 0;
  };

  void forget(uint64_t epoch);
  Site* add(Vendor& vendor, const Launch& launch, const Key& key);
  const KnownStream* find_stream(Vendor& vendor, StreamHandle handle, const StreamKey& key);
  Lease& find_lease(Vendor& vendor, ContextHandle handle, StreamHandle stream);
  KernelState& find_kernel(Vendor& vendor, const Launch& launch, const Context& context);

  uint64_t epoch_ = 0;
  std::unordered_map<Key, Site, Hash> sites_;
  std::unordered_map<StreamKey, KnownStream, Hash> streams_;
  std::unordered_map<WorkHandle, KernelState*> kernels_;
  std::list<Lease> leases_;
};

}  // namespace gtime
