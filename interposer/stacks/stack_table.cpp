#include "stacks/stack_table.hpp"

#include <functional>
#include <string>
#include <utility>

#include "base/hash.hpp"

namespace gtime {
namespace {

uint64_t mix_text(uint64_t hash, const std::string& text) {
  return mix(hash, std::hash<std::string>{}(text));
}

uint64_t content_hash(const Module& module) {
  const uint64_t names = mix_text(mix_text(0, module.path), module.build_id);
  return mix(mix(names, module.size_bytes), module.modified_unix_ns);
}

uint64_t content_hash(const PythonFrame& frame) {
  return mix(mix_text(mix_text(0, frame.file), frame.function), frame.line);
}

size_t bytes_held(const Module& module) {
  return sizeof module + module.path.size() + module.build_id.size();
}

size_t bytes_held(const PythonFrame& frame) {
  return sizeof frame + frame.file.size() + frame.function.size();
}

size_t bytes_held(const CallStack& stack) {
  return sizeof stack + stack.native.size() * sizeof(NativeFrame) +
         stack.python.size() * sizeof(uint32_t) + stack.operators.size() * sizeof(std::string);
}

struct StackHashes {
  explicit StackHashes(const RawStack& raw) {
    whole = mix(raw.native.size() << 8 | (raw.is_no_grad ? 1 : 0),
                static_cast<uint64_t>(raw.python_state));
    for (const RawStack::Frame& frame : raw.native) {
      modules.push_back(frame.module != nullptr ? content_hash(*frame.module) : 0);
      whole = mix(mix(whole, modules.back()), frame.address);
    }
    for (const PythonFrame& frame : raw.python) {
      python_frames.push_back(content_hash(frame));
      whole = mix(whole, python_frames.back());
    }
  }

  uint64_t whole;
  std::vector<uint64_t> modules;  // of each native frame
  std::vector<uint64_t> python_frames;
};

}  // namespace

// The id is known only once its definition has been added, so a failed allocation leaves no id
// undefined.
template <class Definition>
uint32_t StackTable::Index::define(uint64_t hash, const Definition& definition,
                                   std::vector<Definition>& added) {
  if (const auto known = ids.find(hash); known != ids.end()) return known->second;
  added.push_back(definition);
  added.back().id = ++last_id;
  bytes += bytes_held(definition);
  ids.emplace(hash, last_id);
  return last_id;
}

uint32_t StackTable::intern(const RawStack& raw) {
  const StackHashes hashes(raw);
  const std::lock_guard lock(mutex_);
  if (const auto known = stacks_.ids.find(hashes.whole); known != stacks_.ids.end()) {
    return known->second;
  }
  // The last stack may take the table over its bytes, but its depth and names are capped.
  if (stacks_.last_id == kMaxStacks ||
      modules_.bytes + python_frames_.bytes + stacks_.bytes >= kMaxBytes) {
    is_full_ = true;
    return 0;
  }
  CallStack stack{.python_state = raw.python_state,
                  .operators = raw.operators,
                  .autograd_node = raw.autograd_node,
                  .is_no_grad = raw.is_no_grad};
  for (size_t depth = 0; depth < raw.native.size(); ++depth) {
    const auto& [module, address, object] = raw.native[depth];
    stack.native.push_back(
        {module != nullptr ? modules_.define(hashes.modules[depth], *module, new_.modules) : 0,
         address});
  }
  for (size_t depth = 0; depth < raw.python.size(); ++depth) {
    stack.python.push_back(
        python_frames_.define(hashes.python_frames[depth], raw.python[depth], new_.python_frames));
  }
  return stacks_.define(hashes.whole, stack, new_.stacks);
}

StackTable::NewDefinitions StackTable::take_new_definitions() {
  const std::lock_guard lock(mutex_);
  return std::exchange(new_, {});
}

}  // namespace gtime
