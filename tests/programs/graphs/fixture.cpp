#include "fixture.hpp"

#include <cinttypes>
#include <cstdio>

namespace gtime::programs {
namespace {

uint64_t length_us(const std::string& name) {
  static const std::map<std::string, uint64_t> lengths{
      {"a", 20},        {"b", 50},        {"c", 100},       {"d", 200},
      {"e", 150},       {"f", 70},        {"head", 20},     {"tail", 30},
      {"branch_0", 40}, {"branch_1", 60}, {"branch_2", 80}, {"branch_3", 100}};
  return lengths.at(name);
}

}  // namespace

int number_at(const Arguments& arguments, size_t index) {
  if (index >= arguments.size()) fail("a number is missing");
  return std::stoi(arguments[index]);
}

CUgraphExec instantiate(CUgraph graph, cuuint64_t flags) {
  CUgraphExec executable = nullptr;
  CHECK(cuGraphInstantiate(&executable, graph, flags));
  return executable;
}

CUgraphExec instantiate_and_destroy(CUgraph graph) {
  CUgraphExec executable = instantiate(graph);
  CHECK(cuGraphDestroy(graph));
  return executable;
}

Operation GraphFixture::kernel(const std::string& name) {
  if (!kernels_.contains(name)) kernels_[name] = load_from_module(name);
  return {.kernel = &kernels_[name],
          .duration_ns = length_us(name) * kMicrosecond,
          .target = shared_target_,
          .source = shared_source_,
          .salt = ++last_salt_};
}

Model GraphFixture::line_of(const std::vector<std::string>& names) {
  Model model;
  for (const std::string& name : names) model.push_back(kernel(name));
  return in_line(std::move(model));
}

Model GraphFixture::separate_line_of(const std::vector<std::string>& names) {
  Model model = line_of(names);
  Cell* cell = cells_.take();
  for (Operation& operation : model) operation.target = cell;
  return model;
}

void GraphFixture::launch(const Operation& operation) {
  enqueue(operation, stream_);
  expect({operation}, 1);
}

void GraphFixture::replay(CUgraphExec executable, const Model& model, int replays) {
  for (int done = 0; done < replays; ++done) {
    queue(executable, model, 1);
    CHECK(cuStreamSynchronize(stream_));
  }
}

void GraphFixture::queue(CUgraphExec executable, const Model& model, int replays) {
  for (int done = 0; done < replays; ++done) CHECK(cuGraphLaunch(executable, stream_));
  expect(model, replays);
}

void GraphFixture::expect(const Model& model, int replays) {
  for (int done = 0; done < replays; ++done) predict(model, executions_);
}

void GraphFixture::check_results() const {
  CHECK(cuCtxSynchronize());
  if (!cells_.are_as_expected()) fail("the kernels computed a wrong result");
}

void GraphFixture::print_executions() const {
  for (const auto& [name, count] : executions_)
    std::printf("%s %" PRIu64 "\n", name.c_str(), count);
}

void GraphFixture::finish() const {
  check_results();
  print_executions();
}

}  // namespace gtime::programs
