// The calls that a tool needs beside the graph calls, to rebuild a graph and launch it.

#include "graph_fixture.h"

namespace gtime::conformance {
namespace {

using GraphSupport = GraphTest;

TEST_F(GraphSupport, TheFlagsOfAnExecutableLeaveOutTheUpload) {
  CUDA_GRAPH_INSTANTIATE_PARAMS parameters{.flags = CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD |
                                                    CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY};
  CUgraphExec exec = nullptr;
  ASSERT_CU(cuGraphInstantiateWithParams(&exec, make_line({1}), &parameters));
  cuuint64_t flags = 0;
  EXPECT_CU(cuGraphExecGetFlags(exec, &flags));
  EXPECT_EQ(flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD, 0U);
  EXPECT_CU(cuGraphExecDestroy(exec));
}

TEST_F(GraphSupport, CodeTellsWhereItCameFrom) {
  CUmodule module = nullptr;
  EXPECT_CU(cuFuncGetModule(&module, mix_));
  EXPECT_EQ(module, mix_module_);

  CUlibrary library = nullptr;
  CUlibrary owner = nullptr;
  CUkernel kernel = nullptr;
  CUfunction function = nullptr;
  ASSERT_CU(cuLibraryLoadData(&library, spin_ptx("spin").c_str(), nullptr, nullptr, 0, nullptr,
                              nullptr, 0));
  ASSERT_CU(cuLibraryGetKernel(&kernel, library, "spin"));
  EXPECT_CU(cuKernelGetLibrary(&owner, kernel));
  EXPECT_EQ(owner, library);
  EXPECT_CU(cuKernelGetFunction(&function, kernel));
  EXPECT_CU(cuFuncGetModule(&module, function));
  EXPECT_NE(module, mix_module_);
  EXPECT_CU(cuLibraryUnload(library));
}

TEST_F(GraphSupport, AStreamPassesARegisteredWordThatIsSet) {
  alignas(4096) static uint32_t page[1024];
  page[0] = 1;
  ASSERT_CU(cuMemHostRegister(page, sizeof page, CU_MEMHOSTREGISTER_DEVICEMAP));
  EXPECT_EQ(cuMemHostRegister(page, sizeof page, 0), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
  CUdeviceptr word = 0;
  ASSERT_CU(cuMemHostGetDevicePointer(&word, page, 0));
  EXPECT_CU(cuStreamWaitValue32(nullptr, word, 1, CU_STREAM_WAIT_VALUE_GEQ));
  EXPECT_EQ(result_of(instantiate(make_line({1}))), mixed({1}));
  EXPECT_CU(cuMemHostUnregister(page));
  EXPECT_EQ(cuMemHostUnregister(page), CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
}

}  // namespace
}  // namespace gtime::conformance
