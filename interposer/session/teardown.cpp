#include "session/teardown.hpp"

#include "base/guards.hpp"
#include "session/session.hpp"
#include "vendor/generation.hpp"

namespace gtime {

struct Teardown {
  static HandleTables tables_of(Session& session) { return session.handle_tables(); }
};

namespace {

// Runs `work` unless there is no session or the thread is already in a hook.
template <class Work>
void with_tables(const Work& work) noexcept {
  Session* session = Session::current();
  if (session == nullptr || inside_hook) return;
  inside_hook = true;
  Session::run_or_give_up([&] { work(Teardown::tables_of(*session)); });
  inside_hook = false;
}

// Gives `work` the contexts and `call` to make. Makes `call` itself if `work` did not get to it.
template <class Work>
void around_call(const std::function<void()>& call, const Work& work) noexcept {
  bool called = false;
  with_tables([&](HandleTables tables) {
    std::invoke(work, tables.contexts, [&] {
      call();
      called = true;
    });
  });
  if (!called) call();
}

}  // namespace

void before_stream_destroy(StreamHandle stream) noexcept {
  Generation::advance();
  // Another thread may be placing its deferred stop there.
  Generation::await_brief_work();
  if (Session* session = Session::current()) Teardown::tables_of(*session).streams.close(stream);
}

void before_graph_destroy(WorkHandle graph) noexcept {
  with_tables([&](HandleTables tables) {
    tables.ids.forget_graph(graph);
    Generation::invalidate_handles();
  });
}

void before_context_destroy(ContextHandle context) noexcept {
  const auto will_end = [&](const Context& candidate) { return candidate.handle == context; };
  with_tables([&](HandleTables tables) { tables.contexts.drain_and_retire(will_end); });
}

void before_device_reset(const Vendor& vendor, int ordinal) noexcept {
  const auto will_end = [&](const Context& context) {
    return &context.vendor == &vendor && context.info.is_primary &&
           context.info.device.ordinal == ordinal;
  };
  with_tables([&](HandleTables tables) { tables.contexts.drain_and_retire(will_end); });
}

void with_drain_paused(const std::function<void()>& call) noexcept {
  around_call(call, &ContextManager::with_drain_paused);
}

void release_device(const Vendor& vendor, const std::function<void()>& release,
                    const std::function<bool(int)>& is_active) noexcept {
  const auto has_ended = [&](const Context& context) {
    return &context.vendor == &vendor && context.info.is_primary &&
           !is_active(context.info.device.ordinal);
  };
  around_call(release, [&](ContextManager& contexts, const auto& make_call) {
    contexts.release_primary(make_call, has_ended);
  });
}

void retain_device(const std::function<void()>& retain) noexcept {
  around_call(retain, &ContextManager::retain_primary);
}

}  // namespace gtime
