#pragma once

#include "diff/profile.hpp"

namespace gtime::diff {

enum class Verdict { grew, shrank, noise, came, went, unknown };
const char* key_of(Verdict verdict);

struct Change {
  const Figures* before = nullptr;  // null for a kernel that came
  const Figures* after = nullptr;   // null for one that went
  Verdict verdict = Verdict::unknown;
  double change_ns = 0;
  double noise_ns = 0;     // by how much two runs of one program may differ
  double sampling_ns = 0;  // of the noise, what is owed to launches that were not timed
  double counts_ns = 0;    // of the change, what more or fewer launches explain

  const Figures& latest() const { return after != nullptr ? *after : *before; }
  bool is_replacement() const {
    return before != nullptr && after != nullptr && before->name != after->name;
  }
  // No value without a time before.
  std::optional<double> fraction() const;
};

struct FactChange {
  std::string title;
  std::string before;  // empty where there is none
  std::string after;
  Bearing bearing = Bearing::none;
};

// It points into both sides.
struct Comparison {
  const Side& before;
  const Side& after;
  std::vector<FactChange> facts;
  Change total;
  std::optional<Change> replays;       // where both sides replayed graphs alike
  std::vector<Change> kernels;         // changes, and then noise, each with the largest first
  std::vector<std::string> obstacles;  // why a gate cannot judge it
};

Comparison compare(const Side& before, const Side& after);

}  // namespace gtime::diff
