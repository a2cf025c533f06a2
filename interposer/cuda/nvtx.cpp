// NVTX ranges. Each library that uses NVTX opens the tool that NVTX_INJECTION64_PATH names, and
// looks up a function there that fills in that library's table of calls. The shim answers this
// lookup: in itself, or in another tool, whose calls it then wraps.

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <cwchar>
#include <locale>
#include <utility>

#include "base/guards.hpp"
#include "cuda/hooks.hpp"
#include "cuda/nvtx_names.hpp"
#include "ranges/open_ranges.hpp"
#include "startup/attachment.hpp"

namespace gtime::cuda {
namespace {

// A label as UTF-8, cut just past the limit, which is applied where it is kept.
class Text {
 public:
  explicit Text(const char* text) { set(text); }
  explicit Text(const wchar_t* text) { set(text); }
  explicit Text(const nvtxEventAttributes_t* event) {
    if (event == nullptr || event->size < sizeof *event) return;
    if (event->messageType == NVTX_MESSAGE_TYPE_ASCII) set(event->message.ascii);
    if (event->messageType == NVTX_MESSAGE_TYPE_UNICODE) set(event->message.unicode);
    if (event->messageType == NVTX_MESSAGE_TYPE_REGISTERED) {
      const char* name = kept_name(event->message.registered);
      if (name == nullptr) note_lost_label();
      set(name != nullptr ? name : "[other ranges]");
    }
  }
  Text(const Text&) = delete;
  Text& operator=(const Text&) = delete;

  std::string_view view() const { return view_; }

 private:
  static constexpr size_t kMaxBytes = kMaxLabelBytes + 4;

  void set(const char* text) {
    if (text != nullptr) view_ = {text, strnlen(text, kMaxBytes)};
  }
  void set(const wchar_t* text) {
    if (text == nullptr) return;
    using Utf8 = std::codecvt<char32_t, char8_t, std::mbstate_t>;
    const auto* begin = reinterpret_cast<const char32_t*>(text);
    const char32_t* read = nullptr;
    char8_t* written = converted_.data();
    std::mbstate_t state{};
    std::use_facet<Utf8>(std::locale::classic())
        .out(state, begin, begin + wcsnlen(text, kMaxBytes), read, converted_.begin(),
             converted_.end(), written);
    view_ = {reinterpret_cast<const char*>(converted_.data()), reinterpret_cast<char*>(written)};
  }

  std::string_view view_ = "";
  std::array<char8_t, kMaxBytes> converted_;
};

std::string_view name_of(nvtxDomainHandle_t domain) {
  const char* name = domain != nullptr ? kept_name(domain) : nullptr;
  return name != nullptr ? name : "";
}

// JAX and TensorFlow take a handle for their domain as a sign of a profiler. They then label each
// operation, and no longer tell their own profiler of it.
bool is_left_alone(std::string_view domain) {
  return domain == "TSL" && current_settings().ranges.empty();
}

enum class Table { core = NVTX_CB_MODULE_CORE, core2 = NVTX_CB_MODULE_CORE2 };

// The other tool's function for each call; null where it has none.
constexpr size_t kMaxCalls = 16;
constinit std::array<std::atomic<NvtxFunctionPointer>, 2 * kMaxCalls> other_tool{};

constexpr size_t index_of(Table table, unsigned id) {
  return (table == Table::core ? 0 : kMaxCalls) + id;
}

// The shim's functions for the call at `Index`, with or without another tool behind them.
template <bool Chained, size_t Index>
struct Call {
  template <class Result, class... Arguments>
  static Result forward(Result otherwise, Arguments... arguments) {
    const NvtxFunctionPointer other = Chained ? other_tool[Index].load() : nullptr;
    if (other == nullptr) return otherwise;
    return reinterpret_cast<Result (*)(Arguments...)>(other)(arguments...);
  }

