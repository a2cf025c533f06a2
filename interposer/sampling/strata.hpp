#pragma once

#include <array>
#include <map>
#include <mutex>
#include <tuple>

#include "record/schema/schema.hpp"
#include "results/stratum.hpp"

namespace gtime {

// Sorts a process's launches into strata, the groups that are sampled at one rate. Thread-safe.
class Strata {
 public:
  // A kernel's first stratum in each range and at each call site starts by timing every launch, and
  // its others by timing one in `later_one_in`.
  Stratum& find(const Row& row, uint32_t later_one_in);
  // Makes all start by timing every launch again.
  void restart();

 private:
  using Source = std::array<uint32_t, 3>;  // a kernel, a range and a stack

  std::mutex mutex_;
  std::map<std::tuple<Source, uint32_t, uint32_t, Shape, uint32_t>, Stratum> strata_;
};

}  // namespace gtime
