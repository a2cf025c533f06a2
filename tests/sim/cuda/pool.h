#pragma once

#include <deque>
#include <unordered_set>
#include <vector>

#include "failure.h"

namespace gtime::sim {

// Objects whose address is their handle. The last handle freed is the first handed out again, so
// that anything which caches by handle goes wrong at once.
template <class T, class Handle>
class Pool {
 public:
  T& create() {
    if (free_.empty()) free_.push_back(&slots_.emplace_back());
    T* object = free_.back();
    live_.insert(object);
    free_.pop_back();
    return *object;
  }

  void destroy(T& object) {
    live_.erase(&object);
    object = T{};
    free_.push_back(&object);
  }

  // Goes backwards, so that the same creations afterwards get the same handles.
  template <class Predicate>
  void destroy_if(Predicate doomed) {
    for (auto slot = slots_.rbegin(); slot != slots_.rend(); ++slot) {
      if (live_.contains(&*slot) && doomed(*slot)) destroy(*slot);
    }
  }

  template <class Visitor>
  void for_each(Visitor visit) {
    for (T& slot : slots_) {
      if (live_.contains(&slot)) visit(slot);
    }
  }

  T* find(Handle handle) const {
    T* object = reinterpret_cast<T*>(handle);
    return live_.contains(object) ? object : nullptr;
  }

  T& get(Handle handle, CUresult if_dead = CUDA_ERROR_INVALID_HANDLE) const {
    T* object = find(handle);
    if (object == nullptr) fail(if_dead);
    return *object;
  }

  static Handle handle(T& object) { return reinterpret_cast<Handle>(&object); }

 private:
  std::deque<T> slots_;
  std::unordered_set<T*> live_;
  std::vector<T*> free_;
};

}  // namespace gtime::sim
