#pragma once

// The fake ROCTx library, which keeps only depths and ids.

#include <cstdint>

extern "C" {
void roctxMarkA(const char* label);
int roctxRangePushA(const char* label);
int roctxRangePop();
uint64_t roctxRangeStartA(const char* label);
void roctxRangeStop(uint64_t id);
}
