#pragma once

// The one kernel body that computes. A card runs its PTX, and the simulator its C++ form.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gtime::sim {

// The simulator knows the body by this register.
inline constexpr std::string_view kMixMarker = "%mix_key";

// No two uses commute, so the result tells in which order they ran.
inline uint64_t mix(uint64_t target, uint64_t source, uint64_t salt) {
  const uint64_t sum = target * 0x1e3779b97f4a7c15 + source;
  return (sum ^ (sum >> 29)) * 0x3f58476d1ce4e5b9 + salt;
}

inline uint64_t mix_key(std::string_view kernel_name) {
  uint64_t key = 0;
  for (const char letter : kernel_name) key = mix(key, static_cast<unsigned char>(letter), 1);
  return key >> 1;
}

// What a kernel adds to its salt, so that a wrong function or shape gives a wrong result.
inline uint64_t launch_salt(std::string_view kernel_name, unsigned grid_x, unsigned block_x) {
  return mix_key(kernel_name) + (uint64_t{grid_x} << 16) + block_x;
}

// A module with one kernel (duration_ns, target, source, salt) for each name. Its first thread
// reads both 64-bit cells, spins for 200 ms at most, and then writes
// *target = mix(*target, *source, salt + launch_salt(...)).
inline std::string mix_ptx(const std::vector<std::string>& names) {
  constexpr std::string_view kBeforeKey = R"((.param .u64 duration_ns, .param .u64 target,
    .param .u64 source, .param .u64 salt) {
  .reg .pred %other, %early;
  .reg .u32 %place, %part;
  .reg .u64 %now, %end, %to, %from, %sum, %term, %mix_key;
  mov.u64 %mix_key, )";
  constexpr std::string_view kAfterKey = R"(;
  mov.u32 %place, %tid.x;
  mov.u32 %part, %tid.y;
  or.b32 %place, %place, %part;
  mov.u32 %part, %tid.z;
  or.b32 %place, %place, %part;
  mov.u32 %part, %ctaid.x;
  or.b32 %place, %place, %part;
  mov.u32 %part, %ctaid.y;
  or.b32 %place, %place, %part;
  mov.u32 %part, %ctaid.z;
  or.b32 %place, %place, %part;
  setp.ne.u32 %other, %place, 0;
  @%other ret;
  ld.param.u64 %end, [duration_ns];
  min.u64 %end, %end, 200000000;
  mov.u64 %now, %globaltimer;
  add.u64 %end, %end, %now;
  ld.param.u64 %to, [target];
  ld.param.u64 %from, [source];
  ld.volatile.u64 %sum, [%to];
  ld.volatile.u64 %term, [%from];
again:
  mov.u64 %now, %globaltimer;
  setp.lt.u64 %early, %now, %end;
  @%early bra again;
  mad.lo.u64 %sum, %sum, 0x1e3779b97f4a7c15, %term;
  shr.u64 %term, %sum, 29;
  xor.b64 %sum, %sum, %term;
  mad.lo.u64 %sum, %sum, 0x3f58476d1ce4e5b9, %mix_key;
  ld.param.u64 %term, [salt];
  add.u64 %sum, %sum, %term;
  mov.u32 %part, %nctaid.x;
  mad.wide.u32 %sum, %part, 65536, %sum;
  mov.u32 %part, %ntid.x;
  mad.wide.u32 %sum, %part, 1, %sum;
  st.volatile.u64 [%to], %sum;
  ret;
}
)";
  std::string ptx = ".version 6.0\n.target sm_50\n.address_size 64\n";
  for (const std::string& name : names) {
    ptx.append(".visible .entry ").append(name).append(kBeforeKey);
    ptx.append(std::to_string(mix_key(name))).append(kAfterKey);
  }
  return ptx;
}

}  // namespace gtime::sim
