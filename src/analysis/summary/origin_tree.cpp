#include "analysis/summary/origin_tree.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gtime {
namespace {

class BranchIndex {
 public:
  size_t of_range(const ProcessRecord& record, uint32_t innermost) {
    std::vector<const Range*> nest;
    for (const Range* range = find_by_id(record.ranges, innermost); range != nullptr;
         range = find_by_id(record.ranges, range->parent)) {
      nest.push_back(range);
    }
    std::optional<size_t> branch;
    for (; !nest.empty(); nest.pop_back()) {
      branch =
          intern({.parent = branch, .domain = nest.back()->domain, .label = nest.back()->label});
    }
    return branch ? *branch : intern({.kind = Branch::Kind::no_range});
  }

  size_t of_site(std::optional<size_t> parent, const Part& part) {
    const ProcessRecord& record = part.process->record;
    Branch branch{.parent = parent, .kind = Branch::Kind::site};
    if (const CallStack* stack = find_by_id(record.stacks, part.stack)) {
      branch.site =
          sites_.site_of(*stack, record.modules, record.python_frames, part.kernel.second);
    }
    return intern(std::move(branch));
  }

  Branching take() { return {std::move(branches_), sites_.warnings()}; }

 private:
  using Key =
      std::tuple<std::optional<size_t>, Branch::Kind, std::string_view, std::string_view, CallSite>;

  size_t intern(Branch branch) {
    const auto [entry, is_new] = indexes_.try_emplace(
        {branch.parent, branch.kind, branch.domain, branch.label, branch.site}, branches_.size());
    if (is_new) branches_.push_back(std::move(branch));
    return entry->second;
  }

  CallSites sites_;
  std::map<Key, size_t> indexes_;
  std::vector<Branch> branches_;
};

size_t shared_ending(std::string_view one, std::string_view other) {
  return std::mismatch(one.rbegin(), one.rend(), other.rbegin(), other.rend()).first - one.rbegin();
}

// A project has many a model.py.
void shorten_files(std::vector<Branch>& branches) {
  std::map<std::string_view, std::set<std::string_view>> files_by_name;
  for (const Branch& branch : branches)
    files_by_name[file_name_of(branch.site.file)].insert(branch.site.file);
  for (Branch& branch : branches) {
    const std::string& file = branch.site.file;
    size_t shared = 0;
    for (const std::string_view other : files_by_name[file_name_of(file)]) {
      if (other != file) shared = std::max(shared, shared_ending(file, other));
    }
    branch.short_file =
        shared < file.size() ? file.substr(file.rfind('/', file.size() - shared - 1) + 1) : file;
  }
}

}  // namespace

void add_up_branches(std::vector<Branch>& branches, Parts parts, const Basis& basis) {
  std::vector<Subtotal> kernels(branches.size());
  std::vector<Subtotal> transfers(branches.size());
  for (const Part& part : parts) {
    for (std::optional<size_t> at = part.branch; at; at = branches[*at].parent) {
      (part.is_transfer() ? transfers : kernels)[*at].add(part, basis);
    }
  }
  for (size_t at = 0; at < branches.size(); ++at) {
    branches[at].kernels = kernels[at].line();
    branches[at].transfers = transfers[at].line();
  }
}

std::string Branch::text() const {
  if (kind == Kind::site) return site_text(site, short_file);
  if (kind == Kind::no_range) return "[no range]";
  return domain.empty() ? std::string(label) : fmt::format("{}:{}", domain, label);
}

Branching branch_out(std::vector<Part>& parts, const std::set<Dimension>& by) {
  BranchIndex index;
  for (Part& part : parts) {
    if (part.is_filtered_out()) continue;
    if (by.contains(Dimension::range))
      part.branch = index.of_range(part.process->record, part.range);
    if (by.contains(Dimension::site)) part.branch = index.of_site(part.branch, part);
  }
  Branching branching = index.take();
  shorten_files(branching.branches);
  return branching;
}

std::vector<std::string> range_path(const std::vector<Branch>& branches, size_t branch) {
  std::vector<std::string> path;
  for (std::optional<size_t> at = branch; at; at = branches[*at].parent) {
    if (branches[*at].kind == Branch::Kind::range) path.push_back(branches[*at].text());
  }
  std::ranges::reverse(path);
  return path;
}

}  // namespace gtime
