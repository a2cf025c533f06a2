#include "api.h"
#include "failure.h"

namespace gtime::sim {
namespace {

struct Description {
  CUresult code;
  const char* name;
  const char* text;
};

#define DESCRIBE(code, text) \
  { code, #code, text }
constexpr Description kDescriptions[] = {
    DESCRIBE(CUDA_SUCCESS, "no error"),
    DESCRIBE(CUDA_ERROR_INVALID_VALUE, "an argument is out of range or null"),
    DESCRIBE(CUDA_ERROR_OUT_OF_MEMORY, "not enough memory is left"),
    DESCRIBE(CUDA_ERROR_NOT_INITIALIZED, "the driver has not been initialized in this process"),
    DESCRIBE(CUDA_ERROR_DEINITIALIZED, "the driver is shutting down"),
    DESCRIBE(CUDA_ERROR_NO_DEVICE, "there is no device"),
    DESCRIBE(CUDA_ERROR_INVALID_DEVICE, "there is no such device"),
    DESCRIBE(CUDA_ERROR_INVALID_IMAGE, "the image is not PTX text"),
    DESCRIBE(CUDA_ERROR_INVALID_CONTEXT, "the context is missing or not valid"),
    DESCRIBE(CUDA_ERROR_INVALID_PTX, "the PTX is malformed"),
    DESCRIBE(CUDA_ERROR_FILE_NOT_FOUND, "the file cannot be read"),
    DESCRIBE(CUDA_ERROR_INVALID_HANDLE, "the handle is not valid here"),
    DESCRIBE(CUDA_ERROR_ILLEGAL_STATE, "the object is in the wrong state for this call"),
    DESCRIBE(CUDA_ERROR_LOSSY_QUERY, "the answer would leave out the data of an edge"),
    DESCRIBE(CUDA_ERROR_NOT_FOUND, "nothing has that name"),
    DESCRIBE(CUDA_ERROR_NOT_READY, "the work has not finished"),
    DESCRIBE(CUDA_ERROR_ILLEGAL_ADDRESS, "a kernel used a bad address"),
    DESCRIBE(CUDA_ERROR_CONTEXT_IS_DESTROYED, "the context has been destroyed"),
    DESCRIBE(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, "the memory is registered already"),
    DESCRIBE(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, "the memory is not registered"),
    DESCRIBE(CUDA_ERROR_LAUNCH_FAILED, "a kernel faulted"),
    DESCRIBE(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, "the blocks cannot all run at once"),
    DESCRIBE(CUDA_ERROR_NOT_PERMITTED, "the call is not permitted"),
    DESCRIBE(CUDA_ERROR_NOT_SUPPORTED, "the call is not supported"),
    DESCRIBE(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the call is not allowed during a capture"),
    DESCRIBE(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier error spoiled the capture"),
    DESCRIBE(CUDA_ERROR_STREAM_CAPTURE_MERGE, "the call would merge two captures"),
    DESCRIBE(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "the capture began on another stream"),
    DESCRIBE(CUDA_ERROR_STREAM_CAPTURE_UNJOINED, "a branch of the capture was not joined"),
    DESCRIBE(CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "the dependency would cross the capture's edge"),
    DESCRIBE(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream would wait for a capture"),
    DESCRIBE(CUDA_ERROR_CAPTURED_EVENT, "the event was recorded in a capture"),
    DESCRIBE(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "the capture began on another thread"),
    DESCRIBE(CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE, "the graph differs too much for an update"),
    DESCRIBE(CUDA_ERROR_INVALID_CLUSTER_SIZE, "the clusters do not fit the grid"),
    DESCRIBE(CUDA_ERROR_INVALID_RESOURCE_TYPE, "the resource has the wrong type"),
    DESCRIBE(CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION, "the resource cannot be divided so"),
    DESCRIBE(CUDA_ERROR_UNKNOWN, "the call failed for no known reason"),
};
#undef DESCRIBE

const Description& describe(CUresult code) {
  for (const Description& description : kDescriptions) {
    if (description.code == code) return description;
  }
  fail(CUDA_ERROR_INVALID_VALUE);
}

}  // namespace

void get_error_name(CUresult code, const char** name) {
  required(name) = nullptr;
  *name = describe(code).name;
}

void get_error_string(CUresult code, const char** text) {
  required(text) = nullptr;
  *text = describe(code).text;
}

}  // namespace gtime::sim
