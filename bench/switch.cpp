// Linked with the shim's own objects, it lets the benchmark compare one process with itself.

#include "core/session.hpp"

// Switched off, the shim passes launches on without counting them. Call it after the first launch.
extern "C" __attribute__((visibility("default"))) void gtime_bench_switch(int on) {
  if (gtime::Session* session = gtime::Session::current()) session->bypass(on == 0);
}
