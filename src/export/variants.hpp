#pragma once

// A run's rows with all that an export says of them looked up, and made clean text.

#include <unordered_map>

#include "analysis/summary/origin_tree.hpp"

namespace gtime {

struct WorkName {
  KernelKey key;
  std::string text;  // demangled
};

struct Work {
  size_t index = 0;
  const Part* part = nullptr;
  size_t name = 0;             // in Works::names
  std::vector<size_t> ranges;  // in Works::branches, outermost first
  std::string site;            // empty if unknown
  std::string graph;           // that it is within
  std::optional<Resources> resources;
  // A replay whose time is in its kernels' rows, and so must not be counted with them.
  bool holds_kernels = false;

  WorkKind kind() const { return part->kernel.first; }
  bool has_grid() const { return kind() == WorkKind::kernel && part->shape != Shape(); }
  // A copy's own size is not recorded. Those of a row are within a factor of two.
  uint64_t mean_bytes() const;
};

class Works {
 public:
  explicit Works(const Run& run);
  Works(const Works&) = delete;
  Works& operator=(const Works&) = delete;

  // Without the rows that the filters left out.
  const std::unordered_map<uint32_t, const Work*>& by_row(const Process& process) const {
    return by_row_.at(&process);
  }

  std::vector<Work> all;
  std::vector<WorkName> names;
  std::vector<Branch> branches;
  std::vector<std::string> labels;  // of the branches

 private:
  std::vector<Part> parts_;
  std::map<const Process*, std::unordered_map<uint32_t, const Work*>> by_row_;
};

}  // namespace gtime
