// How the thread that polls is woken, and when it keeps its core.

#include <gtest/gtest.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>

#include <thread>

#include "base/polling_thread.hpp"
#include "markers/polling_switch.hpp"
#include "os/host.hpp"

namespace gtime {
namespace {

using namespace std::chrono_literals;

cpu_set_t allowed_cores() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  return cores;
}

// Runs `work` on a thread that cannot leave its core.
void on_core(int core, const std::function<void()>& work) {
  std::jthread([&] {
    cpu_set_t only{};
    CPU_SET(core, &only);
    ASSERT_EQ(sched_setaffinity(0, sizeof only, &only), 0);
    work();
  }).join();
}

class TwoCores : public testing::Test {
 protected:
  void SetUp() override {
    const cpu_set_t allowed = allowed_cores();
    for (int core = 0; core < CPU_SETSIZE; ++core) {
      if (CPU_ISSET(core, &allowed)) cores_.push_back(core);
    }
    if (cores_.size() < 2) GTEST_SKIP() << "there is only one core";
  }

  std::vector<int> cores_;
};

// Its thread never ends, so it is never destroyed.
struct AffinityProbe {
  explicit AffinityProbe(int core) {
    thread.start("probe", [this, core] {
      const cpu_set_t allowed = allowed_cores();
      may_use_core = CPU_ISSET(core, &allowed);
      if (!may_use_core) was_kept_off = true;
      return 1h;
    });
    await_pass();
  }
  void await_pass() { EXPECT_TRUE(thread.await_pass(std::chrono::steady_clock::now() + 60s)); }

  PollingThread thread;
  std::atomic<bool> may_use_core = false;
  std::atomic<bool> was_kept_off = false;
};

TEST_F(TwoCores, AWokenThreadIsKeptOffItsWakersCoreForOnePass) {
  if (prctl(PR_GET_SECCOMP) != 0) GTEST_SKIP() << "a seccomp filter is in force";
  static AffinityProbe& probe = *new AffinityProbe(cores_[0]);
  on_core(cores_[0], [] { probe.thread.wake_on_another_core(); });
  probe.await_pass();
  probe.await_pass();
  EXPECT_TRUE(probe.was_kept_off);
  EXPECT_TRUE(probe.may_use_core);
}

TEST_F(TwoCores, UnderASeccompFilterNoAffinityIsSet) {
  static AffinityProbe& probe = *new AffinityProbe(cores_[0]);
  on_core(cores_[0], [] {
    // For this thread alone.
    sock_filter allow_all = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    const sock_fprog filter{1, &allow_all};
    ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
    probe.thread.wake_on_another_core();
  });
  probe.await_pass();
  EXPECT_FALSE(probe.was_kept_off);
}

TEST_F(TwoCores, AThreadThatWasGivenOneCoreStaysOnIt) {
  on_core(cores_[0], [&] {
    static AffinityProbe& probe = *new AffinityProbe(cores_[0]);
    probe.thread.wake_on_another_core();
    probe.await_pass();
    EXPECT_FALSE(probe.was_kept_off);
  });
}

TEST_F(TwoCores, PollingYieldsExceptToSeeAnUrgentLaunchFromAnotherCore) {
  PollingSwitch polling([](bool) {});
  const int64_t before_ns = monotonic_now_ns();
  on_core(cores_[0], [&] { polling.request(false); });
  on_core(cores_[1], [&] { EXPECT_TRUE(polling.may_yield(before_ns)); });

  on_core(cores_[0], [&] {
    polling.request(true);
    EXPECT_TRUE(polling.may_yield(before_ns));
  });
  on_core(cores_[1], [&] {
    EXPECT_FALSE(polling.may_yield(before_ns));
    EXPECT_TRUE(polling.may_yield(monotonic_now_ns() + 1'000'000'000));
  });
}

TEST_F(TwoCores, OnlyAnUrgentLaunchMovesAPollingThreadOffItsCore) {
  int moves = 0;
  PollingSwitch polling([&](bool moves_it) { moves += moves_it ? 1 : 0; });
  on_core(cores_[0], [&] {
    polling.request(false);
    polling.note_polling();
    polling.request(false);
  });
  on_core(cores_[1], [&] { polling.request(true); });
  EXPECT_EQ(moves, 0);
  on_core(cores_[0], [&] {
    polling.request(true);
    polling.request(true);
  });
  EXPECT_EQ(moves, 1);
}

}  // namespace
}  // namespace gtime
