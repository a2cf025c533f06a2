// Picks the user's frame from a native stack, past the driver, the runtime and nvcc's stubs.

#include <algorithm>
#include <utility>

#include "analysis/sites/call_sites.hpp"
#include "analysis/sites/code_owners.hpp"
#include "analysis/sites/module_cache.hpp"

namespace gtime {
namespace {

// nvcc puts at most a helper, a stub, a wrapper and the kernel's host function below a launch.
constexpr size_t kMaxStubFrames = 4;

class NativeSiteFinder {
 public:
  NativeSiteFinder(const std::vector<NativeFrame>& stack, const std::map<uint32_t, Module>& modules,
                   ModuleCache& cache)
      : cache_(cache) {
    for (const NativeFrame& frame : stack) {
      const auto found = modules.find(frame.module);
      if (found == modules.end()) continue;
      calls_.push_back({&found->second, frame.address, owner_of_module(found->second.path)});
    }
  }

  CallSite find(std::string_view kernel) {
    // A framework launches everything from a few templates, so its caller says more.
    std::optional<CallSite> in_framework;
    for (size_t at = first_past_vendor(); at < calls_.size(); ++at) {
      const ModuleOwner owner = calls_[at].owner;
      if (owner == ModuleOwner::interpreter && in_framework) break;
      if (owner == ModuleOwner::vendor || owner == ModuleOwner::system) continue;
      for (const binary::SourceFrame& source : sources(at)) {
        if (is_toolkit_code(source)) continue;
        // Only once: the function that launches a kernel may have its name too.
        if (!kernel.empty() && is_host_side_of(source.function, std::exchange(kernel, {})))
          continue;
        if (owner != ModuleOwner::framework || is_autograd_step(source.function)) {
          return site(at, source);
        }
        if (!in_framework) in_framework = site(at, source);
      }
    }
    return in_framework ? *in_framework : outermost();
  }

  std::vector<CallSite> find_all(std::string_view kernel) {
    std::vector<CallSite> frames;
    for (size_t at = first_past_vendor(); at < calls_.size(); ++at) {
      if (calls_[at].owner != ModuleOwner::user) continue;
      for (const binary::SourceFrame& source : sources(at)) {
        if (is_toolkit_code(source) || source.function.plain == "_start") continue;
        if (kernel.empty() || !is_host_side_of(source.function, std::exchange(kernel, {})))
          frames.push_back(site(at, source));
      }
    }
    return frames;
  }

 private:
  struct Call {
    const Module* module;
    uint64_t address;
    ModuleOwner owner;
  };

  const std::vector<binary::SourceFrame>& sources(size_t at) {
    return cache_.frames_at(*calls_[at].module, calls_[at].address);
  }
  const binary::CodeTraits& traits(size_t at) {
    return cache_.traits_at(*calls_[at].module, calls_[at].address);
  }
  CallSite site(size_t at, const binary::SourceFrame& source) const {
    const uint32_t line = source.file.empty() ? 0 : source.line;
    return {source.function.plain, source.file, line, calls_[at].module->path,
            line == 0 ? std::optional(calls_[at].address) : std::nullopt};
  }
  bool is_nameless(size_t at) { return sources(at).back().function.full.empty(); }

  // For a thread of the vendor's own, or a stack that was cut short.
  CallSite outermost() {
    if (calls_.empty()) return {};
    size_t at = calls_.size() - 1;
    while (at > 0 && calls_[at].owner == ModuleOwner::system) --at;
    return site(at, sources(at).back());
  }

  size_t first_past_vendor() {
    size_t first = 0;
    while (first < calls_.size() && calls_[first].owner == ModuleOwner::vendor) ++first;
    // What the vendor links into a module has no lines, and whatever names it likes.
    size_t end = first;
    while (end < calls_.size() && calls_[end].module == calls_[first].module &&
           sources(end).back().file.empty()) {
      ++end;
    }
    for (size_t at = end; at > first; --at) {
      if (is_vendor_entry(sources(at - 1).back().function.full))
        return past_nameless_stubs(at, end);
    }
    // A runtime in a library of its own has been passed already.
    if (first == 0) first = past_nameless_runtime(end);
    // Without a runtime there is no stub, and a function may take its own address for any reason.
    return first == 0 ? 0 : past_nameless_stubs(first, end);
  }

  // Each function of the runtime's interface quotes its own name, to tell profilers. Its caller may
  // quote it too, in a message, so the innermost counts. None of them calls the driver directly.
  size_t past_nameless_runtime(size_t end) {
    for (size_t at = 1; at < end && is_nameless(at); ++at) {
      if (std::ranges::any_of(traits(at).quoted_names, is_runtime_entry)) return at + 1;
    }
    return 0;
  }

  // nvcc's stub tells the runtime which kernel it means by the address of the host function. That
  // is the stub itself, or jumps to it, or has called it.
  size_t past_nameless_stubs(size_t first, size_t end) {
    end = std::min(end, first + kMaxStubFrames);
    for (size_t stub = first; stub < std::min(end, first + 2) && is_nameless(stub); ++stub) {
      const std::vector<uint64_t>& taken = traits(stub).functions_taken;
      for (size_t host = stub; host < end && is_nameless(host); ++host) {
        if (std::ranges::find(taken, traits(host).start) != taken.end()) return host + 1;
      }
    }
    return first;
  }

  ModuleCache& cache_;
  std::vector<Call> calls_;
};

}  // namespace

CallSite find_native_site(const std::vector<NativeFrame>& stack,
                          const std::map<uint32_t, Module>& modules, std::string_view kernel,
                          ModuleCache& cache) {
  return NativeSiteFinder(stack, modules, cache).find(kernel);
}

std::vector<CallSite> find_native_frames(const std::vector<NativeFrame>& stack,
                                         const std::map<uint32_t, Module>& modules,
                                         std::string_view kernel, ModuleCache& cache) {
  return NativeSiteFinder(stack, modules, cache).find_all(kernel);
}

}  // namespace gtime
