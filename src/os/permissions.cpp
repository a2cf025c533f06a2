#include "os/permissions.hpp"

#include <fmt/format.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

namespace gtime {
namespace {

bool copy_owner_or_group(const struct stat& old, const char* replacement) {
  constexpr auto kSameOwner = static_cast<uid_t>(-1);
  return lchown(replacement, old.st_uid, old.st_gid) == 0 ||
         lchown(replacement, kSameOwner, old.st_gid) == 0;
}

bool copy_access_list(const char* old, const char* replacement) {
  constexpr const char* kName = "system.posix_acl_access";
  std::string list(XATTR_SIZE_MAX, '\0');
  const ssize_t size = getxattr(old, kName, list.data(), list.size());
  if (size > 0) return lsetxattr(replacement, kName, list.data(), size, 0) == 0;
  // It may have inherited one from its folder.
  lremovexattr(replacement, kName);
  return true;
}

}  // namespace

void copy_permissions(const std::filesystem::path& old, const std::filesystem::path& replacement) {
  struct stat status {};
  if (stat(old.c_str(), &status) != 0) return;
  mode_t mode = status.st_mode & ACCESSPERMS;
  // The group's bits would be for other users than before.
  if (!copy_owner_or_group(status, replacement.c_str()) ||
      !copy_access_list(old.c_str(), replacement.c_str()))
    mode &= ~S_IRWXG;
  // Some file systems, as FAT, have one mode for all files.
  if (chmod(replacement.c_str(), mode) != 0 && errno != EPERM && errno != ENOTSUP)
    throw fmt::system_error(errno, "cannot keep the permissions of {}", old.native());
}

}  // namespace gtime
