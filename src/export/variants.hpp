#pragma once

// What an export says of each launch besides its times: its name, shape and origins. The
// launches of one row share these, as a variant. All texts are safe to write.

#include <unordered_map>

#include "analysis/summary/origin_tree.hpp"

namespace gtime {

struct VariantName {
  KernelKey key;
  std::string text;  // demangled
};

struct Variant {
  size_t index = 0;
  const RunRow* row = nullptr;
  size_t name = 0;             // in Variants::names
  std::vector<size_t> ranges;  // in Variants::origins, outermost first
  std::string site;            // empty if unknown
  std::string graph;           // that it is within
  // Each is empty unless nearly all the row's launches have it.
  std::string op;
  std::string module;
  std::string size;  // of its library call
  std::optional<Resources> resources;
  // A replay whose time is in its kernels' rows, and so must not be counted with them.
  bool holds_kernels = false;

  WorkKind kind() const { return row->kernel.first; }
  bool has_grid() const { return kind() == WorkKind::kernel && row->shape != Shape(); }
  // A copy's own size is not recorded. Those of a row are within a factor of two.
  uint64_t mean_bytes() const;
};

class Variants {
 public:
  explicit Variants(const Run& run);
  Variants(const Variants&) = delete;
  Variants& operator=(const Variants&) = delete;

  // Without the rows that the filters left out.
  const std::unordered_map<uint32_t, const Variant*>& by_row(const Process& process) const {
    return by_row_.at(&process);
  }

  std::vector<Variant> all;
  std::vector<VariantName> names;
  std::vector<OriginNode> origins;
  std::vector<std::string> labels;  // of the origins

 private:
  std::vector<RunRow> rows_;
  std::map<const Process*, std::unordered_map<uint32_t, const Variant*>> by_row_;
};

}  // namespace gtime
