#include "core/teardown.hpp"

#include <algorithm>
#include <thread>

#include "core/launch.hpp"
#include "core/manners.hpp"
#include "core/session.hpp"

namespace gtime {
namespace {

using Selection = std::function<bool(const Context&)>;

// Runs `work` unless there is no session or the thread is already in a hook.
template <class Work>
void with_session(const Work& work) noexcept {
  Session* session = Session::current();
  if (session == nullptr || inside_hook) return;
  inside_hook = true;
  try {
    work(*session);
  } catch (const std::exception& error) {
    session->give_up(error.what());
  }
  inside_hook = false;
}

// Gives `work` the session and `call` to make. Makes `call` itself if `work` did not get to it.
template <class Work>
void around_call(const std::function<void()>& call, const Work& work) noexcept {
  bool called = false;
  with_session([&](Session& session) {
    work(session, [&] {
      call();
      called = true;
    });
  });
  if (!called) call();
}

Contexts::List select(Session& session, const Selection& selection) {
  Contexts::List contexts = session.contexts.all();
  std::erase_if(contexts,
                [&](const auto& context) { return context->retired || !selection(*context); });
  return contexts;
}

// Needs a pause, so that the drainer is not among the events at this moment.
void retire(Session& session, const Contexts::List& contexts) {
  for (const auto& context : contexts) {
    context->retired = true;
    session.catalog.forget_graphs_of(context->serial);
    session.advance_epoch();
  }
}

void settle_and_retire(const Selection& selection) {
  with_session([&](Session& session) {
    const Unobtrusive unobtrusive;
    const Contexts::List contexts = select(session, selection);
    const auto is_idle = [](const auto& context) { return context->is_idle(); };
    const Deadline deadline = std::chrono::steady_clock::now() + kPendingWorkWait;
    while (!contexts.empty()) {
      {
        Drainer::Pause pause(session.drainer);
        if (!pause.drain() || std::ranges::all_of(contexts, is_idle) ||
            std::chrono::steady_clock::now() > deadline) {
          return retire(session, contexts);
        }
      }
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  });
}

}  // namespace

void forget_sites() noexcept {
  if (Session* session = Session::current()) session->advance_epoch();
}

void before_stream_destroy(StreamHandle stream) noexcept {
  Generation::advance();
  Session* session = Session::current();
  if (session != nullptr && session->settings.hang_after_ns) session->scout.remove(stream);
}

void before_graph_destroy(WorkHandle graph) noexcept {
  with_session([&](Session& session) {
    session.catalog.forget_graph(graph);
    session.advance_epoch();
  });
}

void before_context_destroy(ContextHandle context) noexcept {
  settle_and_retire([&](const Context& candidate) { return candidate.handle == context; });
}

void before_device_reset(const Vendor& vendor, int ordinal) noexcept {
  settle_and_retire([&](const Context& context) {
    return &context.vendor == &vendor && context.info.ends_with_device &&
           context.info.device.ordinal == ordinal;
  });
}

void with_drainer_paused(const std::function<void()>& call) noexcept {
  around_call(call, [](Session& session, const auto& make_call) {
    const Drainer::Pause pause(session.drainer);
    make_call();
  });
}

void release_device(const Vendor& vendor, const std::function<void()>& release,
                    const std::function<bool(int)>& is_active) noexcept {
  around_call(release, [&](Session& session, const auto& make_call) {
    const Unobtrusive unobtrusive;
    const std::lock_guard lock(session.device_life_mutex);
    Drainer::Pause pause(session.drainer);
    pause.drain();
    make_call();
    retire(session, select(session, [&](const Context& context) {
             return &context.vendor == &vendor && context.info.ends_with_device &&
                    !is_active(context.info.device.ordinal);
           }));
  });
}

void retain_device(const std::function<void()>& retain) noexcept {
  around_call(retain, [](Session& session, const auto& make_call) {
    const std::lock_guard lock(session.device_life_mutex);
    make_call();
  });
}

}  // namespace gtime
