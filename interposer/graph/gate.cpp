#include "graph/gate.hpp"

#include <system_error>

#include "core/manners.hpp"

namespace gtime {
namespace {

// By then a slow host has filled the driver's queue.
constexpr auto kGatePatience = std::chrono::milliseconds(4);

std::atomic<uint32_t>& gate_word_of(GraphCopier& copier, Context& context) {
  std::atomic<uint32_t>* word = context.gate_word;
  if (word != nullptr) return *word;
  std::atomic<uint32_t>* made = copier.make_gate_word(context.handle);
  return context.gate_word.compare_exchange_strong(word, made) ? *made : *word;
}

}  // namespace

Gate::Gate(GraphCopier& copier, Context& context, StreamHandle stream)
    : word_(gate_word_of(copier, context)), ticket_(word_ + 1) {
  const auto watch = [](void* gate) -> void* {
    static_cast<Gate*>(gate)->watch();
    return nullptr;
  };
  try {
    watcher_ = start_thread(nullptr, watch, this);
    copier.hold_until(stream, word_, ticket_);
  } catch (const std::system_error&) {
    throw WholeOnly();
  } catch (const WholeOnly&) {
    end();
    throw;
  }
}

// The word never goes back, or another thread's gate could close again.
void Gate::open() {
  uint32_t value = word_;
  while (!has_reached(value) && !word_.compare_exchange_weak(value, ticket_)) {
  }
}

void Gate::watch() {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, kGatePatience, [&] { return has_ended_; });
  open();
}

void Gate::end() {
  open();
  {
    const std::lock_guard lock(mutex_);
    has_ended_ = true;
  }
  changed_.notify_one();
  pthread_join(watcher_, nullptr);
}

}  // namespace gtime
