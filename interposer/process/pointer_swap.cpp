#include "process/pointer_swap.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <vector>

#include "base/file_thread.hpp"
#include "loader/hook.hpp"
#include "loader/link_chain.hpp"
#include "os/descriptors.hpp"
#include "os/memory_map.hpp"

namespace gtime {
namespace {

// The pages that are searched at a time, under a lock that the program's threads may need.
constexpr size_t kPagesAtOnce = 256;

// The real functions behind all hooks.
class RealFunctions {
 public:
  RealFunctions() {
    for (HookList* const* list = kHookLists; *list != nullptr; ++list) {
      const LoadedCopies copies((*list)->library);
      for (size_t i = 0; i < copies.size(); ++i) add_copy(**list, library_containing(copies.at(i)));
    }
  }

  bool empty() const { return by_address_.empty(); }

  // For words of the library whose dynamic section is at `library`.
  void swap_within(AddressRange range, const void* library) const {
    // NOLINTBEGIN(performance-no-int-to-ptr)
    for (uintptr_t at = range.begin; at + sizeof at <= range.end; at += sizeof at) {
      auto* word = reinterpret_cast<void**>(at);
      void* value = __atomic_load_n(word, __ATOMIC_RELAXED);
      if (!extent_.contains(value)) continue;
      const auto known = by_address_.find(value);
      // A library's calls of its own functions are none of the program's.
      if (known == by_address_.end() || known->second.library == library) continue;
      __atomic_compare_exchange_n(word, &value, wrap(*known->second.hook, value), false,
                                  __ATOMIC_RELEASE, __ATOMIC_RELAXED);
    }
    // NOLINTEND(performance-no-int-to-ptr)
  }

 private:
  struct Function {
    Hook* hook;
    const void* library;
  };

  void add_copy(HookList& list, const link_map* copy) {
    if (copy == nullptr) return;
    const auto add = [&](Hook& hook, void* real) {
      if (real == nullptr) return;
      const auto address = reinterpret_cast<uintptr_t>(real);
      extent_ = {empty() ? address : std::min(extent_.begin, address),
                 std::max(extent_.end, address + 1)};
      by_address_.try_emplace(real, Function{&hook, copy->l_ld});
    };
    for (Hook& hook : std::span(list.hooks, list.size)) add(hook, find_in_library(copy, hook.name));
    if (list.for_each_resolved != nullptr) list.for_each_resolved(copy, add);
  }

  std::unordered_map<void*, Function> by_address_;
  AddressRange extent_;
};

// A page that was never written holds no pointer. Most of the hundreds of megabytes in NVIDIA's
// libraries are such, and reading them would bring them in from the disk. See proc_pid_pagemap(5).
bool may_be_written(uint64_t pagemap_entry) {
  const auto has_bit = [&](int bit) { return (pagemap_entry >> bit & 1) != 0; };
  constexpr int kPresent = 63;
  constexpr int kSwapped = 62;
  constexpr int kOfFile = 61;
  return has_bit(kSwapped) || (has_bit(kPresent) && !has_bit(kOfFile));
}

// Of one library, which may be unloaded meanwhile.
struct WritableData {
  const void* library;
  AddressRange range;

  static WritableData of(const LoadedObject& object) {
    return {object.address(), object.segments(PT_LOAD, PF_W)};
  }
  bool are_of(const LoadedObject& object) const {
    return object.address() == library && of(object).range.end == range.end;
  }
};

void swap_in_pages(const RealFunctions& functions, const WritableData& data, AddressRange range,
                   const Descriptor& pagemap) {
  const auto page_bytes = static_cast<uintptr_t>(getpagesize());
  std::array<uint64_t, kPagesAtOnce> entries{};
  for (uintptr_t first = range.begin / page_bytes; first * page_bytes < range.end;
       first += entries.size()) {
    const auto offset = static_cast<off_t>(first * sizeof entries[0]);
    if (pread(pagemap.get(), entries.data(), sizeof entries, offset) != sizeof entries)
      entries.fill(~uint64_t{0});
    search_objects([&](const LoadedObject& object) {
      if (!data.are_of(object)) return false;
      for (size_t i = 0; i < entries.size(); ++i) {
        const uintptr_t page = (first + i) * page_bytes;
        if (!may_be_written(entries[i])) continue;
        functions.swap_within({std::max(page, range.begin), std::min(page + page_bytes, range.end)},
                              data.library);
      }
      return true;
    });
  }
}

}  // namespace

void swap_pointers(std::span<void** const> pointers) {
  const RealFunctions functions;
  for (void** pointer : pointers) {
    const auto address = reinterpret_cast<uintptr_t>(pointer);
    functions.swap_within({address, address + sizeof address}, nullptr);
  }
}

void swap_kept_pointers() {
  const RealFunctions functions;
  if (functions.empty()) return;
  std::vector<WritableData> all;
  for_each_object([&](const LoadedObject& object) {
    if (object.address() != shim_object().address()) all.push_back(WritableData::of(object));
  });
  FileThread().run([&] {
    const Descriptor pagemap(open("/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC));
    // The loader, or the program, may have protected a part.
    for (const Mapping& mapping : read_memory_map("/proc/thread-self")) {
      if (!mapping.is_writable || mapping.is_shared) continue;
      for (const WritableData& data : all) {
        const uintptr_t begin = std::max(mapping.begin, data.range.begin);
        const AddressRange range{(begin + sizeof begin - 1) / sizeof begin * sizeof begin,
                                 std::min(mapping.end, data.range.end)};
        if (range.begin < range.end) swap_in_pages(functions, data, range, pagemap);
      }
    }
  });
}

}  // namespace gtime
