#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "config/name_filter.hpp"
#include "kernel_names.hpp"
#include "names/build_identity.hpp"
#include "names/demangle.hpp"
#include "names/shorten.hpp"
#include "names/text.hpp"

namespace gtime {
namespace {

using Names = std::vector<std::string>;

Names shortened(const Names& symbols, size_t width) {
  return shorten_names(std::vector<std::string_view>(symbols.begin(), symbols.end()), width);
}

Names shortened_real_names(size_t width) { return shortened(kRealKernelNames, width); }

bool is_included_by(const std::string& pattern, const std::string& symbol) {
  return NameFilter{.include = {NamePattern(pattern)}}.admits(symbol);
}

std::string numba_symbol(char version, char element) {
  return fmt::format("_ZN6cudapy8__main__6smoothB2v{}B6cw51cXE5ArrayI{}Li1E1C7mutable7alignedE",
                     version, element);
}

TEST(Demangle, LeavesOtherNamesAlone) {
  EXPECT_EQ(demangle("_Z5saxpyIfEvPT_S0_"), "void saxpy<float>(float*, float)");
  // The second is also the mangled form of a type.
  for (const char* name : {"triton_poi_fused_0", "f", "_Z", "_Z99cut", ""})
    EXPECT_EQ(demangle(name), name);
}

TEST(Demangle, SkipsWhatSeparateCompilationPutsBeforeAStaticKernel) {
  EXPECT_EQ(demangle("__nv_static_21__81c2f8b8_4_k_cu_main__Z6lonelyPi"), "lonely(int*)");
  for (const char* name : {"__nv_static_", "__nv_static_99__Z1kv", "__nv_static_1_a_plain"})
    EXPECT_EQ(demangle(name), name);
}

TEST(Demangle, HandlesNamesOverAKilobyte) {
  const std::string type(2000, 'T');
  EXPECT_EQ(demangle("_Z1k2000" + type), "k(" + type + ")");
}

TEST(Demangle, GivesUpOnANameThatExpandsExponentially) {
  std::string mangled = "_Z1k1pIiiE";
  for (const char previous : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXY")) {
    const std::string reference = std::string("S") + previous + "_";
    mangled.append("S_I").append(reference).append(reference).append("E");
  }
  EXPECT_EQ(demangle(mangled.substr(0, 20)), "k(p<int, int>, p<p<int, int>, p<int, int> >)");
  EXPECT_EQ(demangle(mangled), mangled);
}

TEST(Demangle, GivesUpOnANameThatIsNestedTooDeeply) {
  for (const char* piece : {"P", "K", "Z", "1aI", "J", "U1a", "Xng", "Xil", "Tp", "Tt"}) {
    std::string symbol = "_Z1kI";
    while (symbol.size() < 30'000) symbol += piece;
    symbol += "iEvv";
    EXPECT_EQ(shortened({symbol}, 30).size(), 1);
    EXPECT_EQ(demangle(symbol), symbol) << piece;
  }
}

TEST(Demangle, SpellsAsGnuDoes) {
  const std::pair<const char*, const char*> cases[] = {
      {"_Z1kIZ4mainEUlT_iE0_Evv", "void k<main::{lambda(auto:1, int)#2}>()"},
      {"_Z1kI1aI1bIiEEEvv", "void k<a<b<int> > >()"},
      {"_Z1kILb0EENSt9enable_ifIXntT_EvE4typeEv",
       "std::enable_if<!(false), void>::type k<false>()"},
      {"_Z1kIXadL_ZN1a1fEiEEEvv", "void k<&a::f>()"},
      {"_Z1kIZ4mainE1S_0EvDn", "void k<main::S>(decltype(nullptr))"},
      {"_Z1ki.isra.0", "k(int) [clone .isra.0]"}};
  for (const auto& [symbol, name] : cases) EXPECT_EQ(demangle(symbol), name);
}

TEST(Demangle, ReadsABackReferenceToATemplateParameterWhereItStands) {
  // S1_ is T_: float in f, and the lambda in k.
  EXPECT_EQ(demangle("_Z1kIZ1fIfEvT_EUlvE_EvS1_"),
            "void k<f<float>(float)::{lambda()#1}>(f<float>(float)::{lambda()#1})");
}

TEST(Demangle, APlainNameIsSharedByAllInstances) {
  EXPECT_EQ(plain_name("_ZNK1a12_GLOBAL__N_11BIiE1fB5cxx11IfEEiT_"), "a::B::f");
  EXPECT_EQ(plain_name("_ZZ4stepiENKUlvE_clEv"), "step::{lambda#1}::operator()");
  EXPECT_EQ(plain_name("_ZN1alsIiEEvT_"), "a::operator<<");
  EXPECT_EQ(without_return_type("_ZN1a1kIiEEvT_"), "a::k<int>(int)");
}

TEST(Shorten, KeepsOnlyWhatTellsKernelsApart) {
  const Names symbols = {"_ZN2ns5saxpyIfEEvPT_", "_Z5scalePf", "_Z5scalePd", "_ZN1a4stepEv",
                         "_ZN1b4stepEv"};
  EXPECT_EQ(shortened(symbols, 40),
            Names({"saxpy<float>", "scale(float*)", "scale(double*)", "a::step", "b::step"}));
}

TEST(Shorten, NumbersKernelsOfTheSameName) {
  EXPECT_EQ(shortened({"_ZL4stepv", "_Z4stepv"}, 30), Names({"step ~1", "step ~2"}));
}

TEST(Shorten, AnyOperatorMayStandInTheSignature) {
  for (const char* sign : {"gt", "lt", "ge", "le", "ls", "rs", "ss", "or"}) {
    const std::string symbol =
        fmt::format("_Z8warp_sumILi32EENSt9enable_ifIX{}T_Li0EEvE4typeEPfi", sign);
    EXPECT_EQ(shortened({symbol}, 40), Names{"warp_sum<32>"}) << sign;
  }
}

TEST(Shorten, KnowsWhatEachCompilerMakesOfAName) {
  const std::pair<std::string, const char*> cases[] = {
      {"_Z5scaleIfTnNSt9enable_ifIXsr3stdE19is_floating_point_vIT_EEiE4typeELi0EEvPS1_i",
       "scale<float, 0>"},
      {"_Z9histogramITkSt8integraliEvPT_i", "histogram<int>"},
      {"_Z9clamp_allIsEvPT_iQsr3stdE11is_signed_vIS0_E", "clamp_all<short>"},
      {"_Z5applyIZ4mainE3$_0EvT_$jit$7$", "apply<main::$_0>"},
      {"_Z4stepv$jit$7$", "step"},
      {"_ZTSZZ4mainENKUlRN4sycl3_V17handlerEE_clES2_E9VectorAdd", "VectorAdd"},
      {numba_symbol('1', 'f'), "smooth"},
      {"__omp_offloading_802_1c40a2_solve_l31", "solve_l31"},
      {"__omp_offloading_fd00_9a__ZN3app5solveIfEEvPT__l31_2", "solve<float>_l31_2"},
      {"nvkernel__Z5solvePdi_F1L31_2", "solve_F1L31_2"},
      {"_Z5gr\xc3\xb6sv", "gr\\xc3\\xb6s"}};
  for (const auto& [symbol, name] : cases) {
    EXPECT_EQ(shortened({symbol}, 40), Names{name});
    EXPECT_TRUE(is_included_by(name, symbol)) << name;
  }
}

TEST(Shorten, TagsAndSuffixesAreTheLastThingToTellKernelsApart) {
  const Names symbols = {
      numba_symbol('1', 'f'), numba_symbol('2', 'd'),          "_Z5axpbyPd$jit$1$",
      "_Z5axpbyPd$jit$2$",    "__omp_offloading_8_a1_init_l3", "__omp_offloading_8_b2_init_l3"};
  const Names names = shortened(symbols, 60);
  EXPECT_EQ(names, Names({"smooth(Array<float, 1, C, mutable, aligned>)",
                          "smooth(Array<double, 1, C, mutable, aligned>)", "axpby [clone $jit$1$]",
                          "axpby [clone $jit$2$]", symbols[4], symbols[5]}));
  for (size_t i = 0; i < names.size(); ++i) {
    EXPECT_TRUE(is_included_by(names[i], symbols[i])) << names[i];
    EXPECT_FALSE(is_included_by(names[i], symbols[i ^ 1])) << names[i];
  }
}

TEST(Shorten, AWrapperKeepsWhatTheUserWrote) {
  for (const auto& [word, symbol] : kWrappedKernels) {
    for (const size_t width : {40, 58, 80}) {
      const std::string name = shortened({symbol}, width).front();
      EXPECT_NE(name.find(word), std::string::npos) << name << " lacks " << word;
      EXPECT_TRUE(is_included_by(name, symbol)) << name;
    }
  }
}

TEST(Shorten, RealNamesFitAndStayDistinctAtEveryWidth) {
  for (size_t width = 22; width <= 120; ++width) {
    const Names names = shortened_real_names(width);
    EXPECT_EQ(std::set(names.begin(), names.end()).size(), names.size()) << width;
    for (const std::string& name : names) EXPECT_LE(columns_of(name), width) << name;
  }
}

TEST(Shorten, ElementwiseKernelsAreKnownByTheirFunctors) {
  for (const size_t width : {25, 40, 58}) {
    const Names names = shortened_real_names(width);
    for (const char* functor :
         {"CUDAFunctor_add", "FillFunctor", "direct_copy", "threshold", "MeanOps"}) {
      EXPECT_TRUE(std::ranges::any_of(
          names, [&](const std::string& name) { return name.find(functor) != std::string::npos; }))
          << functor << " at " << width;
    }
  }
}

TEST(Shorten, AShortNameFindsItsKernelWhenPastedIntoAFilter) {
  for (const size_t width : {22, 30, 58, 200}) {
    const Names names = shortened_real_names(width);
    for (size_t i = 0; i < names.size(); ++i) {
      EXPECT_TRUE(is_included_by(names[i], kRealKernelNames[i])) << names[i];
    }
  }
}

TEST(BuildIdentity, LeavesOutIdsVersionsFlagsAndLines) {
  const std::pair<std::string, std::string> rebuilt[] = {
      {"__omp_offloading_802_1c40a2_solve_l31", "__omp_offloading_fd01_2e91f7_solve_l35"},
      {"nvkernel__Z5solvePd_F1L31_2", "nvkernel__Z5solvePd_F1L40_4"},
      {"solve_31_gpu", "solve_33_gpu"},
      {"solve$_omp_fn$0", "solve$_omp_fn$1"},
      {numba_symbol('1', 'f'), numba_symbol('7', 'f')},
      {"_Z5axpbyPd$jit$90417$", "_Z5axpbyPd$jit$12$"},
      {"_ZN3cub17CUB_200500_800_NS4scanEv", "_ZN3cub17CUB_300001_SM_9004scanEv"},
      {"advect_1a2b3c4d_cuda_kernel_forward", "advect_99e0f7aa_cuda_kernel_forward"},
      {"add_kernel_0d1d2d3", "add_kernel_0d1d2d3de"}};
  for (const auto& [before, after] : rebuilt)
    EXPECT_EQ(build_identity(before).key, build_identity(after).key);
  const std::pair<std::string, std::string> different[] = {
      {"__omp_offloading_802_1c40a2_solve_l31", "__omp_offloading_802_1c40a2_halo_l31"},
      {"solve_31_gpu", "solve_31_gpu__red"},
      {numba_symbol('1', 'f'), numba_symbol('1', 'd')},
      {"_Z4tileILi64EEvv", "_Z4tileILi128EEvv"},
      {"gemm_bf16bf16_tn", "gemm_f32f32f32_tn"},
      {"graph #1", "graph #2"}};
  for (const auto& [one, other] : different)
    EXPECT_NE(build_identity(one).key, build_identity(other).key);
}

TEST(Printable, EscapesWhatIsNoValidUtf8) {
  EXPECT_EQ(printable("µ 模 😀"), "µ 模 😀");
  // A stray byte, a cut character, an overlong form, a surrogate, one past Unicode, and a control.
  for (const char* text : {"\xff", "\xe6\xa8", "\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80",
                           "\xc2\x9b", "\xe6\x9b!"})
    EXPECT_EQ(printable(text), printable_ascii(text));
}

}  // namespace
}  // namespace gtime
