#include "base/file_thread.hpp"

#include <system_error>

#include "base/guards.hpp"
#include "base/signal_guard.hpp"
#include "base/threads.hpp"
#include "os/descriptors.hpp"

namespace gtime {
namespace {

void run_in_shared_table(const std::function<void()>& work) {
  const StandardDescriptorGuard standard;
  const SignalDiscardGuard past_file_size_limit(SIGXFSZ);
  work();
}

}  // namespace

void FileThread::run(const std::function<void()>& work) {
  const ErrnoCancelGuard guard;
  const auto body = [](void* thread) -> void* {
    static_cast<FileThread*>(thread)->serve();
    return nullptr;
  };
  try {
    if (!thread_) thread_ = start_thread("gtime-files", body, this);
  } catch (const std::system_error&) {
    return run_in_shared_table(work);
  }
  std::unique_lock lock(mutex_);
  work_ = &work;
  changed_.notify_one();
  changed_.wait(lock, [&] { return work_ == nullptr; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void FileThread::stop() {
  if (!thread_) return;
  const ErrnoCancelGuard guard;
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_one();
  pthread_join(*thread_, nullptr);
  thread_.reset();
  is_stopping_ = false;
}

void FileThread::serve() {
  has_own_table_ = unshare_descriptors(0);
  for (std::unique_lock lock(mutex_);; changed_.notify_one()) {
    changed_.wait(lock, [&] { return work_ != nullptr || is_stopping_; });
    if (is_stopping_) return;
    try {
      has_own_table_ ? (*work_)() : run_in_shared_table(*work_);
    } catch (...) {
      failure_ = std::current_exception();
    }
    work_ = nullptr;
  }
}

}  // namespace gtime
