#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "fixture.h"

namespace gtime::conformance {
namespace {

using Contexts = DriverTest;
using Resolver = DriverTest;

void* exported(const char* name) { return dlsym(RTLD_DEFAULT, name); }

TEST_F(Resolver, VersionAndFlagPickTheFunction) {
  constexpr auto kPerThread = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
  EXPECT_EQ(resolve("cuLaunchKernel", 4000), exported("cuLaunchKernel"));
  EXPECT_EQ(resolve("cuLaunchKernel", 7000, kPerThread), exported("cuLaunchKernel_ptsz"));
  EXPECT_EQ(resolve("cuEventQuery", 12000, kPerThread), exported("cuEventQuery"));
  EXPECT_EQ(resolve("cuDevicePrimaryCtxReset", 7000), exported("cuDevicePrimaryCtxReset"));
  EXPECT_EQ(resolve("cuDevicePrimaryCtxReset", 11000), exported("cuDevicePrimaryCtxReset_v2"));
  EXPECT_EQ(resolve("cuStreamGetCtx", 12050), exported("cuStreamGetCtx_v2"));
  EXPECT_EQ(resolve("cuGetProcAddress", 11030), exported("cuGetProcAddress"));
  EXPECT_EQ(resolve("cuGetProcAddress", 12000), exported("cuGetProcAddress_v2"));
}

TEST_F(Resolver, SaysWhyNothingWasFound) {
  void* function = &function;
  CUdriverProcAddressQueryResult status{};
  EXPECT_CU(cuGetProcAddress("cuNoSuchCall", &function, 12000, 0, &status));
  EXPECT_EQ(function, nullptr);
  EXPECT_EQ(status, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
  EXPECT_CU(cuGetProcAddress("cuLaunchKernelEx", &function, 11000, 0, &status));
  EXPECT_EQ(status, CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
  EXPECT_EQ(cuGetProcAddress("cuInit", &function, 99000, 0, &status), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(Contexts, FormAStackWithIdsOfTheirOwn) {
  CUcontext second = nullptr;
  CUcontext current = nullptr;
  ASSERT_CU(cuCtxCreate(&second, nullptr, 0, 0));
  unsigned long long first_id = 0;
  unsigned long long second_id = 0;
  EXPECT_CU(cuCtxGetId(context_, &first_id));
  EXPECT_CU(cuCtxGetId(nullptr, &second_id));
  EXPECT_NE(first_id, second_id);
  EXPECT_CU(cuCtxPopCurrent(&current));
  EXPECT_EQ(current, second);
  EXPECT_CU(cuCtxPushCurrent(second));
  EXPECT_CU(cuCtxDestroy(second));
  EXPECT_CU(cuCtxGetCurrent(&current));
  EXPECT_EQ(current, context_);
}

TEST_F(Contexts, EventAndStreamMustShareOne) {
  CUstream stream = make_stream();
  CUcontext second = nullptr;
  ASSERT_CU(cuCtxCreate(&second, nullptr, 0, 0));
  EXPECT_EQ(cuEventRecord(make_event(), stream), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_CU(cuCtxDestroy(second));
}

TEST_F(Contexts, AreNotNeededToReadAnEvent) {
  CUevent start = mark();
  CUevent stop = mark();
  std::thread([&] {
    EXPECT_GE(elapsed_ns(start, stop), 0);
    EXPECT_CU(cuEventQuery(stop));
    EXPECT_EQ(cuEventCreate(&start, 0), CUDA_ERROR_INVALID_CONTEXT);
  }).join();
}

TEST_F(Contexts, PrimaryKeepsItsHandleAcrossAReset) {
  CUcontext before = nullptr;
  CUcontext after = nullptr;
  unsigned long long id_before = 0;
  unsigned long long id_after = 0;
  unsigned flags = 0;
  int active = 1;
  ASSERT_CU(cuDevicePrimaryCtxRetain(&before, 0));
  EXPECT_CU(cuCtxGetId(before, &id_before));
  EXPECT_CU(cuDevicePrimaryCtxReset(0));
  EXPECT_CU(cuDevicePrimaryCtxGetState(0, &flags, &active));
  EXPECT_EQ(active, 0);
  ASSERT_CU(cuDevicePrimaryCtxRetain(&after, 0));
  EXPECT_CU(cuCtxGetId(after, &id_after));
  EXPECT_EQ(after, before);
  EXPECT_NE(id_after, id_before);
  EXPECT_CU(cuDevicePrimaryCtxRelease(0));
  EXPECT_CU(cuDevicePrimaryCtxRelease(0));
  EXPECT_CU(cuDevicePrimaryCtxGetState(0, &flags, &active));
  EXPECT_EQ(active, 0);
}

TEST_F(Contexts, GreenStreamBelongsToItsGreenContext) {
  CUdevResource all{};
  CUdevResource part{};
  unsigned groups = 1;
  CUdevResourceDesc resources = nullptr;
  CUgreenCtx green = nullptr;
  ASSERT_CU(cuDeviceGetDevResource(0, &all, CU_DEV_RESOURCE_TYPE_SM));
  ASSERT_CU(cuDevSmResourceSplitByCount(&part, &groups, &all, nullptr, 0, 16));
  ASSERT_CU(cuDevResourceGenerateDesc(&resources, &part, 1));
  ASSERT_CU(cuGreenCtxCreate(&green, resources, 0, CU_GREEN_CTX_DEFAULT_STREAM));
  CUstream stream = nullptr;
  CUcontext as_context = nullptr;
  CUcontext of_stream = nullptr;
  ASSERT_CU(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
  EXPECT_CU(cuCtxFromGreenCtx(&as_context, green));
  EXPECT_CU(cuStreamGetCtx(stream, &of_stream));
  EXPECT_EQ(of_stream, as_context);
  EXPECT_CU(cuCtxPushCurrent(of_stream));
  EXPECT_CU(cuEventSynchronize(mark(stream)));
  EXPECT_CU(cuCtxPopCurrent(&of_stream));
  EXPECT_CU(cuStreamDestroy(stream));
  EXPECT_CU(cuGreenCtxDestroy(green));
}

TEST_F(Contexts, AreUnusableInAForkedChild) {
  const pid_t child = fork();
  if (child == 0) {
    const bool refused =
        cuInit(0) == CUDA_ERROR_NOT_INITIALIZED && cuCtxSynchronize() == CUDA_ERROR_NOT_INITIALIZED;
    _exit(refused ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace gtime::conformance
