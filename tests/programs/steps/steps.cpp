// Each argument is a step: a word of kSteps, or WORD=VALUE. Those between `thread` and `join` run
// on a thread of their own.

#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <gtime/timer.hpp>
#include <map>
#include <span>
#include <sstream>
#include <thread>

#include "rig.hpp"
#include "support/batch.hpp"
#include "support/scenario.hpp"

namespace gtime::programs {
namespace {

// A value's parts between its commas.
class Fields {
 public:
  explicit Fields(const std::string& value) {
    std::istringstream text(value);
    for (std::string field; std::getline(text, field, ',');) fields_.push_back(field);
  }
  const std::string& text(size_t at) const { return fields_.at(at); }
  uint64_t number(size_t at, uint64_t otherwise) const {
    return at < fields_.size() ? std::stoull(fields_[at]) : otherwise;
  }

 private:
  std::vector<std::string> fields_;
};

// NAME,COUNT,NS,STREAM
void launch_step(const std::string& value) {
  const Fields fields(value);
  for (uint64_t left = fields.number(1, kBatchLaunches); left > 0; --left) {
    rig::launch(fields.text(0), fields.number(2, kKernelNs), static_cast<int>(fields.number(3, 0)));
  }
}

// Waits for a line from the test, or the end of stdin.
void wait_step(const std::string& /*value*/) {
  for (char c = 0; read(STDIN_FILENO, &c, 1) == 1 && c != '\n';) {
  }
}

// As `launch`, and a wait for the GPU, again and again until such a line comes.
void serve_step(const std::string& value) {
  for (pollfd input{STDIN_FILENO, POLLIN, 0}; poll(&input, 1, 5) == 0;) {
    launch_step(value);
    rig::synchronize();
  }
  wait_step(value);
}

// FROM,TO,BYTES,COUNT,WAITS
void copy_step(const std::string& value) {
  const Fields fields(value);
  const size_t bytes = fields.number(2, 0);
  const void* from = rig::allocate(fields.text(0), bytes + 1);
  void* to = rig::allocate(fields.text(1), bytes + 1);
  for (uint64_t left = fields.number(3, kBatchLaunches); left > 0; --left) {
    if (!rig::copy(to, from, bytes, fields.number(4, 0) != 0)) fail("a copy was refused");
  }
}

// BYTES,COUNT
void fill_step(const std::string& value) {
  const Fields fields(value);
  void* to = rig::allocate("device", fields.number(0, 0));
  for (uint64_t left = fields.number(1, kBatchLaunches); left > 0; --left)
    rig::fill(to, fields.number(0, 0));
}

std::string in_letters(uint64_t number) {
  std::string text = std::to_string(number);
  for (char& digit : text) digit = static_cast<char>(digit - '0' + 'a');
  return text;
}

// COUNT,LAUNCHES_IN_EACH,digits|letters
void labels_step(const std::string& value) {
  const Fields fields(value);
  const uint64_t launches = fields.number(1, 0);
  const bool in_digits = fields.text(2) == "digits";
  for (uint64_t number = 0, count = fields.number(0, 0); number < count; ++number) {
    rig::push(("step " + (in_digits ? std::to_string(number) : in_letters(number))).c_str());
    for (uint64_t left = launches; left > 0; --left) rig::launch("work", 0, 0);
    rig::pop();
  }
}

void print_peak_kib(const std::string& /*value*/) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("%ld\n", usage.ru_maxrss);
}

void run_step(const std::string& word, const std::string& value) {
  using Value = const std::string&;
  static std::map<std::string, uint64_t> started;
  static std::map<std::string, Timer> timers;
  static const std::map<std::string, std::function<void(Value)>> kSteps = {
      {"launch", launch_step},
      {"serve", serve_step},
      {"wait", wait_step},
      {"abort", [](Value) { std::abort(); }},
      {"sites", [](Value) { rig::launch_from_three_sites(); }},
      {"sync", [](Value) { rig::synchronize(); }},
      {"sleep", [](Value ms) { sleep_ms(std::stoi(ms)); }},
      {"capture", [](Value) { rig::begin_capture(); }},
      {"captured", [](Value) { rig::end_capture(); }},
      {"replay",
       [](Value count) {
         for (int left = std::stoi(count); left > 0; --left) rig::replay();
       }},
      {"copy", copy_step},
      {"bad_copy",
       [](Value) { std::puts(rig::copy(nullptr, nullptr, 1, false) ? "taken" : "refused"); }},
      {"fill", fill_step},
      {"push", [](Value label) { rig::push(label.c_str()); }},
      {"pop", [](Value) { rig::pop(); }},
      {"start", [](Value label) { started[label] = rig::start(label.c_str()); }},
      {"stop", [](Value label) { rig::stop(started.at(label)); }},
      {"start_timer", [](Value label) { timers.try_emplace(label, label).first->second.start(); }},
      {"stop_timer", [](Value label) { timers.at(label).stop(); }},
      {"labels", labels_step},
      {"peak", print_peak_kib},
      {"profile", [](Value state) { rig::switch_profiler(state == "on"); }}};
  kSteps.at(word)(value);
}

void run_steps(std::span<const std::string> words) {
  rig::open();
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "thread") {
      const auto join = std::find(word, words.end(), "join");
      std::thread(run_steps, std::span(word + 1, join)).join();
      word = join;
      continue;
    }
    const size_t equals = word->find('=');
    run_step(word->substr(0, equals), equals == std::string::npos ? "" : word->substr(equals + 1));
  }
  rig::synchronize();
}

SCENARIO(steps) { run_steps(arguments); }

}  // namespace
}  // namespace gtime::programs
