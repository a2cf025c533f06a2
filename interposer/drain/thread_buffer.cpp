#include "drain/thread_buffer.hpp"

#include <utility>

#include "results/journal.hpp"

namespace gtime {

LaunchCounts& ThreadBuffer::counter(uint32_t row, uint32_t stream, Stratum* stratum) {
  Counter& counter = counters_[row];
  if (counter.counts == nullptr) {
    LaunchCounts* counts = journal_ != nullptr ? journal_->add_counter(row) : nullptr;
    if (counts == nullptr) counter.own_counts = std::make_unique<LaunchCounts>();
    counter.counts = counts != nullptr ? counts : counter.own_counts.get();
    counter.row = row;
    counter.stream = stream;
    counter.next = newest_counter_;
    newest_counter_ = &counter;
  }
  // A later recording may sample what an earlier one did not.
  if (stratum != nullptr) counter.stratum = stratum;
  return *counter.counts;
}

TimedLaunch* ThreadBuffer::take_submitted() {
  if (submitted_.load(std::memory_order_relaxed) == nullptr) return nullptr;
  TimedLaunch* oldest = nullptr;
  for (TimedLaunch* pair = submitted_.exchange(nullptr); pair != nullptr;) {
    TimedLaunch* older = std::exchange(pair->next, oldest);
    oldest = std::exchange(pair, older);
  }
  return oldest;
}

uint64_t ThreadBuffer::take_launches() {
  const uint64_t more = launches_.load(std::memory_order_relaxed) - taken_launches_;
  if (more > 0) taken_launches_ += more;
  return more;
}

void ThreadBuffer::report_sampled(const std::function<void(Stratum&, uint32_t, uint64_t)>& report) {
  for (Counter* counter = newest_counter_; counter != nullptr; counter = counter->next) {
    const auto& counts = counter->counts->values;
    const uint64_t offered =
        counts[static_cast<size_t>(Reason::sampled_out)].load(std::memory_order_relaxed) +
        counts[LaunchCounts::kSubmitted].load(std::memory_order_relaxed);
    const uint64_t more = offered - std::exchange(counter->reported, offered);
    if (Stratum* stratum = counter->stratum; stratum != nullptr && more > 0)
      report(*stratum, counter->stream, more);
  }
}

void ThreadBuffer::collect(TotalsByRow& totals, uint64_t now_s) {
  for (Counter* counter = newest_counter_; counter != nullptr; counter = counter->next) {
    for (size_t i = 0; i < LaunchCounts::kSize; ++i) {
      const uint64_t more =
          counter->counts->values[i].load(std::memory_order_relaxed) - counter->collected[i];
      if (more == 0) continue;
      LaunchCounts::add_to(totals[counter->row], i, more, now_s);
      counter->collected[i] += more;
    }
  }
}

ThreadBuffers::~ThreadBuffers() {
  for (ThreadBuffer* buffer = first_; buffer != nullptr;)
    delete std::exchange(buffer, buffer->next_);
}

ThreadBuffer& ThreadBuffers::acquire() {
  for (ThreadBuffer* buffer = first_; buffer != nullptr; buffer = buffer->next_) {
    if (!buffer->in_use_ && !buffer->in_use_.exchange(true)) return *buffer;
  }
  auto* buffer = new ThreadBuffer(journal_);
  buffer->next_ = first_;
  while (!first_.compare_exchange_weak(buffer->next_, buffer)) {
  }
  return *buffer;
}

}  // namespace gtime
