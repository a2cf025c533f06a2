#pragma once

// Decides which run may write into a folder, by creating or joining it. Any number of processes, on
// any hosts, may race: all that is needed of the file system is that only one of them can create a
// file. These functions throw std::system_error.

#include <functional>

#include "record/folder/run_folder.hpp"

namespace gtime {

enum class Claim { created, joined, holds_another_run, holds_running_run };
inline bool is_refusal(Claim claim) { return claim != Claim::created && claim != Claim::joined; }

// Whether to join the run that the folder holds. It is asked only if that has the same id.
using MayJoin = std::function<bool(const Manifest&)>;

// Makes `folder` hold the run `info.id`. Overwriting removes gtime's own files only, and never a
// run that is going on.
Claim claim_run_folder(const std::filesystem::path& folder, const RunInfo& info, bool overwrite,
                       const MayJoin& may_join = {});

// The folder that every process of a run picks when `folder` holds another.
std::filesystem::path fallback_folder(const std::filesystem::path& folder,
                                      const std::string& run_id);

// True for the one process that is the first to ask with this name.
bool try_create_mark(const std::filesystem::path& folder, std::string_view name);

}  // namespace gtime
