#pragma once

// What the graph scenarios share: kernels of known lengths, a stream, and a check of the results.

#include <cuda.h>

#include <map>
#include <string>

#include "building.hpp"
#include "model.hpp"
#include "support/scenario.hpp"

namespace gtime::programs {

inline constexpr int kPhaseReplays = 10;

int number_at(const Arguments& arguments, size_t index);

CUgraphExec instantiate(CUgraph graph, cuuint64_t flags = 0);
CUgraphExec instantiate_and_destroy(CUgraph graph);

class GraphFixture {
 public:
  // Uses the primary context unless it is given another, which must be current.
  explicit GraphFixture(CUcontext context = use_primary_context()) : context_(context) {}

  // A launch of the kernel of this name, which decides its length. It mixes two cells that all
  // such launches share, so they must run one after another.
  Operation kernel(const std::string& name);
  // A line of such launches.
  Model line_of(const std::vector<std::string>& names);
  // The same in a cell of its own, so it may run beside other work.
  Model separate_line_of(const std::vector<std::string>& names);

  void launch(const Operation& operation);
  // Waits after each replay.
  void replay(CUgraphExec executable, const Model& model, int replays = kPhaseReplays);
  void queue(CUgraphExec executable, const Model& model, int replays);
  // For replays that were launched in another way.
  void expect(const Model& model, int replays);
  // Waits for the context first.
  void check_results() const;
  // A line "NAME COUNT" for each kernel.
  void print_executions() const;
  // Both of those.
  void finish() const;

  CUcontext context() const { return context_; }
  CUstream stream() const { return stream_; }
  Cells& cells() { return cells_; }

 private:
  CUcontext context_;
  CUstream stream_ = create_stream();
  Cells cells_;
  Cell* shared_target_ = cells_.take();
  Cell* shared_source_ = cells_.take();
  std::map<std::string, Kernel> kernels_;
  uint64_t last_salt_ = 0;
  Executions executions_;
};

}  // namespace gtime::programs
