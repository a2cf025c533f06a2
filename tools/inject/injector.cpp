#include "inject/injector.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "inject/loader_thread.hpp"
#include "names/text.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

namespace gtime::inject {
namespace {

namespace fs = std::filesystem;

std::optional<std::pair<uint8_t, uint16_t>> class_and_machine(const fs::path& program) {
  const Descriptor file(open(program.c_str(), O_RDONLY | O_CLOEXEC));
  Elf32_Ehdr header{};
  if (read(file.get(), &header, sizeof header) != sizeof header) return std::nullopt;
  return std::pair(header.e_ident[EI_CLASS], header.e_machine);
}

void refuse_if_traced(pid_t pid) {
  for (const pid_t thread : numbers_in(proc_folder(pid) / "task")) {
    const std::string tracer = status_field(proc_folder(pid, thread), "TracerPid");
    if (tracer.empty() || tracer == "0") continue;
    throw Refusal(fmt::format("is under a debugger, {} (process {}); detach that first",
                              status_field("/proc/" + tracer, "Name"), tracer));
  }
}

#ifdef __x86_64__

// These crash in a thread that they have not seen start.
void refuse_if_sanitized(const RemoteProcess& process, RemoteObjects& objects) {
  for (const Mapping& mapping : process.map()) {
    const RemoteObject* object =
        mapping.is_executable ? objects.containing(mapping.begin) : nullptr;
    if (object != nullptr &&
        (object->find_export("__tsan_init") || object->find_export("__msan_init")))
      throw Refusal("was built with -fsanitize=thread or memory; start it with gtime-run");
  }
}

// For a process that cannot read the file, as in a container. Gives the handle, or 0.
uint64_t open_from_memory(LoaderThread& thread, pid_t pid, const fs::path& shim) {
  const std::string name = fmt::format("libgtime.so.{}", random_id());
  const auto number = static_cast<int>(
      thread.call("syscall", {SYS_memfd_create, thread.put_text(name), MFD_CLOEXEC}));
  const auto is_it = [&](const fs::path& link) {
    std::error_code error;
    return fs::read_symlink(link, error).native().find(name) != std::string::npos;
  };
  bool is_filled = false;
  for (const pid_t id : numbers_in(proc_folder(pid) / "task")) {
    const fs::path link = proc_folder(pid, id) / "fd" / std::to_string(number);
    if (is_filled || !is_it(link)) continue;
    const Descriptor file(open(link.c_str(), O_WRONLY | O_CLOEXEC | O_NONBLOCK));
    // The program may have reused the number meanwhile, if it shares the table.
    if (!is_it(fmt::format("/proc/self/fd/{}", file.get()))) continue;
    const std::string bytes = read_file(shim);
    is_filled = std::cmp_equal(write(file.get(), bytes.data(), bytes.size()), bytes.size());
  }
  if (!is_filled) throw Refusal(fmt::format("cannot read {}, nor take a copy", shim.native()));
  // A name that means nothing later, since the loader and debuggers keep it.
  const std::string path =
      fmt::format("/proc/self/task/{}/fd/{}", thread.call("syscall", {SYS_gettid}), number);
  const uint64_t handle = thread.call("dlopen", {thread.put_text(path), RTLD_NOW});
  thread.call("syscall", {SYS_close, static_cast<uint64_t>(number)});
  return handle;
}

void load_through_thread(pid_t pid, const fs::path& shim) {
  RemoteProcess process(pid);
  RemoteObjects objects(process);
  refuse_if_sanitized(process, objects);
  LoaderThread thread(process, objects);
  thread.call("syscall", {kCloseRange, 0, UINT32_MAX, kCloseRangeUnshare});

  uint64_t handle =
      thread.call("dlopen", {thread.put_text(shim.filename()), RTLD_NOW | RTLD_NOLOAD});
  std::error_code error;
  if (handle == 0 && shim.native().size() <= LoaderThread::kMaxTextBytes &&
      fs::equivalent(shim, live_folder(pid) / "root" / shim.relative_path(), error))
    handle = thread.call("dlopen", {thread.put_text(shim), RTLD_NOW});
  if (handle == 0) handle = open_from_memory(thread, pid, shim);
  if (handle == 0) {
    const std::string cause = process.read_text(thread.call("dlerror"));
    throw Refusal(fmt::format("cannot load gtime: {}{}", cause,
                              cause.find("GLIBC_") != std::string::npos
                                  ? "; gtime's packages need only glibc 2.28"
                                  : ""));
  }
  const uint64_t entry = thread.call("dlsym", {handle, thread.put_text("gtime_accept_attach")});
  if (entry == 0) throw Refusal("has a release of gtime from before gtime attach");
  thread.call_at_end(entry);
}

#else

void load_through_thread(pid_t /*pid*/, const fs::path& /*shim*/) {
  throw Refusal(
      "has no gtime, which can be loaded from outside only on x86-64; start it with gtime-run "
      "--paused, or use gtime.record()");
}

#endif

}  // namespace

void check_kind(pid_t pid, const std::vector<Mapping>& map) {
  const auto has_file = [&](std::string_view start) {
    return std::ranges::any_of(
        map, [&](const Mapping& mapping) { return file_name_of(mapping.path).starts_with(start); });
  };
  const auto its = class_and_machine(live_folder(pid) / "exe");
  if (its && its != class_and_machine("/proc/self/exe"))
    throw Refusal("is of another architecture than this gtime");
  if (has_file("libc.so.6") || has_file("libc-2.")) return;
  const bool has_musl = std::ranges::any_of(
      map, [](const Mapping& mapping) { return mapping.path.find("musl") != std::string::npos; });
  throw Refusal(has_musl ? "is linked with musl, and gtime needs glibc"
                         : "is statically linked, so it cannot load gtime");
}

void load_shim(pid_t pid, const fs::path& shim) {
  // Two at once would share the mailbox.
  const Descriptor folder(open(proc_folder(pid).c_str(), O_RDONLY | O_CLOEXEC));
  const int64_t deadline_ns = monotonic_now_ns() + 5 * std::nano::den;
  while (flock(folder.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (monotonic_now_ns() > deadline_ns) throw Refusal("is being attached to by another gtime");
    usleep(1000);
  }
  refuse_if_traced(pid);
  load_through_thread(pid, shim);
}

}  // namespace gtime::inject
