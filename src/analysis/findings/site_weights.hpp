#pragma once

#include "analysis/findings/rules.hpp"

namespace gtime {

// Adds up time or launches by call site, to find the line with most.
class SiteWeights {
 public:
  struct Heaviest {
    CallSite site;
    CallSite caller;
    uint16_t stack = 0;  // the heaviest of those with that site
    double weight = 0;
    double with_neighbours = 0;  // the lines next to it, which one change would mend too
  };

  explicit SiteWeights(const FindingInput& input) : input_(input) {}

  // `row` is that of the launch whose stack it is, if it is one's.
  void add_stack(uint16_t stack, double weight, uint32_t row = 0);
  // Shares the weight among the stacks from which the row was launched.
  void add_row(uint32_t row, double weight);

  double total() const;
  // A line of Python comes before any other site. `outwards` takes a caller in place of each line.
  Heaviest heaviest(size_t outwards = 0) const;
  // Takes out what heaviest() has counted for that site and its neighbours.
  void remove(const CallSite& site, size_t outwards);

 private:
  struct Entry {
    uint16_t stack = 0;
    const Kernel* kernel = nullptr;
    double weight = 0;
  };

  std::vector<CallSite> sites_of(const Entry& entry) const;

  const FindingInput& input_;
  std::vector<Entry> entries_;
};

}  // namespace gtime
