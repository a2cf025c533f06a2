// Findings and their advice on AMD's cards.

#include <regex>

#include "names/kernel_kinds.hpp"
#include "traced_program.hpp"

namespace gtime {
namespace {

constexpr const char* kTensileFp32 = "Cijk_Ailk_Bljk_SB_MT128x64x16_MI32x32x2x1_SN";

class AmdFindings : public TracedProgram {
 protected:
  // The findings of steps of one kernel, whose grid has so many blocks.
  std::vector<Finding> of_steps(const char* architecture, const char* kernel, uint32_t blocks) {
    update_.definitions.devices = {
        {.id = 1, .vendor = kHipVendor, .architecture = architecture, .multiprocessors = 48}};
    shape_.grid = {blocks, 1, 1};
    for (int step = 0; step < 20; ++step) {
      launch(kernel, 5 * kMs);
      launch("other", 10 * kUs);
      wait();
    }
    steps();
    return findings_of(run_);
  }
};

TEST_F(AmdFindings, ASmallGridLeavesComputeUnitsEmpty) {
  EXPECT_TRUE(finding_text(of_steps("gfx90a", "work", 4).at(0)).ends_with("48 compute units."));
}

TEST_F(AmdFindings, OnRdnaHipCountsWorkgroupProcessors) {
  EXPECT_TRUE(
      finding_text(of_steps("gfx1100", "work", 4).at(0)).ends_with("48 workgroup processors."));
}

TEST_F(AmdFindings, PlainFp32IsOneWhereTheCardHasTf32) {
  EXPECT_TRUE(finding_text(of_steps("gfx942", kTensileFp32, 4096).at(0))
                  .ends_with("in plain fp32, without TF32."));
}

TEST_F(AmdFindings, PlainFp32IsNoneOnAnOlderCard) {
  EXPECT_TRUE(of_steps("gfx90a", kTensileFp32, 4096).empty());
}

// Throttled and SharedGpu rest on NVML, and so never are of an AMD card.
TEST(AmdAdvice, HasNoneOfNvidiasWords) {
  const std::regex nvidias(
      "(^|[^.])cuda|cublas|CUPY_TF32|nvidia|tensor core|multiprocessor|warp|nsys|\\b(ncu|SM)\\b",
      std::regex::icase);
  const Kernel kernel{1, WorkKind::kernel, "work"};
  using Evidence = decltype(Finding::evidence);
  const std::vector<Evidence> all = {Idle(),
                                     Idle{.loads_data = true},
                                     HostWait(),
                                     HostWait{.is_copy = true},
                                     HostBound(),
                                     HostBound{.has_graphs = true},
                                     HostBound{.site_waits = true},
                                     Allocation(),
                                     Allocation{.is_pinned = true},
                                     PageableCopies(),
                                     NoTensorCores(),
                                     Misaligned(),
                                     SlowSteps(),
                                     FirstLaunches(),
                                     SmallGrid()};
  for (const Framework framework :
       {Framework::hip, Framework::pytorch, Framework::jax, Framework::cupy, Framework::other}) {
    for (const Evidence& evidence : all) {
      const Finding finding{
          .evidence = evidence, .kernel = &kernel, .framework = framework, .is_on_amd = true};
      const std::string text = finding_text(finding) + ' ' + advice_text(finding);
      EXPECT_FALSE(std::regex_search(text, nvidias)) << text;
    }
  }
}

TEST(AmdAdvice, NamesHipsCalls) {
  const auto names = [](const auto& evidence, const char* call) {
    return advice_text({.evidence = evidence, .framework = Framework::hip, .is_on_amd = true})
               .find(call) != std::string::npos;
  };
  EXPECT_TRUE(names(HostWait(), "hipStreamWaitEvent"));
  EXPECT_TRUE(names(HostWait{.is_copy = true}, "hipMemcpyAsync"));
  EXPECT_TRUE(names(Allocation(), "hipMallocAsync"));
  EXPECT_TRUE(names(Allocation{.is_pinned = true}, "hipHostMalloc"));
  EXPECT_TRUE(names(NoTensorCores(), "rocblas_set_math_mode"));
}

TEST(AmdKernels, AreKnownByTheirNames) {
  for (const char* name : {kTensileFp32, "Cijk_Alik_Bljk_S_B_Bias_HA_S_SAV_UserArgs_MT64x64x32",
                           "igemm_fwd_gtcx3_nhwc_fp32_bx0_ex1_bt128x128x16",
                           "miopenSp3AsmConv_v30_3_1_gfx9_fp32_f2x3_stride1"})
    EXPECT_TRUE(is_plain_fp32_product(name)) << name;
  for (const char* name : {"Cijk_Alik_Bljk_S_MX_B_UserArgs_MT128x160x64",
                           "Cijk_Ailk_Bljk_HSS_BH_MT", "Custom_Cijk_Alik_Bljk_BBS_BH_MT256x256x64",
                           "Cijk_A", "Cijk_S_GA", "igemm_fwd_gtcx3_nhwc_bf16_bx0_ex1_bt128x128x32"})
    EXPECT_FALSE(is_plain_fp32_product(name)) << name;
  for (const char* name : {"igemm_wrw_gtcx3_nhwc_bf16_bx0", "MIOpenBatchNormBwdSpatial"})
    EXPECT_TRUE(is_of_training(name)) << name;
  EXPECT_FALSE(is_of_training("MIOpenBatchNormFwdInferSpatialEst"));
  EXPECT_TRUE(is_collective("_Z15rccl_main_kernelP11ncclDevCommmP8ncclWork"));
}

}  // namespace
}  // namespace gtime
