#pragma once

#include "graph/clone.hpp"
#include "timing/context.hpp"

namespace gtime {

// An executable copy of the program's graph with an event-record node before and after each kernel.
// It is launched in the original's place now and then, to time the kernels. Disabled nodes are left
// out. The event nodes are in line, because the driver puts off those that hang beside the kernels.
class InstrumentedGraph {
 public:
  struct EventNodes {
    uint32_t start = 0;
    uint32_t stop = 0;
  };

  // Throws CannotInstrument.
  InstrumentedGraph(const GraphClone& source, const GraphLayout& layout, uint64_t flags,
                    Context& context, const Settings& settings);
  ~InstrumentedGraph();

  WorkHandle exec() const { return exec_; }
  NodeHandle node(uint32_t index) const { return clone_.nodes()[index]; }
  EventNodes event_nodes_of(uint32_t index) const { return brackets_[index]; }
  size_t event_node_count() const { return event_nodes_.size(); }

  // Gives the next launch events of its own, so that those of earlier ones can still be read.
  void set_events(std::span<const EventHandle> events);
  void upload_once(StreamHandle stream);
  // For when the driver may have let go of it already.
  void abandon();

 private:
  void instrument(const GraphLayout& layout, size_t level, std::span<const EventHandle> events);

  MemoryReservation memory_;
  GraphClone clone_;
  std::vector<NodeHandle> event_nodes_;
  std::vector<EventNodes> brackets_;
  WorkHandle exec_ = nullptr;
  bool is_uploaded_ = false;
};

// How many event nodes it takes to instrument this layout now.
uint32_t count_event_nodes(const GraphLayout& layout);

}  // namespace gtime
