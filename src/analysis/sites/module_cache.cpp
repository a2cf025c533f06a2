#include "analysis/sites/module_cache.hpp"

namespace gtime {
namespace {

// A run of a test suite can have more programs than a process may have open files.
constexpr size_t kMaxOpenModules = 64;

}  // namespace

ModuleCache::Answers& ModuleCache::answers_for(const Module& module) {
  if (const auto same = by_build_id_.find(module.build_id); same != by_build_id_.end()) {
    return *same->second;
  }
  const binary::FileIdentity identity{module.path, module.build_id, module.size_bytes,
                                      module.modified_unix_ns};
  const auto [found, is_new] = by_identity_.try_emplace(identity);
  Answers& answers = found->second;
  if (is_new) {
    answers.identity = identity;
    if (open(answers).fault().empty() && !module.build_id.empty()) {
      by_build_id_[module.build_id] = &answers;
    }
  }
  return answers;
}

binary::Symbolizer& ModuleCache::open(Answers& answers) {
  if (answers.symbolizer) return *answers.symbolizer;
  if (open_count_ == kMaxOpenModules) {
    for (auto& [identity, other] : by_identity_) other.symbolizer.reset();
    open_count_ = 0;
  }
  ++open_count_;
  answers.symbolizer = std::make_unique<binary::Symbolizer>(answers.identity);
  return *answers.symbolizer;
}

void ModuleCache::note_fault(const Answers& answers) {
  const std::string& fault = answers.symbolizer->fault();
  if (!fault.empty()) faults_.try_emplace(answers.identity.path, fault);
}

const std::vector<binary::SourceFrame>& ModuleCache::frames_at(const Module& module,
                                                               uint64_t return_address) {
  Answers& answers = answers_for(module);
  const auto [frames, is_new] = answers.frames.try_emplace(return_address);
  if (is_new) {
    frames->second = open(answers).frames_at(return_address);
    note_fault(answers);
  }
  return frames->second;
}

const binary::CodeTraits& ModuleCache::traits_at(const Module& module, uint64_t return_address) {
  Answers& answers = answers_for(module);
  const auto [traits, is_new] = answers.traits.try_emplace(return_address);
  if (is_new) {
    traits->second = open(answers).traits_at(return_address);
    note_fault(answers);
  }
  return traits->second;
}

}  // namespace gtime
