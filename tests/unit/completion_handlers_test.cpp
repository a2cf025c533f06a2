#include "hip/completion_handlers.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>

namespace gtime::hip::completion_handlers {
namespace {

// An HSA library with one signal, whose handler runs when the test says so.
class CompletionHandlers : public testing::Test {
 protected:
  CompletionHandlers() { value_ = 1; }

  static int add_one(Function* function, void* argument, int status = 0) {
    status_ = status;
    const Hsa hsa{[](Signal, int, int64_t, Function* added, void* its_argument) {
                    function_ = added;
                    argument_ = its_argument;
                    return status_;
                  },
                  [](Signal) { return value_.load(); }};
    return add(hsa, 1, kLessThan, 1, function, argument);
  }
  static bool run_it() { return function_(value_, argument_); }
  static bool is_none_due() { return await_due(std::chrono::steady_clock::now()); }
  static bool count(int64_t /*value*/, void* runs) { return ++*static_cast<int*>(runs) < 2; }

  static inline std::atomic<int64_t> value_;
  static inline Function* function_;
  static inline void* argument_;
  static inline int status_;
};

TEST_F(CompletionHandlers, OneIsDueFromItsSignalsCompletionUntilItAsksToGo) {
  int runs = 0;
  ASSERT_EQ(add_one(count, &runs), 0);
  EXPECT_TRUE(is_none_due());
  value_ = 0;
  EXPECT_FALSE(is_none_due());
  EXPECT_TRUE(run_it());
  EXPECT_FALSE(is_none_due());
  EXPECT_FALSE(run_it());
  EXPECT_TRUE(is_none_due());
  EXPECT_EQ(runs, 2);
}

TEST_F(CompletionHandlers, AWaitEndsOnlyOnceItHasReturned) {
  std::atomic<bool> has_finished = false;
  const auto slow = [](int64_t, void* finished) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    *static_cast<std::atomic<bool>*>(finished) = true;
    return false;
  };
  ASSERT_EQ(add_one(slow, &has_finished), 0);
  value_ = 0;
  const std::jthread handlers(run_it);
  EXPECT_TRUE(await_due(Deadline::max()));
  EXPECT_TRUE(has_finished);
}

TEST_F(CompletionHandlers, OneDoesNotWaitForItself) {
  ASSERT_EQ(add_one([](int64_t, void*) { return await_due(Deadline::max()); }, nullptr), 0);
  value_ = 0;
  EXPECT_FALSE(run_it());
}

TEST_F(CompletionHandlers, OneThatWasRefusedIsNotAwaited) {
  EXPECT_EQ(add_one(count, nullptr, 7), 7);
  value_ = 0;
  EXPECT_TRUE(is_none_due());
}

}  // namespace
}  // namespace gtime::hip::completion_handlers
