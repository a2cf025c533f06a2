#pragma once

// Finds the call site of a launch: the line of the user's own code in its Python or native stack.

#include <map>
#include <memory>
#include <optional>
#include <string_view>

#include "record/folder/reader.hpp"

namespace gtime {

class ModuleCache;

// The one frame of a stack that says where a launch came from.
struct CallSite {
  enum class Language { native, python };

  std::string function;  // a plain_name, so that a template's line is one site; empty if unknown
  std::string file;      // the full path; empty if unknown
  uint32_t line = 0;
  std::string module;              // the full path; empty for Python
  std::optional<uint64_t> offset;  // the return address, set only where no line is known
  Language language = Language::native;
  bool lacks_python_frame = false;  // a native site in a process whose Python frames can be read
  auto operator<=>(const CallSite&) const = default;
};

// Short, for a table: "model.py:42 in forward", "libfoo.so+0x1a2b in bar", "app+0x1a2b", "unknown".
std::string site_text(const CallSite& site, std::string_view short_file);
std::string site_text(const CallSite& site);

// The frame that best says where a launch of `kernel` came from. Empty if no frame has a module.
CallSite find_native_site(const std::vector<NativeFrame>& stack,
                          const std::map<uint32_t, Module>& modules, std::string_view kernel,
                          ModuleCache& cache);

// All of the user's own frames, innermost first.
std::vector<CallSite> find_native_frames(const std::vector<NativeFrame>& stack,
                                         const std::map<uint32_t, Module>& modules,
                                         std::string_view kernel, ModuleCache& cache);

// Use one for a whole run, whose processes then share what is read from files.
class CallSites {
 public:
  CallSites();
  ~CallSites();

  // Frames whose ids are missing are passed over. `kernel` is the mangled name of what was
  // launched, by which nvcc's host function for it is told from the line that calls that.
  CallSite site_of(const CallStack& stack, const std::map<uint32_t, Module>& modules,
                   const std::map<uint32_t, PythonFrame>& python_frames,
                   std::string_view kernel = {});

  // For a stack of that process, or none. The rest are the lines that led there, where those are in
  // Python and have the same owner.
  std::vector<CallSite> sites_of(const ProcessRecord& record, uint32_t stack,
                                 std::string_view kernel = {});

  // The whole stack, outermost first, without the frames of frameworks, runtimes and decorators.
  std::vector<CallSite> frames_of(const ProcessRecord& record, uint32_t stack,
                                  std::string_view kernel);

  // Such as aten::addmm or cublasGemmEx; empty if there is none.
  std::string operator_of(const ProcessRecord& record, uint32_t row, uint32_t stack);

  // About the stacks so far.
  std::vector<std::string> warnings() const;

 private:
  std::unique_ptr<ModuleCache> cache_;
  bool has_unreadable_python_ = false;
  bool has_cut_stack_ = false;
};

}  // namespace gtime
