#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>

#include "base/file_thread.hpp"
#include "record/attach/layout.hpp"

namespace gtime {

// The shim's end of the file that record/attach/layout.hpp describes. For the write thread.
class AttachFile {
 public:
  explicit AttachFile(FileThread& thread) : thread_(thread) {}

  // Does nothing if the system refuses, or if it would take one of the program's descriptors and
  // may not.
  void open(bool may_share_table);
  // Null until it is open.
  AttachHeader* header() const { return header_; }

  std::string read_variables();
  bool has_reader();
  // Drops all messages.
  void clear();
  // False if there is no memory for it.
  bool add_message(std::string_view frames);

 private:
  // Unless the program has closed the descriptor, which it can only in a shared table.
  template <class Work>
  void with_descriptor(const Work& work);

  FileThread& thread_;
  int descriptor_ = -1;
  struct stat identity_ {};
  AttachHeader* header_ = nullptr;
};

}  // namespace gtime
