#pragma once

#include <chrono>
#include <csignal>
#include <filesystem>
#include <string>
#include <vector>

namespace gtime::doctor {

struct ChildEnd {
  std::string failure;  // empty after status 0; else such as "died by signal 11 (...)"
  std::string output;
  std::string errors;
};

// The temporary folder of gtime doctor, and the child processes that work in it. A signal that
// would end this process waits until the child and the folder are gone.
class Workspace {
 public:
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  const std::filesystem::path& folder() const { return folder_; }

  // Runs this program again, and kills it at the timeout. Throws if a signal interrupts it.
  ChildEnd run_self(std::vector<std::string> arguments, std::chrono::seconds timeout) const;

 private:
  std::filesystem::path folder_;
  sigset_t watched_{};
  sigset_t original_mask_{};
};

}  // namespace gtime::doctor
