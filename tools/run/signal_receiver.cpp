#include "run/signal_receiver.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "recorder/process_name.hpp"

namespace gtime {
namespace {

bool read_signal(int from, signalfd_siginfo& signal) {
  return read(from, &signal, sizeof signal) == sizeof signal;
}

// Returns whether there was any.
bool take_pending(int from, std::vector<signalfd_siginfo>& signals) {
  const size_t before = signals.size();
  for (signalfd_siginfo signal{}; read_signal(from, signal);) signals.push_back(signal);
  return signals.size() > before;
}

// Returns whether the socket is ready.
bool await_either(int signals, int socket) {
  std::array<pollfd, 2> both{{{signals, POLLIN, 0}, {socket, POLLIN, 0}}};
  return poll(both.data(), both.size(), -1) > 0 && both[1].revents != 0;
}

// Sends each signal that it gets, and a signal 0 in answer to each byte, until the parent is gone.
[[noreturn]] void report_signals(int signals, int socket) {
  close_descriptors_except({signals, socket});
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // If pkill found it with gtime-run, that signal would pass for the group's.
  rename_process("signal-watch");
  for (;;) {
    const bool is_asked = await_either(signals, socket);
    if (char byte = 0; is_asked && read(socket, &byte, 1) <= 0) _exit(0);
    std::vector<signalfd_siginfo> pending;
    take_pending(signals, pending);
    if (is_asked) pending.emplace_back();
    for (const signalfd_siginfo& signal : pending) send(socket, &signal, sizeof signal, 0);
  }
}

// Linux signals a group's members under a lock that setpgid takes too, even to fail.
void await_signals_under_way() { setpgid(0, getpgrp()); }

}  // namespace

SignalReceiver::SignalReceiver(const sigset_t& signals)
    : own_(signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC)) {
  if (!own_) throw fmt::system_error(errno, "cannot wait for signals");
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  child_ = fork();
  if (child_ == 0) report_signals(own_.get(), ends[1]);
  close(ends[1]);
  socket_ = Descriptor(ends[0]);
  // Once it answers, it has its name.
  Signals early;
  take_from_child(early);
}

SignalReceiver::~SignalReceiver() {
  if (!socket_) return;
  // A child that has been reaped is no longer this process's to end.
  if (waitpid(child_, nullptr, WNOHANG) == 0) {
    kill(child_, SIGKILL);
    waitpid(child_, nullptr, 0);
  }
}

void SignalReceiver::take_from_child(Signals& signals) {
  constexpr int kPatienceMs = 200;
  if (!socket_) return;
  send(socket_.get(), "?", 1, MSG_NOSIGNAL);
  for (signalfd_siginfo signal{};; signals.push_back(signal)) {
    // The group may have been stopped, and only this process continued.
    for (pollfd answer{socket_.get(), POLLIN, 0}; poll(&answer, 1, kPatienceMs) == 0;)
      kill(child_, SIGCONT);
    if (!read_signal(socket_.get(), signal)) {
      socket_ = Descriptor();
      return;
    }
    if (signal.ssi_signo == 0) return;
  }
}

std::vector<ReceivedSignal> SignalReceiver::wait() {
  await_either(own_.get(), socket_.get());
  Signals own;
  Signals childs;
  take_pending(own_.get(), own);
  // Until each side has all that was sent to both. What only the child got is then dropped.
  do {
    await_signals_under_way();
    take_from_child(childs);
    await_signals_under_way();
  } while (take_pending(own_.get(), own));

  std::vector<ReceivedSignal> received;
  for (const signalfd_siginfo& signal : own) {
    const auto same = std::ranges::find_if(childs, [&](const signalfd_siginfo& other) {
      return other.ssi_signo == signal.ssi_signo && other.ssi_pid == signal.ssi_pid;
    });
    const auto number = static_cast<int>(signal.ssi_signo);
    received.push_back({number, signal.ssi_code > 0, same != childs.end()});
    // Only real-time signals queue. Two of another kind may have reached the child as one.
    if (same != childs.end() && number >= SIGRTMIN) childs.erase(same);
  }
  return received;
}

}  // namespace gtime
