// Stands in for cuBLAS and cuBLASLt. STAND_IN_VERSION sets their major version.

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include "stand_ins/stand_ins.hpp"
#include "support/gpu.hpp"

namespace {

using namespace gtime::programs;
using namespace gtime::cublas;

std::string text_of(long long number) { return std::to_string(number); }
std::string text_of(const int* sizes) { return text_of(sizes[0]); }
std::string text_of(const int64_t* sizes) { return text_of(sizes[0]); }
// The program gives small numbers for its matrices, and the rest are addresses that vary.
std::string text_of(const void* pointer) {
  const auto number = reinterpret_cast<intptr_t>(pointer);
  return number < 4096 ? text_of(number) : "address";
}

// As the real cuBLAS may, it goes on through the export of cuBLASLt.
template <class... Arguments>
int multiply(const char* name, void* handle, Arguments... arguments) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  const auto& blas = *static_cast<BlasHandle*>(handle);
  if (std::strcmp(name, "cublasLtMatmul") != 0) {
    if (blas.prints_arguments) std::puts((name + (... + (' ' + text_of(arguments)))).c_str());
    MatrixLayout unrelated{1, 1};
    int32_t compute_type = CUBLAS_COMPUTE_32F;
    return cublasLtMatmul(handle, &compute_type, nullptr, nullptr, &unrelated, nullptr, nullptr,
                          nullptr, nullptr, nullptr, nullptr, &unrelated, nullptr, nullptr, 0,
                          nullptr);
  }
  launch(blas.kernel, blas.ns, blas.stream);
  if (blas.second != nullptr) launch(blas.second, blas.ns / 4, blas.stream);
  return 0;
}

template <class Value>
int give(Value value, void* buffer, size_t bytes) {
  constexpr int kInvalidValue = 7;
  if (bytes != sizeof value) return kInvalidValue;
  std::memcpy(buffer, &value, bytes);
  return 0;
}

}  // namespace

#define GTIME_DEFINE_CALL(name, handler, parameters, arguments) \
  int name parameters { return multiply(#name, GTIME_LIST arguments); }
GTIME_CUBLAS_CALLS(GTIME_DEFINE_CALL)
GTIME_CUBLAS_LT_CALLS(GTIME_DEFINE_CALL)

int cublasGetProperty(int /*type*/, int* value) {
  const char* version = std::getenv("STAND_IN_VERSION");
  *value = version != nullptr ? std::stoi(version) : kNewestVersion;
  return 0;
}

int cublasLtGetProperty(int type, int* value) { return cublasGetProperty(type, value); }

int cublasGetMathMode(void* handle, int* mode) {
  *mode = static_cast<BlasHandle*>(handle)->math_mode;
  return 0;
}

int cublasLtMatmulDescGetAttribute(void* desc, int /*attr*/, void* buf, size_t bytes,
                                   size_t* /*written*/) {
  return give(*static_cast<int32_t*>(desc), buf, bytes);
}

int cublasLtMatrixLayoutGetAttribute(void* layout, int attr, void* buf, size_t bytes,
                                     size_t* /*written*/) {
  const auto& matrix = *static_cast<MatrixLayout*>(layout);
  if (attr == CUBLASLT_MATRIX_LAYOUT_ROWS) return give(matrix.rows, buf, bytes);
  if (attr == CUBLASLT_MATRIX_LAYOUT_COLS) return give(matrix.columns, buf, bytes);
  if (attr == CUBLASLT_MATRIX_LAYOUT_TYPE) return give(matrix.type, buf, bytes);
  return give(attr == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT ? matrix.batch : matrix.batch_mode, buf,
              bytes);
}
