#include "graph/updates.hpp"

#include "base/guards.hpp"
#include "graph/idle_context.hpp"
#include "graph/registry.hpp"
#include "launch/other_commands.hpp"
#include "os/host.hpp"
#include "session/session.hpp"
#include "session/teardown.hpp"

namespace gtime {
namespace {

// A graph whose change could not be followed must never be instrumented again.
template <class Work>
void work_on(const GraphRegistry::Entry& graph, const Work& work) noexcept {
  if (!graph) return;
  const ErrnoCancelGuard guard;
  const std::lock_guard lock(graph->mutex);
  try {
    work(*graph);
  } catch (const CannotInstrument& failure) {
    graph->retire(failure.reason);
  } catch (const std::exception&) {
    graph->retire(WholeReason::unknown_update);
  }
}

GraphRegistry* registry_unless_nested() { return inside_hook ? nullptr : GraphRegistry::current(); }

template <class Work>
void follow(WorkHandle exec, const Work& work) noexcept {
  if (const GraphRegistry* registry = registry_unless_nested()) work_on(registry->find(exec), work);
}

template <class Work>
void work_on_all(const Work& work) noexcept {
  const GraphRegistry* registry = registry_unless_nested();
  if (registry == nullptr) return;
  try {
    for (const GraphRegistry::Entry& entry : registry->all()) work_on(entry, work);
  } catch (const std::bad_alloc&) {
    // The driver refuses to instantiate a clone whose code is gone.
  }
}

// Builds an instrumented graph outside a sample, if the budget has time for it.
template <class Build>
void build_within(TimeBudget& budget, const Settings& settings, Context& context,
                  const Build& build) {
  const int64_t began_ns = monotonic_now_ns();
  if (settings.graphs != GraphMode::every && !budget.has_time(began_ns)) return;
  const RelaxedCaptureMode relaxed(context.vendor);
  build();
  const int64_t now_ns = monotonic_now_ns();
  budget.spend(now_ns - began_ns, now_ns);
  context.replays.add_cost(now_ns - began_ns);
}

// A copy has its nodes in the same order.
template <class FindCopy>
void copy_origins(GraphReader& reader, GraphHandle original, const FindCopy& find_copy) noexcept {
  Session* session = inside_hook ? nullptr : Session::current();
  if (session == nullptr) return;
  const ErrnoCancelGuard guard;
  try {
    const std::vector<GraphNode> nodes = read_layout(reader, original).nodes;
    const auto is_known = [](const GraphNode& node) { return node.origin != CaptureOrigin(); };
    if (std::ranges::none_of(nodes, is_known)) return;
    const std::vector<GraphNode> copies = read_layout(reader, find_copy()).nodes;
    if (copies.size() != nodes.size()) return;
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (nodes[i].kernel)
        session->capture_origins().add(copies[i].handle, nodes[i].shape, nodes[i].origin);
    }
  } catch (const CannotInstrument&) {
    // Its kernels get the stack of their replay.
  } catch (const std::bad_alloc&) {
    // Likewise.
  }
}

void instrument_waiting(GraphRegistry& registry, const GraphRegistry::Entry& entry) {
  int64_t wait_ns = 0;
  std::shared_ptr<Context> context;
  const auto instrument = [&](TrackedGraph& graph) {
    context = graph.order.context();
    build_within(registry.early_budget, registry.settings, *context,
                 [&] { wait_ns = graph.instrument_if_needed(ThreadState::current != nullptr); });
  };
  work_on(entry, instrument);
  if (wait_ns == 0) return;
  // Without the graph's lock, which a launch needs.
  const ErrnoCancelGuard guard;
  bool is_idle = false;
  build_within(registry.early_budget, registry.settings, *context,
               [&] { is_idle = is_context_idle(entry->reader.editor(), *context, wait_ns); });
  if (is_idle) work_on(entry, instrument);
}

}  // namespace

void after_instantiate(GraphReader& reader, const Instantiation& made) noexcept {
  if (inside_hook) return;
  const ErrnoCancelGuard guard;
  try {
    GraphRegistry* registry = GraphRegistry::open();
    if (registry == nullptr) return;
    // The handle's last owner ended unseen, perhaps with its context.
    work_on(registry->take(made.exec), [&](TrackedGraph& graph) {
      graph.abandon();
      before_graph_destroy(made.exec);
    });
    GraphLayout layout = read_layout(reader, made.source);
    layout.runs_unseen = made.whole_reason == WholeReason::device_launch;
    const auto fresh =
        std::make_shared<TrackedGraph>(reader, registry->settings, std::move(layout), made.flags);
    work_on(fresh, [&](TrackedGraph& graph) {
      graph.owner = made.owner;
      if (made.is_uploading) graph.order.after_original({}, false);
      // The graph's own reasons first, since they tell what the counts leave out.
      for (const auto& reason :
           {graph.layout().whole_reason, made.whole_reason, registry->whole_reason}) {
        if (reason) return graph.retire(*reason);
      }
      graph.make_clone(made.source);
    });
    registry->put(made.exec, fresh);
  } catch (const CannotInstrument&) {
    // Its launches find no entry, and are reported as such.
  } catch (const std::exception&) {
    // Likewise.
  }
}

