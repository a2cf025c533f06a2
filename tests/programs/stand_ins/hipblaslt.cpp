// Stands in for hipBLASLt. Like the real one, it cannot be asked for the sizes of a layout.

#include "stand_ins/rocm_stand_ins.hpp"

namespace {

using namespace gtime::programs;
using namespace gtime::rocblas;

constexpr int kRefused = 3;

int create(void** descriptor) {
  if (descriptor == nullptr) return kRefused;
  *descriptor = new char;
  return 0;
}

int destroy(void* descriptor) {
  delete static_cast<char*>(descriptor);
  return 0;
}

}  // namespace

int hipblasLtGetVersion(void* handle, int* version) {
  if (handle == nullptr) return HIPBLAS_STATUS_NOT_INITIALIZED;
  *version = kLtVersionsPerMajor * major_version_or(kNewestLtVersion) + 200;
  return 0;
}

int hipblasLtMatrixLayoutCreate(void** layout, int /*type*/, uint64_t /*rows*/, uint64_t /*cols*/,
                                int64_t /*ld*/) {
  return create(layout);
}

int hipblasLtMatrixLayoutSetAttribute(void* layout, int /*attr*/, const void* buf, size_t bytes) {
  return layout == nullptr || buf == nullptr || bytes < sizeof(int32_t) ? kRefused : 0;
}

int hipblasLtMatmulDescCreate(void** desc, int /*compute_type*/, int /*scale_type*/) {
  return create(desc);
}

int hipblasLtMatrixLayoutDestroy(void* layout) { return destroy(layout); }
int hipblasLtMatmulDescDestroy(void* desc) { return destroy(desc); }

int hipblasLtMatmul(void* handle, void* /*compute_desc*/, const void* /*alpha*/, const void* /*a*/,
                    void* /*a_desc*/, const void* /*b*/, void* /*b_desc*/, const void* /*beta*/,
                    const void* /*c*/, void* /*c_desc*/, void* /*d*/, void* /*d_desc*/,
                    const void* /*algo*/, void* /*workspace*/, size_t /*bytes*/, void* stream) {
  if (handle == nullptr) return HIPBLAS_STATUS_NOT_INITIALIZED;
  launch(static_cast<RocblasHandle*>(handle)->kernel, stream, 1);
  return 0;
}
