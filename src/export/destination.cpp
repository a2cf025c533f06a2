#include "export/destination.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>

#include "config/values.hpp"
#include "os/files.hpp"
#include "os/permissions.hpp"

namespace gtime {

namespace fs = std::filesystem;

Destination::Destination(fs::path name, bool overwrite)
    : name_(name == "/dev/stdout" ? kStandardOutput : std::move(name)), overwrite_(overwrite) {
  if (name_ == kStandardOutput) return;
  std::error_code error;
  const fs::file_status status = fs::status(name_, error);
  if (fs::is_directory(status) || !name_.has_filename()) fail(EISDIR);
  if (fs::is_other(status)) return;
  if (!overwrite && fs::exists(fs::symlink_status(name_, error))) refuse_to_overwrite();
  target_ = fs::weakly_canonical(fs::absolute(name_), error);
  if (!error) fs::create_directories(target_.parent_path(), error);
  if (error) fail(error.value());
  fs::path draft =
      target_.parent_path() / fmt::format(".gtime-export-{:08x}.part", std::random_device()());
  // A file that it replaces may be private.
  const mode_t mode = fs::exists(status) ? S_IRUSR | S_IWUSR : DEFFILEMODE;
  const int descriptor = ::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL, mode);
  if (descriptor < 0) fail(errno);
  close(descriptor);
  draft_ = std::move(draft);
}

Destination::~Destination() {
  if (is_file()) unlink(draft_.c_str());
}

bool Destination::wants_gzip() const { return lowercase(name_.extension().native()) == ".gz"; }

int Destination::open() const {
  const int descriptor = name_ == kStandardOutput
                             ? dup(STDOUT_FILENO)
                             : ::open((is_file() ? draft_ : name_).c_str(), O_WRONLY);
  if (descriptor < 0) fail(errno);
  return descriptor;
}

void Destination::commit() {
  if (!is_file()) return;
  if (overwrite_) copy_permissions(target_, draft_);
  // Another program may have taken the name meanwhile. NFS cannot rename without replacing.
  if (!overwrite_ && !create_file(target_, "")) refuse_to_overwrite();
  if (rename(draft_.c_str(), target_.c_str()) != 0) fail(errno);
}

void Destination::fail(int error) const {
  throw std::system_error(
      error, std::generic_category(),
      "cannot write " + (name_ == kStandardOutput ? "to stdout" : name_.native()));
}

void Destination::refuse_to_overwrite() const {
  throw std::runtime_error(
      fmt::format("{} exists; name another file with -o, or add --overwrite", name_.native()));
}

}  // namespace gtime
