#pragma once

#include <array>
#include <cstdint>

namespace gtime::demo {

// A kernel of the demo's mock training step: it has a real one's name, and spins for about as long.
struct Kernel {
  const char* mangled_name;
  uint64_t typical_ns;
  unsigned blocks;
  unsigned threads;
};

inline constexpr Kernel kLoadBatch{"_ZN4demo15normalize_batchIhfEEvPKT_PT0_i", 400'000, 8, 128};
inline constexpr Kernel kLayerNorm{"_ZN4demo10layer_normIfEEvPT_PKS1_i", 90'000, 16, 128};
inline constexpr Kernel kAttention{"_ZN4demo15flash_attentionI6__halfLi64EEEvPKT_PS2_i", 1'400'000,
                                   16, 128};
inline constexpr Kernel kGemm{"_ZN4demo4gemmI6__halfLi128ELi64EEEvPKT_S4_PS2_i", 650'000, 8, 256};
inline constexpr Kernel kGelu{"_ZN4demo11elementwiseINS_4GeluEEEvPfiT_", 55'000, 16, 128};
inline constexpr Kernel kAdam{"_ZN4demo11adam_updateIfEEvPT_PKS1_fi", 3'000'000, 8, 256};

inline constexpr std::array kKernels{kLoadBatch, kLayerNorm, kAttention, kGemm, kGelu, kAdam};

}  // namespace gtime::demo
