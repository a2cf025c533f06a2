#include <alloca.h>
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <set>
#include <thread>

#include "stacks/copied_memory.hpp"
#include "stacks/native_stack.hpp"
#include "stacks/python_layout.hpp"
#include "stacks/python_text.hpp"
#include "stacks/stack_table.hpp"
#include "stacks/thread_stacks.hpp"

// Each such function keeps its own frame and its own code.
#if defined(__clang__)
#define STACKS_FRAME [[gnu::noinline, clang::disable_tail_calls]]
#else
#define STACKS_FRAME [[gnu::noipa, gnu::optimize("no-optimize-sibling-calls")]]
#endif

namespace gtime {
namespace {

using namespace std::chrono_literals;

STACKS_FRAME uint32_t identify_at_depth(ThreadStacks& stacks, int depth) {
  return depth == 0 ? stacks.identify() : identify_at_depth(stacks, depth - 1);
}

// Runs `work` from one call site, which a loop that the compiler may unroll does not promise.
template <class Work>
STACKS_FRAME void from_one_site(int times, const Work& work) {
  volatile int round = 0;
  while (round < times) {
    work(round);
    round = round + 1;
  }
}

// Makes `count` frames. Each bit of `turns` chooses the function of one, from the innermost.
template <int kTurn = 0>
STACKS_FRAME uint32_t identify_by_turns(ThreadStacks& stacks, int turns, int count) {
  if (count == 0) return stacks.identify();
  const bool is_set = count <= 16 && ((turns >> (count - 1)) & 1) != 0;
  return (is_set ? identify_by_turns<1> : identify_by_turns<0>)(stacks, turns, count - 1);
}

STACKS_FRAME uint32_t identify_below_alloca(ThreadStacks& stacks, size_t bytes) {
  void* volatile room = alloca(bytes);
  static_cast<void>(room);
  return identify_at_depth(stacks, 1);
}

template <int kWay>
STACKS_FRAME uint32_t identify_by_way(ThreadStacks& stacks, size_t bytes) {
  return identify_below_alloca(stacks, bytes);
}

// The padding moves the frames between the two allocas, and leaves the stack pointer where it is.
STACKS_FRAME uint32_t identify_between_allocas(ThreadStacks& stacks, int way, size_t padding) {
  void* volatile room = alloca(padding);
  static_cast<void>(room);
  return (way == 0 ? identify_by_way<0> : identify_by_way<1>)(stacks, 16384 - padding);
}

STACKS_FRAME uint32_t identify_realigned(ThreadStacks& stacks, size_t bytes) {
  alignas(128) volatile char aligned[128] = {};
  void* volatile room = alloca(bytes);
  static_cast<void>(room);
  return stacks.identify() + aligned[0];
}

class Stacks : public testing::Test {
 protected:
  // No test may depend on how fast the machine unwinds.
  StackTable table{1h};
  ThreadStacks stacks{table};
};

TEST(LoadedObject, DoesNotContainWhatLiesBetweenItsSegments) {
  const std::array<char, 3> memory{};
  const std::array<ElfW(Phdr), 2> headers{{{.p_type = PT_LOAD, .p_vaddr = 0, .p_memsz = 1},
                                           {.p_type = PT_LOAD, .p_vaddr = 2, .p_memsz = 1}}};
  const LoadedObject object(dl_phdr_info{.dlpi_addr = reinterpret_cast<uintptr_t>(memory.data()),
                                         .dlpi_phdr = headers.data(),
                                         .dlpi_phnum = headers.size()});
  EXPECT_TRUE(object.contains(memory.data()));
  EXPECT_FALSE(object.contains(&memory[1]));
  EXPECT_TRUE(object.contains(&memory[2]));
}

TEST_F(Stacks, ASiteKeepsItsIdAndAnotherGetsItsOwn) {
  std::set<uint32_t> first;
  std::set<uint32_t> second;
  from_one_site(5, [&](int) {
    first.insert(stacks.identify());
    second.insert(stacks.identify());
  });
  EXPECT_EQ(first, std::set<uint32_t>{1});
  EXPECT_EQ(second, std::set<uint32_t>{2});

  const StackTable::NewDefinitions added = table.take_new_definitions();
  ASSERT_EQ(added.stacks.size(), 2);
  EXPECT_NE(added.stacks[0].native.front(), added.stacks[1].native.front());
  EXPECT_EQ(added.stacks[0].native.back(), added.stacks[1].native.back());
  EXPECT_EQ(added.stacks[0].python_state, PythonState::absent);
  EXPECT_TRUE(table.take_new_definitions().stacks.empty());
}

TEST_F(Stacks, AFrameIsAnAddressInAFile) {
  identify_at_depth(stacks, 0);
  const StackTable::NewDefinitions added = table.take_new_definitions();
  const NativeFrame frame = added.stacks.at(0).native.at(0);
  const Module& program = added.modules.at(frame.module - 1);
  EXPECT_EQ(program.path, std::filesystem::read_symlink("/proc/self/exe"));
  EXPECT_EQ(program.size_bytes, std::filesystem::file_size(program.path));
  EXPECT_GT(program.modified_unix_ns, 0);
  EXPECT_EQ(program.build_id.find_first_not_of("0123456789abcdef"), std::string::npos);

  const auto function = reinterpret_cast<uintptr_t>(&identify_at_depth);
  uintptr_t in_file = 0;
  search_objects([&](const LoadedObject& object) {
    in_file = function - object.bias();
    return true;
  });
  EXPECT_GT(frame.address, in_file);
  EXPECT_LT(frame.address, in_file + 512);
}

TEST_F(Stacks, EachDepthOfARecursionIsAStack) {
  from_one_site(
      60, [&](int round) { EXPECT_EQ(identify_at_depth(stacks, round % 20), round % 20 + 1); });
  const StackTable::NewDefinitions added = table.take_new_definitions();
  ASSERT_EQ(added.stacks.size(), 20);
  EXPECT_EQ(added.stacks[19].native.size(), added.stacks[0].native.size() + 19);
}

TEST_F(Stacks, ADeepStackKeepsItsInnermostFrames) {
  EXPECT_EQ(identify_at_depth(stacks, 300), 1);
  EXPECT_EQ(identify_at_depth(stacks, 400), 1);
  EXPECT_EQ(table.take_new_definitions().stacks.at(0).native.size(), NativeStack::kMaxFrames);
}

TEST_F(Stacks, TheSizeOfAnAllocaMakesNoNewStack) {
  from_one_site(40, [&](int round) {
    const size_t bytes = size_t{16} * (1 + round % 20);
    EXPECT_EQ(identify_below_alloca(stacks, bytes), 1);
    EXPECT_EQ(identify_realigned(stacks, bytes), 2);
  });
}

TEST_F(Stacks, AStaleReturnAddressInsideAnAllocaMisleadsNothing) {
  std::array<uint32_t, 6> ids{};
  from_one_site(6, [&](int round) {
    ids[round] = identify_between_allocas(stacks, round % 2, round % 2 == 0 ? 4096 : 8192);
  });
  EXPECT_EQ(ids, (std::array<uint32_t, 6>{1, 2, 1, 2, 1, 2}));
}

TEST_F(Stacks, ThreadsAgreeOnIds) {
  std::array<std::array<uint32_t, 32>, 4> ids{};
  std::vector<std::thread> threads;
  threads.reserve(ids.size());
  for (auto& own_ids : ids) {
    threads.emplace_back([&] {
      ThreadStacks own(table);
      from_one_site(96, [&](int round) { own_ids[round % 32] = identify_by_turns(own, round, 5); });
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const auto& own_ids : ids) EXPECT_EQ(own_ids, ids[0]);
  EXPECT_EQ(table.take_new_definitions().stacks.size(), 32);
}

TEST_F(Stacks, ForgettingChangesNoId) {
  from_one_site(3, [&](int) {
    EXPECT_EQ(identify_at_depth(stacks, 2), 1);
    stacks.forget();
  });
}

ThreadStacks* stacks_of_callback = nullptr;
volatile uint32_t id_in_callback = 0;

TEST_F(Stacks, AStackEndsAtASignalHandler) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "this sanitizer allows no allocation in a handler, even after raise()";
#endif
  stacks_of_callback = &stacks;
  const auto before =
      std::signal(SIGUSR1, [](int) { id_in_callback = stacks_of_callback->identify(); });
  std::raise(SIGUSR1);
  const uint32_t first = id_in_callback;
  std::raise(SIGUSR1);
  std::signal(SIGUSR1, before);
  EXPECT_EQ(first, 1);
  EXPECT_EQ(id_in_callback, 1);
}

TEST_F(Stacks, FibersWithTheSameCallsShareAnId) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "the sanitizers do not follow swapcontext";
#endif
  stacks_of_callback = &stacks;
  std::vector<std::vector<char>> rooms(2, std::vector<char>(size_t{64} * 1024));
  from_one_site(4, [&](int round) {
    ucontext_t caller;
    ucontext_t fiber;
    getcontext(&fiber);
    fiber.uc_stack = {.ss_sp = rooms[round % 2].data(), .ss_size = rooms[0].size()};
    fiber.uc_link = &caller;
    makecontext(
        &fiber, [] { id_in_callback = identify_at_depth(*stacks_of_callback, 3); }, 0);
    id_in_callback = 0;
    swapcontext(&caller, &fiber);
    EXPECT_EQ(id_in_callback, 1);
  });
}

TEST_F(Stacks, ErrnoAndDlerrorAreKept) {
  ASSERT_EQ(dlsym(RTLD_DEFAULT, "no such symbol"), nullptr);
  errno = EDOM;
  stacks.identify();
  EXPECT_EQ(errno, EDOM);
  EXPECT_NE(dlerror(), nullptr);
}

TEST_F(Stacks, AThreadThatStartsAfreshKeepsItsIds) {
  // These share their outer frames, which saves nothing in a trie that starts at the innermost.
  constexpr int kStacks = 700;
  from_one_site(kStacks + 10, [&](int round) {
    ASSERT_EQ(identify_by_turns(stacks, round % kStacks, 240), round % kStacks + 1);
  });
}

TEST(StackSampling, WithoutTimeOnlyKnownStacksGetIds) {
  StackTable table(0ms);
  ThreadStacks stacks(table);
  from_one_site(3, [&](int) {
    EXPECT_EQ(identify_at_depth(stacks, 1), 1);
    const auto far_ahead = UnwindBudget::Clock::now() + 1h;
    table.budget().charge(far_ahead, far_ahead);
    EXPECT_EQ(identify_at_depth(stacks, 2), 0);
  });
  EXPECT_FALSE(table.is_full());
}

TEST(StackSampling, TheBudgetIsAReserveAndThenAShare) {
  UnwindBudget budget(100ms);
  UnwindBudget::Clock::time_point now;
  const auto spent_in = [&](UnwindBudget::Clock::duration period) {
    std::chrono::milliseconds spent{0};
    for (const auto end = now + period; now < end; now += 1ms) {
      if (!budget.has_time(now)) continue;
      budget.charge(now, now + 1ms);
      spent += 1ms;
    }
    return static_cast<double>(spent.count());
  };
  EXPECT_NEAR(spent_in(1s), 120, 2);
  EXPECT_NEAR(spent_in(10s), 200, 2);
  now += 1h;
  EXPECT_NEAR(spent_in(1s), 120, 2);
}

RawStack stack_of_depth(size_t depth, uint64_t address) {
  return {.native = std::vector<RawStack::Frame>(depth, {nullptr, address})};
}

TEST(StackTableLimits, AFullTableRefusesOnlyNewStacks) {
  StackTable table;
  for (uint32_t id = 1; id <= StackTable::kMaxStacks; ++id) {
    ASSERT_EQ(table.intern(stack_of_depth(1, id)), id);
  }
  EXPECT_FALSE(table.is_full());
  EXPECT_EQ(table.intern(stack_of_depth(2, 1)), 0);
  EXPECT_TRUE(table.is_full());
  EXPECT_EQ(table.intern(stack_of_depth(1, 7)), 7);
}

TEST(StackTableLimits, DeepStacksFillItSooner) {
  StackTable table;
  uint64_t count = 0;
  while (table.intern(stack_of_depth(NativeStack::kMaxFrames, count)) != 0) ++count;
  EXPECT_LE(count * NativeStack::kMaxFrames * sizeof(NativeFrame), StackTable::kMaxBytes);
  EXPECT_EQ(table.take_new_definitions().stacks.size(), count);
}

TEST(StackTableParts, PythonFramesAreSharedAndTellStacksApart) {
  StackTable table;
  const PythonFrame outer{.file = "a.py", .function = "main", .line = 9};
  const auto called_at = [&](uint32_t line) {
    return RawStack{.python = {{.file = "a.py", .function = "f", .line = line}, outer},
                    .python_state = PythonState::read};
  };
  EXPECT_EQ(table.intern(called_at(1)), 1);
  EXPECT_EQ(table.intern(called_at(2)), 2);
  EXPECT_EQ(table.intern(called_at(1)), 1);
  const StackTable::NewDefinitions added = table.take_new_definitions();
  EXPECT_EQ(added.python_frames.size(), 3);
  EXPECT_EQ(added.stacks.at(1).python, (std::vector<uint32_t>{3, 2}));
}

TEST(PythonStacks, TextOfEachWidthBecomesUtf8) {
  const auto convert = [](auto text) {
    return to_utf8({reinterpret_cast<uintptr_t>(text.data()), text.size(), sizeof text[0]});
  };
  EXPECT_EQ(convert(std::string_view("caf\xe9")), "café");
  EXPECT_EQ(convert(std::u16string_view(u"模型\xdc80")), "模型\uFFFD");
  EXPECT_EQ(convert(std::u32string_view(U"a\U00020000")), "a\U00020000");
  EXPECT_EQ(convert(std::string(2000, 'a') + "z"),
            std::string(PythonText::kMaxCharacters - 1, 'a') + "z");
}

TEST(PythonStacks, EachFormOfALineTableIsRead) {
  const std::vector<uint8_t> table = {
      0x81, 0,              // two instructions on the same line
      0xe0, 4,    9,        // two lines on
      0xf8,                 // no line
      0xe8, 0x48, 3,        // 100 lines on
      0xf0, 7,    0, 1, 2,  // three lines back
  };
  std::vector<uint32_t> lines(7);
  for (size_t at = 0; at < lines.size(); ++at) lines[at] = line_of_instruction(table, 10, at);
  EXPECT_EQ(lines, (std::vector<uint32_t>{10, 10, 12, 0, 112, 109, 0}));
}

TEST(PythonStacks, ALineTableOfPython310IsRead) {
  const std::vector<uint8_t> table = {
      4, 1,     // two instructions on the next line
      2, 0x80,  // no line
      0, 127,   // 130 lines on, in two steps
      2, 3,     //
      2, 0xfe,  // two lines back
  };
  std::vector<uint32_t> lines(6);
  for (size_t at = 0; at < lines.size(); ++at)
    lines[at] = line_of_instruction_in_3_10(table, 10, at);
  EXPECT_EQ(lines, (std::vector<uint32_t>{11, 11, 0, 141, 139, 0}));
}

TEST(PythonStacks, AnUnknownBuildIsNotGuessedAt) {
  const std::array<uint64_t, 128> runtime{};
  std::array<uint64_t, 8> code_type{};
  const auto is_known = [&](uint64_t version, uint64_t code_bytes) {
    code_type[4] = code_bytes;
    return find_python_layout(version, reinterpret_cast<uintptr_t>(runtime.data()),
                              reinterpret_cast<uintptr_t>(code_type.data()))
        .has_value();
  };
  EXPECT_TRUE(is_known(0x030c01f0, 192));
  EXPECT_FALSE(is_known(0x030c01f0, 208));
  EXPECT_FALSE(is_known(0x030c00b1, 192));
  EXPECT_FALSE(is_known(0x030d00f0, 200));  // it publishes no offsets
  EXPECT_FALSE(is_known(0x031000f0, 208));
  EXPECT_TRUE(is_known(0x030a00f0, 176));
}

TEST(CopiedMemory, ReadsAcrossPagesAndRefusesWhatIsNotMapped) {
  const auto page = static_cast<size_t>(getpagesize());
  auto* pages = static_cast<uint8_t*>(
      mmap(nullptr, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(pages + 2 * page, page, PROT_NONE);
  pages[page - 1] = 1;
  pages[page] = 2;
  const auto start = reinterpret_cast<uintptr_t>(pages);
  CopiedMemory memory;
  const std::span<const uint8_t> both = memory.bytes(start + page - 1, 2);
  EXPECT_EQ(memory.read<uint16_t>(start), 0);
  EXPECT_EQ(std::vector(both.begin(), both.end()), (std::vector<uint8_t>{1, 2}));
  EXPECT_THROW(memory.read(start + 2 * page - 4), BadMemory);
  EXPECT_THROW(memory.read(0), BadMemory);
  munmap(pages, 3 * page);
  EXPECT_EQ(memory.read<uint8_t>(start + page), 2);
  memory.forget();
  EXPECT_THROW(memory.read(start), BadMemory);
}

}  // namespace
}  // namespace gtime

#undef STACKS_FRAME
