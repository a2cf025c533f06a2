// Another tool's NVTX injection. It prints the calls that it takes, and checks its own handles.

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <cinttypes>
#include <cstdio>

namespace {

constexpr nvtxRangeId_t kRangeId = 77;
char own_domain = 0;
char own_string = 0;

template <class Function>
void take_call(NvtxGetExportTableFunc_t get_export_table, NvtxCallbackModule module, unsigned id,
               Function* function) {
  const auto* exports =
      static_cast<const NvtxExportTableCallbacks*>(get_export_table(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  exports->GetModuleFunctionTable(module, &table, &size);
  *table[id] = reinterpret_cast<NvtxFunctionPointer>(function);
}

int say(const char* call, const char* detail = nullptr) {
  std::printf("%s %s\n", call, detail != nullptr ? detail : "-");
  return 0;
}

int push(const char* label) { return say("push", label); }
int pop() { return say("pop"); }
nvtxRangeId_t start(const nvtxEventAttributes_t* /*event*/) { return kRangeId; }
void end(nvtxRangeId_t id) { std::printf("end %" PRIu64 "\n", id); }
void* create_domain(const char* /*name*/) { return &own_domain; }
void* register_string(void* /*domain*/, const char* /*text*/) { return &own_string; }
int push_in(void* domain, const nvtxEventAttributes_t* event) {
  const void* message = event->message.registered;
  return say("handles", domain == &own_domain && message == &own_string ? "own" : "foreign");
}

}  // namespace

extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t table) {
  take_call(table, NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushA, push);
  take_call(table, NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePop, pop);
  take_call(table, NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangeStartEx, start);
  take_call(table, NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangeEnd, end);
  take_call(table, NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainCreateA, create_domain);
  take_call(table, NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRegisterStringA, register_string);
  take_call(table, NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePushEx, push_in);
  return 1;
}