  // A program may pop only after a push that gave a depth.
  template <class... Arguments>
  static int depth(int own, Arguments... arguments) {
    const int other = forward(own, arguments...);
    return other >= 0 ? other : own;
  }
  template <class Label>
  static int push(Label label) {
    return depth(push_range(nullptr, {"", Text(label).view()}), label);
  }
  static int push_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event) {
    // NCCL marks the questions that gtime asks it too.
    if (inside_hook) return 0;
    return depth(push_range(domain, {name_of(domain), Text(event).view()}), domain, event);
  }
  static int pop() { return depth(pop_range(nullptr)); }
  static int pop_in(nvtxDomainHandle_t domain) {
    return inside_hook ? 0 : depth(pop_range(domain), domain);
  }

  // Another tool's ids may repeat between domains.
  static RangeScope scope_of(nvtxDomainHandle_t domain) { return Chained ? domain : nullptr; }
  static nvtxRangeId_t started(nvtxRangeId_t id, nvtxDomainHandle_t domain, const Text& text) {
    start_range(scope_of(domain), id, {name_of(domain), text.view()},
                RangeReach::other_threads_too);
    return id;
  }
  template <class Label>
  static nvtxRangeId_t start(Label label) {
    return started(forward(new_range_id(), label), nullptr, Text(label));
  }
  static nvtxRangeId_t start_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event) {
    return started(forward(new_range_id(), domain, event), domain, Text(event));
  }
  template <class... Domain>
  static void ended(Domain... domain, nvtxRangeId_t id) {
    end_range(scope_of(nvtxDomainHandle_t{domain...}), id);
    const NvtxFunctionPointer other = Chained ? other_tool[Index].load() : nullptr;
    if (other != nullptr)
      reinterpret_cast<void (*)(Domain..., nvtxRangeId_t)>(other)(domain..., id);
  }
  static void end(nvtxRangeId_t id) { ended<>(id); }
  static void end_in(nvtxDomainHandle_t domain, nvtxRangeId_t id) {
    ended<nvtxDomainHandle_t>(domain, id);
  }

  // Another tool must get no handle but its own, or null.
  template <class... Arguments>
  static const void* named(const Text& text, Arguments... arguments) {
    const void* handle = forward(Chained ? nullptr : handle_for_name(text.view()), arguments...);
    keep_name(handle, text.view());
    return handle;
  }
  template <class Label>
  static const void* create_domain(Label name) {
    const Text text(name);
    return !Chained && is_left_alone(text.view()) ? nullptr : named(text, name);
  }
  template <class Label>
  static const void* register_string(nvtxDomainHandle_t domain, Label text) {
    return named(Text(text), domain, text);
  }
};

struct Callback {
  Table table;
  unsigned id;
  NvtxFunctionPointer function;
};

template <bool Chained>
auto callbacks() {
#define GTIME_CALL(table, id, ...)                                                              \
  Callback {                                                                                    \
    table, id,                                                                                  \
        reinterpret_cast<NvtxFunctionPointer>(&Call<Chained, index_of(table, id)>::__VA_ARGS__) \
  }
#define GTIME_CORE(id, ...) GTIME_CALL(Table::core, NVTX_CBID_CORE_##id, __VA_ARGS__)
#define GTIME_CORE2(id, ...) GTIME_CALL(Table::core2, NVTX_CBID_CORE2_##id, __VA_ARGS__)
  return std::array{GTIME_CORE(RangePushA, template push<const char*>),
                    GTIME_CORE(RangePushW, template push<const wchar_t*>),
                    GTIME_CORE(RangePushEx, template push<const nvtxEventAttributes_t*>),
                    GTIME_CORE(RangePop, pop),
                    GTIME_CORE(RangeStartA, template start<const char*>),
                    GTIME_CORE(RangeStartW, template start<const wchar_t*>),
                    GTIME_CORE(RangeStartEx, template start<const nvtxEventAttributes_t*>),
                    GTIME_CORE(RangeEnd, end),
                    GTIME_CORE2(DomainRangePushEx, push_in),
                    GTIME_CORE2(DomainRangePop, pop_in),
                    GTIME_CORE2(DomainRangeStartEx, start_in),
                    GTIME_CORE2(DomainRangeEnd, end_in),
                    GTIME_CORE2(DomainCreateA, template create_domain<const char*>),
                    GTIME_CORE2(DomainCreateW, template create_domain<const wchar_t*>),
                    GTIME_CORE2(DomainRegisterStringA, template register_string<const char*>),
                    GTIME_CORE2(DomainRegisterStringW, template register_string<const wchar_t*>)};
}
constexpr size_t kCallbacks = std::tuple_size_v<decltype(callbacks<false>())>;

