// Operators' names, the pairing of a backward pass with its forward one, and the cards' peaks.

#include "names/operators.hpp"

#include <gtest/gtest.h>

#include <random>

#include "analysis/attribution/alignment.hpp"
#include "analysis/estimate/work.hpp"

namespace gtime {
namespace {

TEST(Operators, LoseTheirOverloadsAndKeepTheirOwnUnderscores) {
  for (const auto& [symbol, name] : std::map<std::string, std::string>{
           {"addmm", "addmm"},
           {"add__Tensor", "add_"},
           {"copy_", "copy_"},
           {"__and___Tensor", "__and__"},
           {"_foreach_add__ScalarList", "_foreach_add_"},
           {"sum_dim_IntList", "sum"},
           {"arange_start_out", "arange"},
           {"max_dim_max", "max"},
           {"threshold_backward_grad_input", "threshold_backward"},
           {"_slow_conv2d_backward_output_mask", "_slow_conv2d_backward"},
           {"_fused_adamw__tensor_lr", "_fused_adamw_"},
           {"native_layer_norm_backward", "native_layer_norm_backward"},
           {"scatter__reduce", "scatter_"},
           {"scatter_reduce_two", "scatter_reduce"},
           {"hash_tensor_out", "hash_tensor"},
           {"unique_dim", "unique_dim"}})
    EXPECT_EQ(aten_name(symbol), "aten::" + name);
}

TEST(Operators, ShareAKeyWithTheirAutogradNodes) {
  EXPECT_EQ(autograd_key("aten::_log_softmax"), autograd_key("LogSoftmaxBackward0"));
  EXPECT_EQ(autograd_key("aten::relu_"), autograd_key("ReluBackward0"));
  EXPECT_NE(autograd_key("aten::mm"), autograd_key("AddmmBackward0"));
}

TEST(Operators, OfXlaLoseOnlyTheirNumbers) {
  EXPECT_EQ(xla_name("loop_add_fusion_3_1"), "xla::loop_add_fusion");
  EXPECT_EQ(xla_name("wrapped_log1p"), "xla::wrapped_log1p");
  EXPECT_EQ(xla_name("wrapped_atan2"), "xla::wrapped_atan2");
}

// Models of operators that launch a few kernels each way, some with no gradient, behind the
// leftovers of another pass.
TEST(Alignment, PairsEachBackwardLaunchWithItsOwnOperator) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    std::vector<AlignedLaunch> forward(random() % 5, {.kinds = 1 << 9});
    std::vector<size_t> forward_operators(forward.size(), SIZE_MAX);
    std::vector<AlignedLaunch> backward;
    std::vector<size_t> backward_operators;
    for (size_t op = 0, kind = 0, count = 1 + random() % 40; op < count; ++op) {
      kind = (kind + 1 + random() % 3) % 4;
      const AlignedLaunch launch{AlignedLaunch::Kinds{1} << kind, random() % 3};
      forward.insert(forward.end(), 1 + random() % 3, launch);
      forward_operators.resize(forward.size(), op);
      if (random() % 4 == 0) backward.insert(backward.begin(), {.kinds = 1 << 8});
      backward_operators.insert(backward_operators.begin(),
                                backward.size() - backward_operators.size(), SIZE_MAX);
      const size_t launches = 1 + random() % 4;
      backward.insert(backward.begin(), launches, launch);
      backward_operators.insert(backward_operators.begin(), launches, op);
    }
    std::vector<size_t> found;
    for (const std::optional<uint32_t> pair : align_passes(forward, backward))
      found.push_back(pair ? forward_operators[*pair] : SIZE_MAX);
    ASSERT_EQ(found, backward_operators) << seed;
  }
}

TEST(Alignment, TellsProductsInARowApartByTheirFlops) {
  const std::vector<AlignedLaunch> forward = {{1, 10}, {1, 20}, {1, 30}};
  const std::vector<AlignedLaunch> backward = {{1, 30}, {1, 20}, {1, 20}, {1, 10}, {1, 10}};
  EXPECT_EQ(align_passes(forward, backward), (Alignment{2, 1, 1, 0, 0}));
  EXPECT_EQ(align_passes({}, backward), Alignment(5));
}

TEST(Peaks, AreKnownOnlyForAWholeCardThatIsListed) {
  const auto peak = [](const char* name, const char* type) {
    return peak_tflop_per_s({.name = name}, type);
  };
  EXPECT_EQ(peak("NVIDIA H100 80GB HBM3", "bf16"), 989.4);
  EXPECT_EQ(peak("NVIDIA H200", "tf32"), 494.7);
  EXPECT_EQ(peak("NVIDIA H200 NVL", "bf16"), 835.5);
  EXPECT_EQ(peak("NVIDIA A100-SXM4-80GB", "fp32"), 19.5);
  EXPECT_EQ(peak("NVIDIA A100-SXM4-80GB", "fp8"), std::nullopt);
  EXPECT_EQ(peak("NVIDIA A100-SXM4-40GB MIG 1g.5gb", "bf16"), std::nullopt);
  EXPECT_EQ(peak("NVIDIA L40", "bf16"), std::nullopt);
  EXPECT_EQ(peak("NVIDIA H200", ""), std::nullopt);
}

TEST(Peaks, OfAnAmdCardNeedAllItsComputeUnits) {
  const auto peak = [](const char* name, uint32_t compute_units, const char* type) {
    return peak_tflop_per_s({.name = name, .multiprocessors = compute_units}, type);
  };
  EXPECT_EQ(peak("AMD Instinct MI300X VF", 304, "bf16"), 1307.4);
  EXPECT_EQ(peak("AMD Instinct MI300X", 38, "bf16"), std::nullopt);
  EXPECT_EQ(peak("AMD Instinct MI250X/MI250", 110, "fp16"), 191.5);
  EXPECT_EQ(peak("AMD Instinct MI250X/MI250", 104, "fp16"), 181);
  EXPECT_EQ(peak("AMD Instinct MI210", 104, "tf32"), std::nullopt);
}

}  // namespace
}  // namespace gtime