void prepare_launches(Vendor& vendor, WorkHandle exec, StreamHandle stream) noexcept {
  GraphRegistry* registry = registry_unless_nested();
  // Asking about the stream could spoil a capture.
  if (registry == nullptr || !Generation::if_no_capture()) return;
  const std::shared_ptr<Context> context = open_context(vendor, stream);
  if (!context) return;
  follow(exec, [&](TrackedGraph& graph) {
    const Settings& settings = registry->settings;
    if (graph.whole_reason() ||
        MemoryReservation::is_nearly_full(MemoryReservation::kInstrumented, settings))
      return;
    build_within(registry->build_budget, settings, *context, [&] {
      graph.bind(context);
      graph.instrument_ahead(*context);
    });
  });
}

void after_graph_copied(GraphReader& reader, GraphHandle original, GraphHandle copy) noexcept {
  copy_origins(reader, original, [&] { return copy; });
}

void after_child_added(GraphReader& reader, GraphHandle original, NodeHandle node) noexcept {
  copy_origins(reader, original, [&] { return reader.describe(node).child; });
}

void instrument_waiting_graphs() noexcept {
  GraphRegistry* registry = registry_unless_nested();
  if (registry == nullptr || !registry->has_waiting()) return;
  try {
    for (const GraphRegistry::Entry& entry : registry->take_waiting(ThreadState::current)) {
      const int64_t began = read_ticks();
      instrument_waiting(*registry, entry);
      if (ThreadState* thread = ThreadState::open_if_tracing())
        thread->tracer.add_span(CallKind::own_work, began, read_ticks());
    }
  } catch (const CannotInstrument&) {
    // The graph's next replay meets the same refusal.
  } catch (const std::bad_alloc&) {
    // Their next replays put them back.
  }
}

void after_node_update(WorkHandle exec, NodeHandle node, const std::optional<NodeInfo>& work,
                       const NodeChange& change) noexcept {
  follow(exec, [&](TrackedGraph& graph) { graph.follow_node(node, work, change); });
}

void after_set_enabled(WorkHandle exec, NodeHandle node, bool enabled) noexcept {
  follow(exec, [&](TrackedGraph& graph) { graph.follow_enabled(node, enabled); });
}

void after_child_update(WorkHandle exec, NodeHandle node, GraphHandle child) noexcept {
  follow(exec, [&](TrackedGraph& graph) { graph.follow_child(node, child); });
}

void after_graph_update(WorkHandle exec, GraphHandle update, bool by_order) noexcept {
  follow(exec, [&](TrackedGraph& graph) { graph.follow_graph(update, by_order); });
}

void after_unknown_update(WorkHandle exec) noexcept {
  follow(exec, [](TrackedGraph& graph) { graph.retire(WholeReason::unknown_update); });
}

void visit_layout(WorkHandle exec, const std::function<void(const GraphLayout&)>& visit) noexcept {
  follow(exec, [&](const TrackedGraph& graph) { visit(graph.layout()); });
}

void before_graph_upload(WorkHandle exec, StreamHandle stream) noexcept {
  follow(exec, [&](TrackedGraph& graph) { graph.order.before_original({stream}); });
}

void after_graph_upload(WorkHandle exec, StreamHandle stream) noexcept {
  follow(exec, [&](TrackedGraph& graph) { graph.order.after_original({stream}, true); });
}

void before_code_unload(const void* module_or_library) noexcept {
  if (module_or_library == nullptr) return;
  work_on_all([&](TrackedGraph& graph) { graph.before_unload(module_or_library); });
}

void before_contexts_end(const GraphReader& reader, const OwnerFilter& will_end) noexcept {
  work_on_all([&](TrackedGraph& graph) {
    if (&graph.reader == &reader && will_end(graph.owner)) graph.retire(WholeReason::unloaded);
  });
}

void after_contexts_ended(const GraphReader& reader, const OwnerFilter& has_ended) noexcept {
  work_on_all([&](TrackedGraph& graph) {
    if (&graph.reader == &reader && has_ended(graph.owner)) graph.abandon();
  });
}

void destroy_graph(WorkHandle exec, const std::function<bool()>& destroy) noexcept {
  GraphRegistry* registry = registry_unless_nested();
  // Before, since another thread may be given the handle as soon as it is free.
  const GraphRegistry::Entry entry = registry != nullptr ? registry->take(exec) : nullptr;
  before_graph_destroy(exec);
  const bool destroyed = destroy();
  work_on(entry, [&](TrackedGraph& graph) {
    // The driver may have shut down, and would then refuse the instrumented graph too, at best.
    if (!destroyed) {
      graph.abandon();
      registry->put(exec, entry);
      return;
    }
    graph.retire(WholeReason::not_seen);
    graph.order.release();
  });
}

}  // namespace gtime
