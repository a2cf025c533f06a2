#pragma once

// A hang, GPU fault or abort on one stream, and the sentence that shim and reports print for it.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace gtime {

struct Incident {
  // The numbers are stored.
  enum class Kind : uint8_t { hang, fault, abort };
  // What is known of the first of the unfinished launches.
  enum class FirstPending : uint8_t {
    uncertain,  // it was not timed, and may have finished with any number of those after it
    unfinished,
    waiting,  // it has not started
  };
  struct Launches {
    uint32_t kernel = 0;
    uint64_t count = 0;
  };

  Kind kind = Kind::hang;
  uint32_t stream = 0;
  int64_t since_unix_ns = 0;
  int64_t ended_unix_ns = 0;   // of a hang; 0 while it lasts
  std::string error;           // of a fault, as the vendor names it
  uint32_t last_finished = 0;  // a kernel; 0 if none is known to have finished
  FirstPending first_pending = FirstPending::uncertain;
  uint64_t launches = 0;  // all since that one
  // Some of those, in order: the latest if the first is uncertain, and otherwise the earliest.
  std::vector<Launches> queue;
  uint64_t behind = 0;  // of the launches, the last so many, which are known not to be the cause

  bool is_open_hang() const { return kind == Kind::hang && ended_unix_ns == 0; }
};

inline constexpr size_t kIncidentNameWidth = 72;

const char* name_of_kind(Incident::Kind kind);

// "stream 2 of GPU 0, rank 3 (process 812 on node1)"
std::string place_text(uint32_t stream, int32_t gpu, int32_t rank, int32_t pid,
                       std::string_view host);

// One sentence. An open hang has lasted until `now_unix_ns`.
std::string incident_text(const Incident& incident, std::string_view place, int64_t now_unix_ns,
                          const std::function<std::string(uint32_t kernel)>& name_of);

}  // namespace gtime
