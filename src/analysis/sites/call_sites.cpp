#include "analysis/sites/call_sites.hpp"

#include <fmt/format.h>

#include "analysis/sites/code_owners.hpp"
#include "analysis/sites/module_cache.hpp"
#include "names/python_files.hpp"
#include "names/spellings.hpp"
#include "names/text.hpp"

namespace gtime {
namespace {

constexpr size_t kMaxFileWarnings = 3;
// The shim keeps no more of a stack.
constexpr size_t kMaxPythonFrames = 128;

// The innermost of those with the best owner.
const PythonFrame* find_python_site(const std::vector<uint32_t>& stack,
                                    const std::map<uint32_t, PythonFrame>& frames) {
  const PythonFrame* best = nullptr;
  PythonOwner best_owner = PythonOwner::machinery;
  for (const uint32_t id : stack) {
    const auto found = frames.find(id);
    if (found == frames.end()) continue;
    const PythonOwner owner = owner_of_python_file(found->second.file);
    if (owner == PythonOwner::user) return &found->second;
    if (best == nullptr || owner < best_owner) {
      best = &found->second;
      best_owner = owner;
    }
  }
  return best;
}

CallSite site_of_frame(const PythonFrame& frame) {
  return {.function = frame.function,
          .file = frame.file,
          .line = frame.line,
          .language = CallSite::Language::python};
}

bool is_plumbing(const PythonFrame& frame) {
  const PythonOwner owner = owner_of_python_file(frame.file);
  return owner == PythonOwner::machinery ||
         (owner == PythonOwner::package &&
          holds_any(unqualified_name_of(frame.function), {"wrapper", "wrapped"}));
}

std::string place_text(const CallSite& site, std::string_view short_file) {
  if (site.line != 0) return fmt::format("{}:{}", short_file, site.line);
  if (site.offset) return fmt::format("{}+{:#x}", file_name_of(site.module), *site.offset);
  return site.file.empty() ? "unknown" : std::string(short_file);
}

}  // namespace

std::string site_text(const CallSite& site, std::string_view short_file) {
  return (site.lacks_python_frame ? "no Python frame; " : "") + place_text(site, short_file) +
         (site.function.empty() ? "" : " in " + site.function);
}

std::string site_text(const CallSite& site) { return site_text(site, file_name_of(site.file)); }

CallSites::CallSites() : cache_(std::make_unique<ModuleCache>()) {}
CallSites::~CallSites() = default;

CallSite CallSites::site_of(const CallStack& stack, const std::map<uint32_t, Module>& modules,
                            const std::map<uint32_t, PythonFrame>& python_frames,
                            std::string_view kernel) {
  if (stack.python_state == PythonState::unreadable) has_unreadable_python_ = true;
  if (const PythonFrame* frame = find_python_site(stack.python, python_frames)) {
    if (stack.python.size() >= kMaxPythonFrames &&
        owner_of_python_file(frame->file) != PythonOwner::user)
      has_cut_stack_ = true;
    return site_of_frame(*frame);
  }
  CallSite site = find_native_site(stack.native, modules, kernel, *cache_);
  site.lacks_python_frame = stack.python_state == PythonState::read && stack.python.empty();
  return site;
}

std::vector<CallSite> CallSites::sites_of(const ProcessRecord& record, uint32_t stack_id,
                                          std::string_view kernel) {
  const CallStack* stack = find_by_id(record.stacks, stack_id);
  if (stack == nullptr) return {CallSite()};
  const PythonFrame* innermost = find_python_site(stack->python, record.python_frames);
  if (innermost == nullptr) return {site_of(*stack, record.modules, record.python_frames, kernel)};
  std::vector<CallSite> sites;
  for (const uint32_t id : stack->python) {
    const PythonFrame* frame = find_by_id(record.python_frames, id);
    if (frame != nullptr &&
        owner_of_python_file(frame->file) == owner_of_python_file(innermost->file))
      sites.push_back(site_of_frame(*frame));
  }
  return sites;
}

std::vector<CallSite> CallSites::frames_of(const ProcessRecord& record, uint32_t stack_id,
                                           std::string_view kernel) {
  const CallStack* stack = find_by_id(record.stacks, stack_id);
  if (stack == nullptr) return {};
  if (stack->python_state == PythonState::unreadable) has_unreadable_python_ = true;
  std::vector<CallSite> frames = find_native_frames(stack->native, record.modules, kernel, *cache_);
  for (const uint32_t id : stack->python) {
    const PythonFrame* frame = find_by_id(record.python_frames, id);
    if (frame != nullptr && !is_plumbing(*frame)) frames.push_back(site_of_frame(*frame));
  }
  std::ranges::reverse(frames);
  return frames;
}

std::vector<std::string> CallSites::warnings() const {
  std::vector<std::string> warnings;
  const std::map<std::string, std::string>& faults = cache_->faults();
  for (const auto& [path, fault] : faults) {
    if (warnings.size() == kMaxFileWarnings && faults.size() > kMaxFileWarnings + 1) {
      warnings.push_back(fmt::format("sites in {} more files have no lines for such reasons",
                                     faults.size() - kMaxFileWarnings));
      break;
    }
    warnings.push_back(fmt::format("{} {}, so its sites have offsets and no lines", path, fault));
  }
  if (has_cut_stack_) {
    warnings.push_back(fmt::format(
        "gtime keeps {} Python frames of a stack, and some have no line of yours among them",
        kMaxPythonFrames));
  }
  if (has_unreadable_python_) {
    warnings.emplace_back(
        "gtime cannot read the frames of this version of Python, so the sites are in native code");
  }
  return warnings;
}

}  // namespace gtime
