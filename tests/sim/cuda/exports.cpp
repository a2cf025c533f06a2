// Turns entry_points.inc into the exported functions and into the resolver's table.

#include <cudaTypedefs.h>

#include <new>
#include <tuple>
#include <type_traits>

#include "api.h"
#include "controls.h"
#include "entry_points.h"
#include "future_call.h"
#include "graph_api.h"
#include "internal.h"

namespace gtime::sim {
namespace {

// Their header is in a package of its own.
using PFN_cuProfilerStart_v4000 = CUresult (*)();
using PFN_cuProfilerStop_v4000 = CUresult (*)();

enum class Form { kEarly, kPlain, kPerThread };

template <class Body>
CUresult result_of(Body body) {
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return CUDA_SUCCESS;
    } else {
      return body();
    }
  } catch (const Failure& failure) {
    return failure.code;
  } catch (const std::bad_alloc&) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
}

template <class Body>
CUresult dispatch(CallControl& control, Form form, Body body) {
  const uint64_t call = control.enter();
  if (control.fails(call)) return CUDA_ERROR_UNKNOWN;
  if (form != Form::kEarly && !is_initialized()) return CUDA_ERROR_NOT_INITIALIZED;
  this_thread().in_per_thread_call = form == Form::kPerThread;
  if (form != Form::kEarly) look_at_words();
  const CUresult result = result_of(body);
  control.leave(call);
  // A gate that is still closed now was opened no sooner than this call returned.
  if (form != Form::kEarly) look_at_words();
  return result;
}

template <class... Types>
std::tuple<Types...> parameters_of(CUresult (*)(Types...));

template <class Pointer, size_t Index>
using Parameter = std::tuple_element_t<Index, decltype(parameters_of(Pointer{}))>;

}  // namespace

#define PARAMETERS_0(F)
#define PARAMETERS_1(F) Parameter<F, 0> a0
#define PARAMETERS_2(F) PARAMETERS_1(F), Parameter<F, 1> a1
#define PARAMETERS_3(F) PARAMETERS_2(F), Parameter<F, 2> a2
#define PARAMETERS_4(F) PARAMETERS_3(F), Parameter<F, 3> a3
#define PARAMETERS_5(F) PARAMETERS_4(F), Parameter<F, 4> a4
#define PARAMETERS_6(F) PARAMETERS_5(F), Parameter<F, 5> a5
#define PARAMETERS_7(F) PARAMETERS_6(F), Parameter<F, 6> a6
#define PARAMETERS_8(F) PARAMETERS_7(F), Parameter<F, 7> a7
#define PARAMETERS_9(F) PARAMETERS_8(F), Parameter<F, 8> a8
#define PARAMETERS_10(F) PARAMETERS_9(F), Parameter<F, 9> a9
#define PARAMETERS_11(F) PARAMETERS_10(F), Parameter<F, 10> a10
#define ARGUMENTS_0
#define ARGUMENTS_1 a0
#define ARGUMENTS_2 ARGUMENTS_1, a1
#define ARGUMENTS_3 ARGUMENTS_2, a2
#define ARGUMENTS_4 ARGUMENTS_3, a3
#define ARGUMENTS_5 ARGUMENTS_4, a4
#define ARGUMENTS_6 ARGUMENTS_5, a5
#define ARGUMENTS_7 ARGUMENTS_6, a6
#define ARGUMENTS_8 ARGUMENTS_7, a7
#define ARGUMENTS_9 ARGUMENTS_8, a8
#define ARGUMENTS_10 ARGUMENTS_9, a9
#define ARGUMENTS_11 ARGUMENTS_10, a10

#define EARLY(base, suffix, version, count, function) \
  ROW(#base, base##suffix, PFN_##base##_v##version, version, Form::kEarly, count, function)
#define ENTRY(base, suffix, version, count, function) \
  ROW(#base, base##suffix, PFN_##base##_v##version, version, Form::kPlain, count, function)
#define PER_THREAD(base, suffix, version, count, function, thread_suffix, thread_version)   \
  ROW(#base, base##suffix, PFN_##base##_v##version, version, Form::kPlain, count, function) \
  ROW(#base, base##suffix##thread_suffix, PFN_##base##_v##thread_version##thread_suffix,    \
      thread_version, Form::kPerThread, count, function)

#define ROW(name, symbol, Pointer, version, form, count, function)               \
  static_assert((version) <= GTIME_SIM_DRIVER_VERSION);                          \
  extern "C" CUresult symbol(PARAMETERS_##count(Pointer)) {                      \
    static CallControl& control = call_control(name);                            \
    return dispatch(control, form, [&] { return function(ARGUMENTS_##count); }); \
  }
#include "entry_points.inc"
#undef ROW

std::span<const EntryPoint> entry_points() {
#define ROW(name, symbol, Pointer, version, form, count, function) \
  {name, version, (form) == Form::kPerThread, reinterpret_cast<void*>(symbol)},
  static const EntryPoint table[] = {
#include "entry_points.inc"
  };
#undef ROW
  return table;
}

int driver_version() { return GTIME_SIM_DRIVER_VERSION; }

// A tool finds this symbol to learn that its figures are simulated.
extern "C" int gtime_simulated_gpu() { return 1; }

extern "C" void gtime_sim_advance_clock(uint64_t ns) { advance_clock(ns); }

}  // namespace gtime::sim
