#pragma once

// Random graphs, as host-side models (model.hpp), that have no races, and random changes that add
// none.

#include <cuda.h>

#include <random>
#include <vector>

#include "model.hpp"

namespace gtime::programs {

// The standard distributions differ between libraries, and a seed must mean one thing.
class Rng {
 public:
  explicit Rng(uint64_t seed) : engine_(seed) {}

  uint64_t any() { return engine_(); }
  size_t below(size_t limit) { return any() % limit; }
  size_t between(size_t min, size_t max) { return min + below(max - min + 1); }
  bool one_in(size_t count) { return below(count) == 0; }

  template <class Range>
  auto pick(const Range& choices) {
    return choices[below(std::size(choices))];
  }

 private:
  std::mt19937_64 engine_;
};

class Generator {
 public:
  Generator(Rng& rng, const std::vector<Kernel>& kernels, Cells& cells)
      : rng_(rng), kernels_(kernels), cells_(cells) {}
  Generator(const Generator&) = delete;
  Generator& operator=(const Generator&) = delete;
  ~Generator();

  Model make_model(bool for_capture);
  // Gives the operation new parameters, and some of those in its child.
  void change(Operation& operation);
  void change_some(Model& model);

 private:
  Model make_shape(const std::vector<CUgraphNodeType>& types, size_t max_nodes, int depth);
  std::vector<size_t> choose_dependencies(size_t index, size_t branching);
  CUevent make_event(bool recorded);

  Rng& rng_;
  const std::vector<Kernel>& kernels_;
  Cells& cells_;
  std::vector<CUevent> events_;
};

}  // namespace gtime::programs
