#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "config/name_filter.hpp"
#include "kernel_names.hpp"
#include "names/demangle.hpp"
#include "names/shorten.hpp"
#include "names/signature.hpp"

namespace gtime {
namespace {

using Names = std::vector<std::string>;

Names shortened_real_names(size_t width) {
  Names names;
  for (const std::string& mangled : kRealKernelNames) names.push_back(demangle(mangled));
  return shorten_names(names, width);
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

TEST(Signature, PartsComeOff) {
  EXPECT_EQ(without_return_type("std::enable_if<!(true), void>::type gemv<int, 1>(int)"),
            "gemv<int, 1>(int)");
  EXPECT_EQ(without_return_type("(anonymous namespace)::k(unsigned int)"),
            "(anonymous namespace)::k(unsigned int)");
  EXPECT_EQ(without_return_type("graph #1"), "graph #1");
  EXPECT_EQ(without_parameters("k<f(int)::{lambda()#1}>(void (*)(int))"),
            "k<f(int)::{lambda()#1}>");
  EXPECT_EQ(without_namespaces("a::(anonymous namespace)::k<b::f() const::{lambda()#1}>"),
            "k<f() const::{lambda()#1}>");
}

TEST(Shorten, KeepsOnlyWhatTellsKernelsApart) {
  const Names names = {"void ns::saxpy<float>(float*, float)", "scale(float*)", "scale(double*)",
                       "a::step()", "b::step()"};
  EXPECT_EQ(shorten_names(names, 40),
            Names({"saxpy<float>", "scale(float*)", "scale(double*)", "a::step", "b::step"}));
}

TEST(Shorten, NumbersKernelsOfTheSameName) {
  EXPECT_EQ(shorten_names(Names{"step()", "step()"}, 30), Names({"step ~1", "step ~2"}));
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
      const NameFilter filter{.include = {NamePattern(names[i])}};
      EXPECT_TRUE(filter.admits(kRealKernelNames[i])) << names[i];
    }
  }
}

}  // namespace
}  // namespace gtime
