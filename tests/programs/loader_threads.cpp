// Programs that link no driver, and whose threads use the dynamic loader at the same time.

#include <dlfcn.h>
#include <link.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <functional>
#include <thread>

#include "support/scenario.hpp"

namespace gtime::programs {
namespace {

constexpr int kRounds = 200;

// The shim looks at the loaded libraries whenever a lookup is in another than the last.
void look_up_in_turns() {
  static void* const libraries[] = {dlopen("libc.so.6", RTLD_LAZY), dlopen(nullptr, RTLD_LAZY)};
  for (void* library : libraries) {
    if (dlsym(library, "puts") == nullptr) fail("no puts");
  }
}

void call(void* library, const std::string& function) {
  void* entry = library != nullptr ? dlsym(library, function.c_str()) : nullptr;
  if (entry == nullptr) fail(dlerror());
  reinterpret_cast<int (*)()>(entry)();
}

void open_call_and_close(const std::string& path, const std::string& function, int flags) {
  void* library = dlopen(path.c_str(), flags);
  call(library, function);
  dlclose(library);
}

std::jthread repeat(const std::function<void()>& work) {
  return std::jthread([work](const std::stop_token& stop) {
    while (!stop.stop_requested()) work();
  });
}

void look_up_in_children() {
  for (int i = 0; i < kRounds; ++i) {
    if (fork() == 0) {
      look_up_in_turns();
      _exit(0);
    }
    if (int status = 0; wait(&status) < 0 || status != 0) fail("a child failed");
  }
  std::puts("done");
}

// PATH FUNCTION
SCENARIO(forks_during_loads) {
  look_up_in_turns();
  const auto loader =
      repeat([&] { open_call_and_close(arguments.at(0), arguments.at(1), RTLD_LAZY); });
  look_up_in_children();
}

// As a callback of Python's does, when the other thread holds the interpreter's lock.
SCENARIO(lookups_during_a_listing) {
  look_up_in_turns();
  const auto wait_for_lookups = [](dl_phdr_info* /*library*/, size_t /*size*/, void* /*data*/) {
    std::thread(look_up_in_turns).join();
    return 1;
  };
  dl_iterate_phdr(wait_for_lookups, nullptr);
  std::puts("done");
}

// FUNCTION PATH...: a thread for each library.
SCENARIO(plugins_come_and_go) {
  std::vector<std::jthread> threads;
  for (size_t i = 1; i < arguments.size(); ++i) {
    threads.emplace_back([&, i] {
      for (int round = 0; round < 10 * kRounds; ++round)
        open_call_and_close(arguments[i], arguments[0], RTLD_LAZY);
    });
  }
  threads.clear();
  std::puts("done");
}

// PATH FUNCTION OTHER_PATH OTHER_FUNCTION: the first is deeply bound, and is opened ten times.
SCENARIO(deep_binding_during_loads) {
  const auto loader =
      repeat([&] { open_call_and_close(arguments.at(2), arguments.at(3), RTLD_NOW); });
  for (int i = 0; i < 10; ++i)
    open_call_and_close(arguments[0], arguments[1], RTLD_NOW | RTLD_DEEPBIND);
}

// PATH FUNCTION OTHER_PATH OTHER_FUNCTION: the other comes and goes while the first is open.
SCENARIO(close_after_another) {
  void* library = dlopen(arguments.at(0).c_str(), RTLD_LAZY);
  call(library, arguments.at(1));
  open_call_and_close(arguments.at(2), arguments.at(3), RTLD_LAZY);
  dlclose(library);
  std::puts("closed");
}

}  // namespace
}  // namespace gtime::programs
