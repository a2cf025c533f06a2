#pragma once

#include <memory>
#include <optional>

#include "inject/remote_process.hpp"
#include "record/attach/layout.hpp"

namespace gtime::attach {

// The command's end of the file that record/attach/layout.hpp describes. The recording ends with
// it.
class Connection {
 public:
  // No value if the process has no such file yet. Throws inject::Refusal.
  static std::optional<Connection> find(pid_t pid);

  pid_t pid() const { return pid_; }
  // False once the process has ended, or has become another program.
  bool is_alive() const;

  // Throws inject::Refusal.
  void request(const std::string& variables, bool is_paused);
  bool is_accepted() const { return header_->accepted == request_; }
  void set_paused(bool is_paused) { header_->is_paused = is_paused; }
  void request_end() { header_->end_request = request_; }

  // Those that have come since the last call.
  std::vector<std::string> take_messages();

 private:
  struct Unmap {
    void operator()(AttachHeader* header) const;
  };

  Connection(pid_t pid, std::filesystem::path link, Descriptor file);

  pid_t pid_;
  std::filesystem::path link_;
  Descriptor file_;
  std::unique_ptr<AttachHeader, Unmap> header_;
  uint32_t request_ = 0;
};

}  // namespace gtime::attach
