#pragma once

#include <filesystem>

namespace gtime {

// The file, pipe or stdout that an export goes to. A file is written under another name, and
// appears only on commit, with the permissions of any that it replaces; unless that is reached,
// nothing is left. Everything here throws, naming the file.
class Destination {
 public:
  static constexpr const char* kStandardOutput = "-";

  Destination(std::filesystem::path name, bool overwrite);
  Destination(const Destination&) = delete;
  Destination& operator=(const Destination&) = delete;
  ~Destination();

  const std::filesystem::path& name() const { return name_; }
  // False for stdout, a pipe or a device, which are written as they are.
  bool is_file() const { return !draft_.empty(); }
  const std::filesystem::path& draft() const { return draft_; }
  bool wants_gzip() const;

  // The caller closes it.
  int open() const;
  void commit();
  [[noreturn]] void fail(int error) const;

 private:
  [[noreturn]] void refuse_to_overwrite() const;

  std::filesystem::path name_;
  std::filesystem::path target_;  // with links followed
  std::filesystem::path draft_;
  bool overwrite_;
};

}  // namespace gtime
