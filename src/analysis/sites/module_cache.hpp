#pragma once

#include <map>

#include "binary/symbols/symbolizer.hpp"
#include "record/schema/call_stack.hpp"

namespace gtime {

// Symbolizes addresses in a run's programs and libraries, opening each file when it is first asked
// about. Processes share the answers, which last as long as this does.
class ModuleCache {
 public:
  const std::vector<binary::SourceFrame>& frames_at(const Module& module, uint64_t return_address);
  const binary::CodeTraits& traits_at(const Module& module, uint64_t return_address);

  // By path, what was wrong with the files that were needed.
  const std::map<std::string, std::string>& faults() const { return faults_; }

 private:
  struct Answers {
    binary::FileIdentity identity;
    std::unique_ptr<binary::Symbolizer> symbolizer;
    std::map<uint64_t, std::vector<binary::SourceFrame>> frames;
    std::map<uint64_t, binary::CodeTraits> traits;
  };

  Answers& answers_for(const Module& module);
  binary::Symbolizer& open(Answers& answers);
  void note_fault(const Answers& answers);

  std::map<binary::FileIdentity, Answers> by_identity_;
  // Only files without a fault, so that a copy elsewhere can stand in for one that is gone.
  std::map<std::string, Answers*> by_build_id_;
  std::map<std::string, std::string> faults_;
  size_t open_count_ = 0;
};

}  // namespace gtime
