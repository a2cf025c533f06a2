#pragma once

// What gtime uses of NCCL, and of RCCL, which has the same names and a few more. It is declared and
// checked as cublas/api.hpp is.

#include <cstddef>
#include <cstdint>

// An int or an enumeration, with the rest of its register. NCCL 1 has a pointer in such a place,
// which must pass through whole.
using NcclInt = intptr_t;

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
    (const void* sendbuff, void* recvbuff, size_t count, NcclInt datatype, GTIME_LIST more void* comm, void* stream), \
    (sendbuff, recvbuff, count, datatype, GTIME_LIST given comm, stream)) \
  X(name##Config, on_configured<Operation::kind>, \
    (const void* sendbuff, void* recvbuff, size_t count, NcclInt datatype, GTIME_LIST more void* comm, void* stream, const void* config), \
    (sendbuff, recvbuff, count, datatype, GTIME_LIST given comm, stream, config))
#define GTIME_OF_ONE_BUFFER(X, name, kind, Buffer, rank) \
  X(name, on_one_buffer<Operation::kind>, (Buffer buff, size_t count, NcclInt datatype, NcclInt rank, void* comm, void* stream), \
    (buff, count, datatype, rank, comm, stream))

#define GTIME_NCCL_CALLS(X) \
  GTIME_COLLECTIVE(X, ncclAllReduce,     all_reduce,     (NcclInt op,), (op,)) \
  GTIME_COLLECTIVE(X, ncclReduceScatter, reduce_scatter, (NcclInt op,), (op,)) \
  GTIME_COLLECTIVE(X, ncclReduce,        reduce,         (NcclInt op, NcclInt root,), (op, root,)) \
  GTIME_COLLECTIVE(X, ncclAllGather,     all_gather,     (), ()) \
  GTIME_COLLECTIVE(X, ncclAlltoAll,      all_to_all,     (), ()) \
  GTIME_COLLECTIVE(X, ncclBroadcast,     broadcast,      (NcclInt root,), (root,)) \
  GTIME_COLLECTIVE(X, ncclGather,        gather,         (NcclInt root,), (root,)) \
  GTIME_COLLECTIVE(X, ncclScatter,       scatter,        (NcclInt root,), (root,)) \
  GTIME_OF_ONE_BUFFER(X, ncclBcast, broadcast, void*,       root) \
  GTIME_OF_ONE_BUFFER(X, ncclSend,  send,      const void*, peer) \
  GTIME_OF_ONE_BUFFER(X, ncclRecv,  receive,   void*,       peer) \
  X(ncclGroupStart, on_group_start, (), ()) \
  X(ncclGroupEnd,   on_group_end,   (), ()) \
  X(ncclGroupSimulateEnd, on_group_end, (void* info), (info))

// What only RCCL has. PyTorch on ROCm calls the first two.
#define GTIME_UNEVEN(X, name) \
  X(name, on_uneven_all_to_all, \
    (const void* sendbuff, const size_t* sendcounts, const size_t* sdispls, void* recvbuff, const size_t* recvcounts, \
     const size_t* rdispls, NcclInt datatype, void* comm, void* stream), \
    (sendbuff, sendcounts, sdispls, recvbuff, recvcounts, rdispls, datatype, comm, stream))
#define GTIME_RCCL_CALLS(X) \
  X(ncclAllToAll, on_operation<Operation::all_to_all>, \
    (const void* sendbuff, void* recvbuff, size_t count, NcclInt datatype, void* comm, void* stream), \
    (sendbuff, recvbuff, count, datatype, comm, stream)) \
  GTIME_UNEVEN(X, ncclAllToAllv) \
  GTIME_UNEVEN(X, ncclAlltoAllv) \
  X(ncclAllReduceWithBias, on_configured<Operation::all_reduce>, \
    (const void* sendbuff, void* recvbuff, size_t count, NcclInt datatype, NcclInt op, void* comm, void* stream, const void* acc), \
    (sendbuff, recvbuff, count, datatype, op, comm, stream, acc))
// clang-format on
