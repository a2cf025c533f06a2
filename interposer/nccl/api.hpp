#pragma once

// What gtime uses of NCCL, and of RCCL, which has the same names. It is declared and checked as
// cublas/api.hpp is.

#include <cstddef>

// clang-format off
// Each data type, with its number and its size.
#define GTIME_NCCL_TYPES(X) \
  X(ncclInt8, 0, 1) X(ncclUint8, 1, 1) X(ncclInt32, 2, 4) X(ncclUint32, 3, 4) X(ncclInt64, 4, 8) \
  X(ncclUint64, 5, 8) X(ncclFloat16, 6, 2) X(ncclFloat32, 7, 4) X(ncclFloat64, 8, 8) \
  X(ncclBfloat16, 9, 2) X(ncclFloat8e4m3, 10, 1) X(ncclFloat8e5m2, 11, 1)

#define GTIME_NCCL_QUERIES(X) \
  X(ncclGetVersion, (int* version)) \
  X(ncclCommCount,  (void* comm, int* count))

// `more` is what lies between the type and the communicator.
#define GTIME_LIST(...) __VA_ARGS__
#define GTIME_COLLECTIVE(X, name, kind, more, given) \
  X(name, on_operation<Operation::kind>, \
    (const void* sendbuff, void* recvbuff, size_t count, int datatype, GTIME_LIST more void* comm, void* stream), \
    (sendbuff, recvbuff, count, datatype, GTIME_LIST given comm, stream)) \
  X(name##Config, on_configured<Operation::kind>, \
    (const void* sendbuff, void* recvbuff, size_t count, int datatype, GTIME_LIST more void* comm, void* stream, const void* config), \
    (sendbuff, recvbuff, count, datatype, GTIME_LIST given comm, stream, config))
#define GTIME_OF_ONE_BUFFER(X, name, kind, Buffer, rank) \
  X(name, on_one_buffer<Operation::kind>, (Buffer buff, size_t count, int datatype, int rank, void* comm, void* stream), \
    (buff, count, datatype, rank, comm, stream))

#define GTIME_NCCL_CALLS(X) \
  GTIME_COLLECTIVE(X, ncclAllReduce,     all_reduce,     (int op,), (op,)) \
  GTIME_COLLECTIVE(X, ncclReduceScatter, reduce_scatter, (int op,), (op,)) \
  GTIME_COLLECTIVE(X, ncclReduce,        reduce,         (int op, int root,), (op, root,)) \
  GTIME_COLLECTIVE(X, ncclAllGather,     all_gather,     (), ()) \
  GTIME_COLLECTIVE(X, ncclAlltoAll,      all_to_all,     (), ()) \
  GTIME_COLLECTIVE(X, ncclBroadcast,     broadcast,      (int root,), (root,)) \
  GTIME_COLLECTIVE(X, ncclGather,        gather,         (int root,), (root,)) \
  GTIME_COLLECTIVE(X, ncclScatter,       scatter,        (int root,), (root,)) \
  GTIME_OF_ONE_BUFFER(X, ncclBcast, broadcast, void*,       root) \
  GTIME_OF_ONE_BUFFER(X, ncclSend,  send,      const void*, peer) \
  GTIME_OF_ONE_BUFFER(X, ncclRecv,  receive,   void*,       peer) \
  X(ncclGroupStart, on_group_start, (), ()) \
  X(ncclGroupEnd,   on_group_end,   (), ())
// clang-format on
