// The parts of NVTX that ROCTx lacks. Each kernel is named for the way in which its range was made.

#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>

#include <cstdio>

#include "rig.hpp"
#include "support/scenario.hpp"

namespace gtime::programs {
namespace {

nvtxEventAttributes_t event_of(nvtxMessageType_t type, nvtxMessageValue_t message) {
  return {.version = NVTX_VERSION,
          .size = sizeof(nvtxEventAttributes_t),
          .messageType = type,
          .message = message};
}

void launch_one(const char* name) { rig::launch(name, 0, 0); }

// NAME
SCENARIO(nvtx_domain) {
  std::fputs(nvtxDomainCreateA(arguments.at(0).c_str()) != nullptr ? "set" : "null", stdout);
}

// LIBRARY, which has a copy of NVTX of its own.
SCENARIO(nvtx_forms) {
  rig::open();
  nvtxRangePushW(L"größe \u6a21");
  launch_one("wide");
  nvtxRangePop();

  const nvtxEventAttributes_t plain = event_of(NVTX_MESSAGE_TYPE_ASCII, {.ascii = "plain"});
  const nvtxRangeId_t started = nvtxRangeStartEx(&plain);
  launch_one("attributes");
  nvtxRangeEnd(started);

  nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
  const nvtxEventAttributes_t registered = event_of(
      NVTX_MESSAGE_TYPE_REGISTERED, {.registered = nvtxDomainRegisterStringA(domain, "kept")});
  nvtxDomainRangePushEx(domain, &registered);
  launch_one("registered");
  nvtxRangePushA("inner");
  // Each domain has a stack of its own.
  nvtxDomainRangePop(domain);
  launch_one("crossed");
  nvtxRangePop();

  const nvtxRangeId_t in_domain = nvtxDomainRangeStartEx(domain, &plain);
  launch_one("started_in_domain");
  nvtxDomainRangeEnd(domain, in_domain);

  nvtxRangePop();
  nvtxRangePushA(nullptr);
  nvtxRangePop();
  launch_one("outside");

  void* library = dlopen(arguments.at(0).c_str(), RTLD_NOW);
  if (library == nullptr) fail(dlerror());
  nvtxRangePushA("program");
  reinterpret_cast<void (*)(void (*)())>(dlsym(library, "within_range"))(
      [] { launch_one("library"); });
  nvtxRangePop();
  rig::synchronize();
}

}  // namespace
}  // namespace gtime::programs
