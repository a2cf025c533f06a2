#pragma once

// Compares two runs kernel by kernel, and tells real changes from noise.

#include "diff/profile.hpp"

namespace gtime::diff {

enum class Verdict { grew, shrank, noise, added, removed, unknown };
const char* key_of(Verdict verdict);

struct Change {
  const KernelTimes* before = nullptr;  // null for a kernel that was added
  const KernelTimes* after = nullptr;   // null for one that was removed
  Verdict verdict = Verdict::unknown;
  double change_ns = 0;
  double noise_ns = 0;     // by how much two runs of one program may differ
  double sampling_ns = 0;  // of the noise, what is owed to launches that were not timed
  double counts_ns = 0;    // of the change, what more or fewer launches explain

  const KernelTimes& latest() const { return after != nullptr ? *after : *before; }
  bool is_replacement() const {
    return before != nullptr && after != nullptr && before->key != after->key;
  }
  // No value without a time before.
  std::optional<double> fraction() const;
};

struct SetupChange {
  std::string title;
  std::string before;  // empty where there is none
  std::string after;
  Impact impact = Impact::none;
};

// It points into both profiles.
struct Comparison {
  const Profile& before;
  const Profile& after;
  std::vector<SetupChange> setup;
  Change total;
  std::optional<Change> replays;       // where both runs replayed graphs alike
  std::vector<Change> kernels;         // changes, and then noise, each with the largest first
  std::vector<std::string> obstacles;  // why a gate cannot judge it
};

Comparison compare(const Profile& before, const Profile& after);

}  // namespace gtime::diff
