#include "graph/stream_gate.hpp"

#include <system_error>

#include "base/threads.hpp"

namespace gtime {
namespace {

// By then a slow host has filled the driver's queue.
constexpr auto kGateTimeout = std::chrono::milliseconds(4);

std::atomic<uint32_t>& gate_word_of(GraphEditor& editor, Context& context) {
  std::atomic<uint32_t>* word = context.gate_word;
  if (word != nullptr) return *word;
  std::atomic<uint32_t>* made = editor.make_gate_word(context.handle);
  return context.gate_word.compare_exchange_strong(word, made) ? *made : *word;
}

}  // namespace

StreamGate::StreamGate(GraphEditor& editor, Context& context, StreamHandle stream)
    : word_(gate_word_of(editor, context)), ticket_(word_ + 1) {
  const auto open_after_timeout = [](void* gate) -> void* {
    static_cast<StreamGate*>(gate)->open_after_timeout();
    return nullptr;
  };
  try {
    timeout_thread_ = start_thread(nullptr, open_after_timeout, this);
    editor.hold_until(stream, word_, ticket_);
  } catch (const std::system_error&) {
    throw CannotInstrument();
  } catch (const CannotInstrument&) {
    end();
    throw;
  }
}

// The word never goes back, or another thread's gate could close again.
void StreamGate::open() {
  uint32_t value = word_;
  while (!has_reached(value) && !word_.compare_exchange_weak(value, ticket_)) {
  }
}

void StreamGate::open_after_timeout() {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, kGateTimeout, [&] { return has_ended_; });
  open();
}

void StreamGate::end() {
  open();
  {
    const std::lock_guard lock(mutex_);
    has_ended_ = true;
  }
  changed_.notify_one();
  pthread_join(timeout_thread_, nullptr);
}

}  // namespace gtime
