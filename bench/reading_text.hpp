#pragma once

// Raw readings as lines of whole numbers, in which the benchmark records them on a card and the
// tests replay them. A line starts with `launch` or `calibration`.

#include <istream>
#include <ostream>

#include "correction/reading.hpp"

namespace gtime {

template <class Visit>
void visit_fields(Reading& r, const Visit& visit) {
  int64_t calibration_ns = r.calibration_ns.value_or(-1);
  visit(r.row, r.host.before_start, r.host.before_call, r.host.after_call, r.host.after_stop,
        r.submission, r.staging.mib, r.staging.ends_on_host, r.is_kernel, r.is_programmatic,
        r.has_warm_up_event, r.deferred_until_ns, calibration_ns, r.after_calibration_ns);
  if (calibration_ns >= 0) r.calibration_ns = calibration_ns;
  for (MarkerTime* time : {&r.start, &r.stop})
    visit(time->marker, time->device_ns, time->poll.pending_ns, time->poll.finished_ns);
  int64_t empty_bracket_ns = r.empty_bracket_ns.value_or(0);
  int64_t next_start_ns = r.next_start_ns.value_or(0);
  visit(r.reuses_start, r.follows_copy, next_start_ns, r.stop_came_late, empty_bracket_ns,
        r.follows_pause, r.latency_probe.pending_ns, r.latency_probe.finished_ns, r.stream,
        r.has_spacer_kernels);
  if (empty_bracket_ns != 0) r.empty_bracket_ns = empty_bracket_ns;
  if (next_start_ns != 0) r.next_start_ns = next_start_ns;
}

template <class Visit>
void visit_fields(CalibrationReading& r, const Visit& visit) {
  visit(r.first_stamp_ns, r.second_stamp_ns, r.third_stamp_ns, r.first_event_ns, r.second_event_ns,
        r.rounding_ns, r.is_in_deep_queue);
}

template <class Record>
void write_fields(std::ostream& out, Record record) {
  visit_fields(record, [&](auto... field) { ((out << ' ' << static_cast<int64_t>(field)), ...); });
}

template <class Record>
Record read_fields(std::istream& in) {
  const auto next = [&] {
    int64_t value = 0;
    in >> value;
    return value;
  };
  Record record;
  visit_fields(record, [&]<class... Field>(Field&... field) {
    ((field = static_cast<Field>(next())), ...);
  });
  return record;
}

}  // namespace gtime