// Null if this library's NVTX is too old to have the call.
NvtxFunctionPointer* slot_of(NvtxGetExportTableFunc_t get_export_table, const Callback& callback) {
  const auto* exports =
      static_cast<const NvtxExportTableCallbacks*>(get_export_table(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  const bool found = exports != nullptr && exports->struct_size >= sizeof *exports &&
                     exports->GetModuleFunctionTable(
                         static_cast<NvtxCallbackModule>(callback.table), &table, &size) != 0;
  return found && callback.id < size ? table[callback.id] : nullptr;
}

template <bool Chained>
int install(NvtxGetExportTableFunc_t get_export_table) {
  for (const Callback& callback : callbacks<Chained>()) {
    if (NvtxFunctionPointer* slot = slot_of(get_export_table, callback)) *slot = callback.function;
  }
  return 1;
}

std::array<NvtxFunctionPointer, kCallbacks> read_table(NvtxGetExportTableFunc_t get_export_table) {
  std::array<NvtxFunctionPointer, kCallbacks> functions{};
  std::ranges::transform(callbacks<true>(), functions.begin(), [&](const Callback& callback) {
    const NvtxFunctionPointer* slot = slot_of(get_export_table, callback);
    return slot != nullptr ? *slot : nullptr;
  });
  return functions;
}

// A library in which a second tool, or the same one, puts other functions is left to that tool.
int install_around(NvtxInitializeInjectionNvtxFunc_t install_other,
                   NvtxGetExportTableFunc_t get_export_table) {
  if (current_settings().no_ranges) return install_other(get_export_table);
  const auto before = read_table(get_export_table);
  const int result = install_other(get_export_table);
  if (result == 0) return result;
  const auto after = read_table(get_export_table);
  const auto calls = callbacks<true>();
  for (size_t i = 0; i < kCallbacks; ++i) {
    const NvtxFunctionPointer its = after[i] != before[i] ? after[i] : nullptr;
    NvtxFunctionPointer held = nullptr;
    auto& known = other_tool[index_of(calls[i].table, calls[i].id)];
    if (!known.compare_exchange_strong(held, its) && held != its) return result;
  }
  install<true>(get_export_table);
  return result;
}

template <size_t Index>
int install_around_wrapped(NvtxGetExportTableFunc_t get_export_table) {
  void* other = nvtx_hook_list.hooks->wrapped[Index].function;
  return install_around(reinterpret_cast<NvtxInitializeInjectionNvtxFunc_t>(other),
                        get_export_table);
}

void* wrapper(size_t index) {
  static constexpr auto kTable = []<size_t... Index>(std::index_sequence<Index...>) {
    return std::array{&install_around_wrapped<Index>...};
  }
  (std::make_index_sequence<Hook::kWrappers>());
  return reinterpret_cast<void*>(kTable[index]);
}

constinit Hook hook{.name = "InitializeInjectionNvtx2", .wrapper = wrapper, .found_in_shim = [] {
                      return reinterpret_cast<void*>(&install<false>);
                    }};

}  // namespace

constinit HookList nvtx_hook_list = {
    .hooks = &hook, .size = 1, .library = {"libnvToolsExt", "nvtxMarkA"}, .launches = false};

}  // namespace gtime::cuda
