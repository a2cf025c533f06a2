#include "timing/context.hpp"

namespace gtime {

Context::Context(Vendor& owner, ContextHandle context_handle, ContextInfo context_info,
                 uint32_t pool_pairs)
    : vendor(owner),
      handle(context_handle),
      info(std::move(context_info)),
      serial(++last_serial_),
      pool(*this, pool_pairs),
      reader(owner, pool, info),
      replays(owner, handle, info.fit) {}

std::shared_ptr<Context> Contexts::find(ContextHandle handle) const {
  const std::lock_guard lock(mutex_);
  for (const auto& context : contexts_) {
    if (context->handle == handle && !context->retired) return context;
  }
  return nullptr;
}

std::shared_ptr<Context> Contexts::add(std::shared_ptr<Context> context) {
  const std::lock_guard lock(mutex_);
  return contexts_.emplace_back(std::move(context));
}

Contexts::List Contexts::all() const {
  const std::lock_guard lock(mutex_);
  return contexts_;
}

Contexts::List Contexts::take_unused() {
  List unused;
  const std::lock_guard lock(mutex_);
  std::erase_if(contexts_, [&](const auto& context) {
    if (!context->retired || context.use_count() > 1) return false;
    unused.push_back(context);
    return true;
  });
  return unused;
}

}  // namespace gtime
