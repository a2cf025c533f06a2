#pragma once

#include <cstdint>
#include <mutex>
#include <unordered_map>

namespace gtime::hip {

// What HIP does not tell of its streams. It reuses their handles and, before ROCm 7.1, gives them
// no ids. And once a device has more streams than hardware queues, it puts several on one queue,
// where their commands run in one order, without saying which. All but the first two may throw
// std::bad_alloc.
class StreamBook {
 public:
  void remove(const void* stream) noexcept;
  void remove_all(int device) noexcept;

  // Numbers a stream that is new to it.
  uint64_t add(const void* stream, int device);
  void add_this_threads_stream(int device);
  bool may_share_queues(int device);

 private:
  struct Stream {
    uint64_t id = 0;
    int device = 0;
  };
  struct Device {
    uint32_t streams = 1;  // the null stream
    bool may_share_queues = false;
  };

  void count_new_stream(int device);

  std::mutex mutex_;
  std::unordered_map<const void*, Stream> streams_;
  std::unordered_map<int, Device> devices_;
  uint64_t last_id_ = 0;
};

}  // namespace gtime::hip
