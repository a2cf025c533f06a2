#pragma once

#include <link.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace gtime {

// The program or a library, as it lies in memory. Valid while that is loaded.
class Image {
 public:
  explicit Image(const dl_phdr_info& info);

  bool contains(uintptr_t address) const { return address >= begin_ && address < end_; }
  uintptr_t begin() const { return begin_; }
  uintptr_t end() const { return end_; }
  uintptr_t bias() const { return bias_; }  // what loading added to the file's addresses
  std::string_view name() const { return name_; }
  std::string build_id() const;

  // The address of a symbol that it defines, or 0. Unlike dlsym, this waits for no constructor
  // and leaves dlerror alone.
  uintptr_t find_export(std::string_view symbol) const;

 private:
  template <class T>
  const T* table(int64_t tag) const;

  uintptr_t bias_;
  const char* name_;
  std::span<const ElfW(Phdr)> segments_;
  uintptr_t begin_ = UINTPTR_MAX;
  uintptr_t end_ = 0;
};

// Goes through the images, the program first, until `is_wanted` says yes. That runs under a lock
// of the dynamic loader, and must not throw.
template <class IsWanted>
void search_images(IsWanted is_wanted) {
  const auto call = [](dl_phdr_info* info, size_t /*size*/, void* function) {
    return (*static_cast<IsWanted*>(function))(Image(*info)) ? 1 : 0;
  };
  dl_iterate_phdr(call, &is_wanted);
}

// Since the process began.
struct ImageCounts {
  uint64_t loads = 0;
  uint64_t unloads = 0;
};

ImageCounts count_images();

}  // namespace gtime
