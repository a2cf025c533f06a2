// The start and end of a process image. _exit and exec run no exit handlers, and Python's forked
// workers end with the first, so the shim stands in for both to write its last totals.

#include <alloca.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdlib>

#include "base/guards.hpp"
#include "base/log.hpp"
#include "loader/hook.hpp"
#include "loader/link_chain.hpp"
#include "loader/real_symbols.hpp"
#include "loader/rebind.hpp"
#include "process/child_environment.hpp"
#include "process/next_function.hpp"
#include "record/folder/hsa_mark.hpp"
#include "record/folder/run_folder.hpp"
#include "session/session.hpp"
#include "startup/startup.hpp"

namespace gtime {
namespace {

using Strings = char* const*;
constinit NextFunction<void(int)> next_exit("_exit");
constinit NextFunction<void()> next_abort("abort");
constinit NextFunction<int(const char*, Strings, Strings)> next_execve("execve");
constinit NextFunction<int(const char*, Strings, Strings)> next_execvpe("execvpe");
constinit NextFunction<int(const char*, Strings)> next_execv("execv");
constinit NextFunction<int(const char*, Strings)> next_execvp("execvp");
constinit NextFunction<int(int, Strings, Strings)> next_fexecve("fexecve");

[[noreturn]] void end_process(int status) {
  if (Session* session = Session::current()) session->finish();
  next_exit.get()(status);
  __builtin_unreachable();
}

template <class Function, class... Arguments>
int replace_image(NextFunction<Function>& exec, Arguments... arguments) {
  Session* session = Session::current();
  const bool was_timing = session != nullptr && session->finish();
  const int failure = exec.get()(arguments...);
  if (was_timing) session->resume();
  return failure;
}

// Gathers the arguments of an execl call on the stack, since the caller may be a child of vfork.
template <class Exec>
int with_argument_list(const char* first, va_list rest, const Exec& exec) {
  va_list counting;
  va_copy(counting, rest);
  size_t count = 1;
  for (const char* argument = first; argument != nullptr; ++count)
    argument = va_arg(counting, char*);
  va_end(counting);
  auto** arguments = static_cast<char**>(alloca(count * sizeof(char*)));
  arguments[0] = const_cast<char*>(first);
  for (size_t i = 1; i < count; ++i) arguments[i] = va_arg(rest, char*);
  return exec(arguments, rest);
}

// A preload cannot tell `ls` from a GPU program that it failed to see, but a loaded driver can.
void explain_empty_run() {
  constexpr VendorLibrary kHsaRuntime{"libhsa-runtime64", "hsa_init"};
  const Startup& start = startup();
  const bool has_hsa = GTIME_HIP && LoadedCopies(kHsaRuntime).size() > 0;
  const bool is_to_tell = start.run_starter == getpid() && !start.slot;
  if (!has_hsa && !(is_to_tell && has_loaded_a_driver())) return;
  std::error_code error;
  if (std::filesystem::exists(start.folder / kManifestFile, error)) {
    // MPI loads HSA too, so only the report can tell whether that matters.
    if (has_hsa && has_own_run()) leave_hsa_mark(start.folder, start.settings.run_id);
  } else if (is_to_tell) {
    log_message(fmt::format("the GPU driver was loaded, but no launch was seen. {}",
                            has_hsa ? kHsaAloneCause : kNoLaunchCauses));
  }
}

__attribute__((constructor)) void on_load() {
  const ErrnoCancelGuard guard;
  if (is_preloaded()) {
    has_original_stderr();
    rebind_new_libraries();
    export_child_environment();
  } else {
    // Whoever has loaded it calls one of the functions in late_start.cpp next.
    Startup::reads_environment = false;
  }
  next_exit.get();
  next_abort.get();
  next_execve.get();
  next_execvpe.get();
  next_execv.get();
  next_execvp.get();
  next_fexecve.get();
}

// Runs after the exit handlers, for the launches that other threads made meanwhile.
__attribute__((destructor)) void on_unload() {
  if (Session* session = Session::current()) {
    session->finish();
  } else if (is_preloaded()) {
    explain_empty_run();
  }
}

}  // namespace
}  // namespace gtime

GTIME_EXPORT void _exit(int status) { gtime::end_process(status); }
GTIME_EXPORT void _Exit(int status) noexcept { gtime::end_process(status); }

GTIME_EXPORT void abort() noexcept {
  if (gtime::Session* session = gtime::Session::current()) session->note_abort();
  gtime::next_abort.get()();
  __builtin_unreachable();
}

GTIME_EXPORT int execve(const char* path, char* const arguments[],
                        char* const variables[]) noexcept {
  return gtime::replace_image(gtime::next_execve, path, arguments, variables);
}
GTIME_EXPORT int execvpe(const char* file, char* const arguments[],
                         char* const variables[]) noexcept {
  return gtime::replace_image(gtime::next_execvpe, file, arguments, variables);
}
GTIME_EXPORT int execv(const char* path, char* const arguments[]) noexcept {
  return gtime::replace_image(gtime::next_execv, path, arguments);
}
GTIME_EXPORT int execvp(const char* file, char* const arguments[]) noexcept {
  return gtime::replace_image(gtime::next_execvp, file, arguments);
}
GTIME_EXPORT int fexecve(int fd, char* const arguments[], char* const variables[]) noexcept {
  return gtime::replace_image(gtime::next_fexecve, fd, arguments, variables);
}

#define GTIME_EXEC_WITH_LIST(name, call)                                                     \
  GTIME_EXPORT int name(const char* path, const char* first, ...) noexcept {                 \
    va_list list;                                                                            \
    va_start(list, first);                                                                   \
    const int failure = gtime::with_argument_list(                                           \
        first, list, [&](char** arguments, [[maybe_unused]] va_list rest) { return call; }); \
    va_end(list);                                                                            \
    return failure;                                                                          \
  }
// Not through the exports, which are glibc's unless the shim was preloaded.
GTIME_EXEC_WITH_LIST(execl, gtime::replace_image(gtime::next_execv, path, arguments))
GTIME_EXEC_WITH_LIST(execlp, gtime::replace_image(gtime::next_execvp, path, arguments))
GTIME_EXEC_WITH_LIST(execle, gtime::replace_image(gtime::next_execve, path, arguments,
                                                  va_arg(rest, char**)))
