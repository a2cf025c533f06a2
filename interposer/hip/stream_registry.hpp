#pragma once

#include <cstdint>
#include <mutex>
#include <unordered_map>
#include <vector>

namespace gtime::hip {

// Keeps what HIP does not tell of its streams. It reuses their handles and, before ROCm 7.1, gives
// them no ids. And some streams run in one order: the null stream with the blocking ones, and any
// that share a hardware queue, which it arranges without saying once a device has more streams than
// queues.
class StreamRegistry {
 public:
  void remove(const void* stream) noexcept;
  void remove_all(int device) noexcept;

  // These two may throw std::bad_alloc. The first numbers a stream that is new to it.
  uint64_t add(const void* stream, int device, bool is_blocking = true);
  // Notes a launch on it too.
  bool shares_order(const void* stream, int device);

  // The created ones, and last the null stream if it has had a launch.
  std::vector<void*> handles(int device);
  // Only their own threads can query those.
  bool has_per_thread_streams(int device);

 private:
  struct Stream {
    uint64_t id = 0;
    int device = 0;
    bool is_blocking = true;
  };
  struct Device {
    uint32_t streams = 1;  // the null stream
    bool may_share_queues = false;
    bool has_per_thread_streams = false;
    bool has_launched_on_null = false;
    bool has_launched_on_blocking = false;

    bool orders_blocking_streams() const {
      return has_launched_on_null && has_launched_on_blocking;
    }
  };

  void count_new_stream(int device);
  void count_this_threads_stream(int device);

  std::mutex mutex_;
  std::unordered_map<const void*, Stream> streams_;
  std::unordered_map<int, Device> devices_;
  uint64_t last_id_ = 0;
};

}  // namespace gtime::hip
