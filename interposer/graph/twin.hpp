#pragma once

#include "core/context.hpp"
#include "graph/copy.hpp"

namespace gtime {

// An executable copy of a graph with a stamp, an event-record node, before and after each kernel.
// Disabled nodes are left out. Stamps are in line, because the driver puts off those that hang
// beside the kernels.
class Twin {
 public:
  struct Stamps {
    uint32_t start = 0;
    uint32_t stop = 0;
  };

  // Throws WholeOnly.
  Twin(const GraphCopy& source, const Layout& layout, uint64_t flags, Context& context,
       const Settings& settings);
  Twin(const Twin&) = delete;
  Twin& operator=(const Twin&) = delete;
  ~Twin();

  WorkHandle exec() const { return exec_; }
  NodeHandle node(uint32_t place) const { return copy_.nodes()[place]; }
  Stamps stamps_of(uint32_t place) const { return stamps_by_node_[place]; }
  size_t stamp_count() const { return stamps_.size(); }

  // Gives the next launch events of its own, so that those of earlier ones can still be read.
  void set_events(std::span<const EventHandle> events);
  void upload_once(StreamHandle stream);
  // For when the driver may have let go of it already.
  void abandon();

 private:
  void instrument(const Layout& layout, size_t level, std::span<const EventHandle> events);

  MemoryClaim memory_;
  GraphCopy copy_;
  std::vector<NodeHandle> stamps_;
  std::vector<Stamps> stamps_by_node_;
  WorkHandle exec_ = nullptr;
  bool is_uploaded_ = false;
};

// How many stamps a twin of this layout has now.
uint32_t count_stamps(const Layout& layout);

}  // namespace gtime
