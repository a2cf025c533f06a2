#include "hip/record_names.hpp"

#include <cstdlib>
#include <memory>

namespace gtime::hip {

void RecordNames::add(const std::string& mangled) {
  const uint64_t hash = hash_of_name(mangled);
  const std::lock_guard lock(mutex_);
  if (demangle_ == nullptr || !mangled_.try_emplace(hash, hash).second) return;
  int status = 0;
  const std::unique_ptr<char, decltype(&std::free)> text(
      demangle_(mangled.c_str(), nullptr, nullptr, &status), std::free);
  if (text) mangled_.try_emplace(hash_of_name(text.get()), hash);
}

void RecordNames::restore(std::vector<ActivityRecord>& records) const {
  const std::lock_guard lock(mutex_);
  for (ActivityRecord& record : records) {
    if (const auto known = mangled_.find(record.name); known != mangled_.end())
      record.name = known->second;
  }
}

}  // namespace gtime::hip
