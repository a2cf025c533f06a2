// Device memory is host memory. No kernel reads it, so data moves when its command is queued.

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "api.h"
#include "internal.h"

namespace gtime::sim {
namespace {

enum class Wait { kNo, kYes };

CUdeviceptr address_of(const void* data) { return reinterpret_cast<CUdeviceptr>(data); }

// Null unless the whole range lies in one allocation.
std::byte* find_range(CUdeviceptr address, size_t bytes) {
  const auto after = driver().allocations.upper_bound(address);
  if (after == driver().allocations.begin()) return nullptr;
  const auto& [start, allocation] = *std::prev(after);
  const size_t offset = address - start;
  const bool inside = offset < allocation.bytes && bytes <= allocation.bytes - offset;
  return inside ? allocation.data + offset : nullptr;
}

std::byte* range(CUdeviceptr address, size_t bytes) {
  return &required(find_range(address, bytes));
}

void* allocate(size_t bytes, bool on_host) {
  require(bytes > 0);
  const Lock lock = lock_driver();
  Context& context = current_context();
  check_unsafe_call();
  require(bytes <= kMemoryBytes, CUDA_ERROR_OUT_OF_MEMORY);
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(data != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY);
  driver().allocations[address_of(data)] = {static_cast<std::byte*>(data), bytes, &context.root(),
                                            on_host};
  return data;
}

// Freeing waits for the whole context, as on a card.
void release(CUdeviceptr address, bool on_host) {
  if (address == 0) return;
  Lock lock = lock_driver();
  const auto found = driver().allocations.find(address);
  require(found != driver().allocations.end() && found->second.on_host == on_host);
  const Allocation allocation = found->second;
  require_healthy(*allocation.context);
  check_unsafe_call();
  munmap(allocation.data, allocation.bytes);
  driver().allocations.erase(found);
  finish(lock, *allocation.context, allocation.context->done_ns);
}

// The range is looked up each time the data moves, since a graph can outlive it.
template <class Move>
void transfer(CUgraphNodeType type, CUdeviceptr address, size_t bytes, CUstream handle, Wait wait,
              Move move) {
  Lock lock = lock_driver();
  Stream& stream = stream_with_room(lock, handle);
  if (wait == Wait::kYes) check_not_capturing(stream);
  if (bytes == 0) return;
  range(address, bytes);
  const int64_t end_ns =
      submit(stream, {.type = type,
                      .duration_ns = static_cast<int64_t>(bytes) / kCopyBytesPerNs,
                      .move_data = [=] { move(range(address, bytes)); }});
  if (wait == Wait::kYes) finish(lock, *stream.context, end_ns);
}

void upload(CUdeviceptr to, const void* from, size_t bytes, CUstream stream, Wait wait) {
  require(from != nullptr || bytes == 0);
  transfer(CU_GRAPH_NODE_TYPE_MEMCPY, to, bytes, stream, wait,
           [=](std::byte* data) { std::memmove(data, from, bytes); });
}

void download(void* to, CUdeviceptr from, size_t bytes, CUstream stream, Wait wait) {
  require(to != nullptr || bytes == 0);
  transfer(CU_GRAPH_NODE_TYPE_MEMCPY, from, bytes, stream, wait,
           [=](std::byte* data) { std::memmove(to, data, bytes); });
}

// On a card even the forms without a stream return before the fill is done.
template <class T>
void fill(CUdeviceptr to, T value, size_t count, CUstream stream) {
  require(to % sizeof(T) == 0 && count <= kMemoryBytes);
  transfer(CU_GRAPH_NODE_TYPE_MEMSET, to, count * sizeof(T), stream, Wait::kNo,
           [=](std::byte* data) { std::fill_n(reinterpret_cast<T*>(data), count, value); });
}

}  // namespace

bool is_allocated(CUdeviceptr address) { return find_range(address, 1) != nullptr; }

void free_memory_of(const Context& context) {
  std::erase_if(driver().allocations, [&](const auto& entry) {
    const Allocation& allocation = entry.second;
    if (allocation.context != &context) return false;
    munmap(allocation.data, allocation.bytes);
    return true;
  });
}

void memory_allocate(CUdeviceptr* address, size_t bytes) {
  CUdeviceptr& result = required(address);
  result = address_of(allocate(bytes, false));
}

void memory_free(CUdeviceptr address) { release(address, false); }

void host_allocate(void** data, size_t bytes) {
  void*& result = required(data);
  result = allocate(bytes, true);
}

void host_allocate_with_flags(void** data, size_t bytes, unsigned /*flags*/) {
  host_allocate(data, bytes);
}

void host_free(void* data) { release(address_of(data), true); }

void copy_to_device(CUdeviceptr to, const void* from, size_t bytes) {
  upload(to, from, bytes, nullptr, Wait::kYes);
}

void copy_to_device_async(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  upload(to, from, bytes, stream, Wait::kNo);
}

void copy_to_host(void* to, CUdeviceptr from, size_t bytes) {
  download(to, from, bytes, nullptr, Wait::kYes);
}

void copy_to_host_async(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  download(to, from, bytes, stream, Wait::kNo);
}

void fill_bytes(CUdeviceptr to, unsigned char value, size_t count) {
  fill(to, value, count, nullptr);
}

void fill_bytes_async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
  fill(to, value, count, stream);
}

void fill_words(CUdeviceptr to, unsigned value, size_t count) { fill(to, value, count, nullptr); }

void fill_words_async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
  fill(to, value, count, stream);
}

}  // namespace gtime::sim
