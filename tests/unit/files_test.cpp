#include "os/files.hpp"

#include <gtest/gtest.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <array>
#include <thread>

#include "scratch_folder.hpp"

namespace gtime {
namespace {

// As NFS does over its quota. It holds for the calling thread alone.
bool make_close_fail() {
  std::array<sock_filter, 4> filter = {
      {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_close, 0, 1),
       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EDQUOT),
       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog program{filter.size(), filter.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

TEST(Files, AWriteThatFailsOnClosingIsAnErrorAndReplacesNothing) {
  const ScratchFolder folder;
  const std::filesystem::path file = folder.path / "file";
  create_file(file, "old");
  std::thread([&] {
    ASSERT_TRUE(make_close_fail());
    EXPECT_THROW(replace_file(file, "new"), std::system_error);
    EXPECT_THROW(append_to_file(file, ""), std::system_error);
  }).join();
  EXPECT_EQ(read_file(file), "old");
  EXPECT_FALSE(std::filesystem::exists(file.native() + std::string(kUnfinishedSuffix)));
}

TEST(Files, AReplacementCanKeepTheOldPermissions) {
  const ScratchFolder folder;
  const std::filesystem::path file = folder.path / "file";
  replace_file(file, "old", /*keep_permissions=*/true);
  std::filesystem::permissions(file, std::filesystem::perms::owner_read);
  replace_file(file, "new", /*keep_permissions=*/true);
  EXPECT_EQ(std::filesystem::status(file).permissions(), std::filesystem::perms::owner_read);
}

}  // namespace
}  // namespace gtime
