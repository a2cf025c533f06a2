#pragma once

#include <pthread.h>

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>

namespace gtime {

// Opens the shim's files, with a descriptor table of its own. So whatever the program closes, opens
// or duplicates, neither can reach the other's files, and a program that has used up its
// descriptors leaves the shim some. The thread has no stderr, and cannot call the driver.
class FileThread {
 public:
  FileThread() = default;
  FileThread(const FileThread&) = delete;
  FileThread& operator=(const FileThread&) = delete;
  ~FileThread() { stop(); }

  // Waits for `work`, and passes on what it throws. For one caller at a time. It starts the thread,
  // and while that fails the caller does the work.
  void run(const std::function<void()>& work);
  bool is_running() const { return thread_.has_value(); }
  // After a run().
  bool has_own_table() const { return is_running() && has_own_table_; }
  // It must not be a process's last thread, which runs the exit handlers and flushes stdout.
  void stop();

 private:
  void serve();

  std::optional<pthread_t> thread_;
  std::mutex mutex_;
  std::condition_variable changed_;
  const std::function<void()>* work_ = nullptr;
  std::exception_ptr failure_;
  bool is_stopping_ = false;
  bool has_own_table_ = false;
};

}  // namespace gtime
