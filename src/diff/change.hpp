#pragma once

// How one time differs between two runs: that of a kernel, of all kernels, or of the step.

#include "diff/profile.hpp"

namespace gtime::diff {

enum class Verdict { grew, shrank, noise, added, removed, unknown };
const char* key_of(Verdict verdict);

// Its times are either all of whole runs, or all of one step.
struct Change {
  const KernelTimes* before = nullptr;  // null for a kernel that was added, and for the step
  const KernelTimes* after = nullptr;   // null for one that was removed, and for the step
  Amount old_amount;
  Amount new_amount;
  Verdict verdict = Verdict::unknown;
  double change_ns = 0;
  double noise_ns = 0;     // by how much two runs of one program may differ
  double sampling_ns = 0;  // of the noise, what more timed launches or more steps would remove
  double counts_ns = 0;    // of the change, what more or fewer launches explain

  double old_ns() const { return old_amount.ns.value_or(0); }
  double new_ns() const { return new_amount.ns.value_or(0); }
  const KernelTimes& latest() const { return after != nullptr ? *after : *before; }
  bool is_replacement() const {
    return before != nullptr && after != nullptr && before->key != after->key;
  }
  // No value without a time before.
  std::optional<double> fraction() const;
};

// What a run's kernels are compared by.
struct Basis {
  const StepProfile* steps = nullptr;  // null for the whole run
  double scale = 1;                    // how many of those steps count as one

  Amount amount_of(const KernelTimes& times) const;
};

// The noise of a change, beside that of sampling.
struct Noise {
  double share = 0;        // of the old time
  double each_ns = 0;      // for each launch
  double outliers_ns = 0;  // in the whole run
};

// One of the two kernels may be null.
Change change_between(const KernelTimes* before, const KernelTimes* after, const Basis& old_basis,
                      const Basis& new_basis, const Noise& noise);

}  // namespace gtime::diff
