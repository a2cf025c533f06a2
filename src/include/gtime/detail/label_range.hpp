#pragma once

// Shows a timer's label as a range under gtime-run. Without the preload these two are null.

#include <cstddef>
#include <cstdint>
#include <string>

#ifdef __ELF__
extern "C" {
__attribute__((weak, visibility("default"))) std::uint64_t gtime_start_range(const char* label,
                                                                             std::size_t bytes);
__attribute__((weak, visibility("default"))) void gtime_end_range(std::uint64_t id);
}
#endif

namespace gtime {
namespace timer_detail {

class LabelRange {
 public:
  LabelRange() = default;
  LabelRange(const LabelRange&) = delete;
  LabelRange& operator=(const LabelRange&) = delete;
  ~LabelRange() { end(); }

  void begin(const std::string& label) noexcept {
    end();
#ifdef __ELF__
    if (gtime_start_range && !label.empty()) id_ = gtime_start_range(label.data(), label.size());
#else
    static_cast<void>(label);
#endif
  }

  void end() noexcept {
#ifdef __ELF__
    if (id_ != 0) gtime_end_range(id_);
#endif
    id_ = 0;
  }

 private:
  std::uint64_t id_ = 0;
};

}  // namespace timer_detail
}  // namespace gtime
