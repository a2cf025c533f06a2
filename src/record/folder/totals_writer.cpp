#include "record/folder/totals_writer.hpp"

#include <utility>

#include "os/files.hpp"
#include "record/codec/codec.hpp"

namespace gtime {
namespace {

constexpr size_t kMinRoomBytes = size_t{64} << 10;

}  // namespace

void TotalsWriter::write(Update update) {
  std::string changes;
  if (update.info) append_record(changes, info_ = std::move(*update.info));
  append_record(changes, update.definitions);
  append_record(changes, update.totals);
  if (update.calls.size() > 0) append_record(changes, update.calls);
  append_record(changes, update.status);

  definitions_.merge(std::move(update.definitions));
  add_totals(totals_, std::move(update.totals));
  calls_.merge(update.calls);

  // Zero while writing, so that a failure, which may leave half a frame, leads to a snapshot.
  const size_t room_bytes = std::exchange(room_bytes_, 0);
  if (changes.size() <= room_bytes && append_to_file(file_, changes)) {
    room_bytes_ = room_bytes - changes.size();
    size_bytes_ += changes.size();
  } else {
    write_snapshot(update.status);
  }
}

void TotalsWriter::write_snapshot(const ProcessStatus& status) {
  for (auto& [row, totals] : totals_) totals.activity.coarsen(status.at_unix_ns / 1'000'000'000);
  std::string bytes = file_header();
  append_record(bytes, info_);
  append_record(bytes, definitions_);
  append_record(bytes, totals_);
  append_record(bytes, calls_);
  append_record(bytes, status);
  replace_file(file_, bytes);
  size_bytes_ = bytes.size();
  room_bytes_ = std::max(bytes.size(), kMinRoomBytes);
}

}  // namespace gtime
