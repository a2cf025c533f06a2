// Linked with the shim's own objects, it lets the benchmark compare one process with itself.

#include "vendor/generation.hpp"

// Switched off, the shim passes launches on without counting them.
extern "C" __attribute__((visibility("default"))) void gtime_bench_switch(int on) {
  gtime::Generation::set_bypass(on == 0);
}
