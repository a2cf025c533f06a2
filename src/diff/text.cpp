// A comparison for people: on a terminal, and as Markdown.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "diff/render.hpp"
#include "diff/step_text.hpp"
#include "names/shorten.hpp"
#include "report/labels.hpp"
#include "report/markdown.hpp"
#include "report/units.hpp"

namespace gtime::diff {
namespace {

using Rows = std::vector<std::vector<std::string>>;

constexpr size_t kUsualRows = 20;
constexpr size_t kMaxReasons = 10;
constexpr std::string_view kReplaces = "replaces ";

std::string time_cell(std::optional<double> ns) { return ns ? format_duration(*ns) : "-"; }

std::string from_to(const std::string& before, const std::string& after) {
  return before == after ? before : fmt::format("{} → {}", before, after);
}

template <class Show>
std::string cell_of(const KernelTimes* times, const Show& show) {
  return times != nullptr ? show(*times) : "-";
}

std::vector<std::string> change_cells(const Change& change) {
  return {time_cell(change.old_amount.ns), time_cell(change.new_amount.ns),
          change.verdict != Verdict::unknown ? signed_time(change.change_ns) : "-",
          signed_share(change.fraction()), key_of(change.verdict)};
}

Rows time_rows(const Comparison& comparison) {
  const std::string basis = comparison.is_per_step() ? ", per step" : "";
  Rows rows = {{"Old", "New", "Change", "", "", "Time"}, change_cells(comparison.total)};
  rows.back().emplace_back("GPU time of all kernels" + basis);
  if (comparison.replays)
    rows.emplace_back(change_cells(*comparison.replays))
        .emplace_back("Whole replays of graphs" + basis);
  for (size_t i = 0; i < kTimeKinds.size(); ++i) {
    const std::optional<double> before = comparison.before.times_ns[i];
    const std::optional<double> after = comparison.after.times_ns[i];
    if (before.value_or(0) + after.value_or(0) == 0) continue;
    rows.push_back(
        {time_cell(before), time_cell(after), before && after ? signed_time(*after - *before) : "-",
         before > 0 && after ? signed_share(*after / *before - 1) : "-", "",
         kTimeKinds[i].title + std::string(comparison.is_per_step() ? ", whole run" : "")});
  }
  return rows;
}

std::span<const Change> shown_of(const Result& result) {
  const std::vector<Change>& all = result.comparison.kernels;
  return std::span(all).first(std::min(all.size(), result.view.top.value_or(kUsualRows)));
}

std::string per_step_count(double launches) {
  constexpr double kLeastRounded = 100;
  return launches >= kLeastRounded ? format_count(std::llround(launches))
                                   : fmt::format("{:.3g}", launches);
}

std::string kernels_title(const Result& result) {
  return fmt::format("{}{}", result.comparison.after.has_operators ? "Operator" : "Kernel",
                     result.comparison.is_per_step() ? ", per step" : "");
}

// Without the names.
Rows kernel_rows(const Result& result) {
  Rows rows = {{"Old", "New", "Change", "", "", "Launches", "Median"}};
  for (const Change& change : shown_of(result)) {
    std::vector<std::string>& row = rows.emplace_back(change_cells(change));
    const auto add = [&](const auto& show) {
      row.push_back(from_to(cell_of(change.before, show), cell_of(change.after, show)));
    };
    add([&](const KernelTimes& times) {
      const Amount& amount = &times == change.before ? change.old_amount : change.new_amount;
      return at_least_mark(times.has_uncounted) + (result.comparison.is_per_step()
                                                       ? per_step_count(amount.launches)
                                                       : format_count(times.launches));
    });
    add([](const KernelTimes& times) { return time_cell(times.median_ns); });
  }
  return rows;
}

std::map<const KernelTimes*, std::string> names_of(const Result& result, size_t width) {
  std::vector<const KernelTimes*> shown;
  for (const Change& change : shown_of(result)) {
    shown.push_back(&change.latest());
    if (change.is_replacement()) shown.push_back(change.before);
  }
  std::vector<KernelName> symbols;
  symbols.reserve(shown.size());
  for (const KernelTimes* kernel : shown) symbols.push_back({kernel->mangled, kernel->kind});
  const std::vector<std::string> shortened = short_names(symbols, width);
  std::map<const KernelTimes*, std::string> names;
  for (size_t i = 0; i < shown.size(); ++i)
    names[shown[i]] = result.view.full_names ? shown[i]->name : shortened[i];
  return names;
}

std::string more_text(const Result& result) {
  const auto hidden = std::span(result.comparison.kernels).subspan(shown_of(result).size());
  if (hidden.empty()) return "";
  const auto within_noise = std::ranges::count(hidden, Verdict::noise, &Change::verdict);
  const bool has_operators = result.comparison.after.has_operators;
  return fmt::format("and {}, {} within the noise; --top all shows them\n",
                     has_operators ? format_count(hidden.size(), "more operator", "more operators")
                                   : format_count(hidden.size(), "more kernel", "more kernels"),
                     within_noise == std::ssize(hidden) ? "all" : format_count(within_noise));
}

std::vector<FooterEntry> head_entries(const Comparison& comparison) {
  const auto about = [](const Profile& profile) {
    const std::string steps =
        profile.steps ? fmt::format(", {} steps", format_count(std::llround(profile.steps->count)))
                      : "";
    return fmt::format("{}{}: {}{}", profile.path, steps, cut_to_width(profile.command, 200),
                       profile.is_simulated ? " (simulated: these are not measurements)" : "");
  };
  std::vector<std::string> differences;
  for (const SetupChange& item : comparison.setup) {
    const auto value = [](const std::string& text) {
      return text.empty() ? "none" : cut_to_width(text, 200);
    };
    differences.push_back(
        fmt::format("{}: {} → {}", item.title, value(item.before), value(item.after)));
  }
  if (differences.empty())
    differences.emplace_back("nothing in the GPU, driver, libraries or settings");
  std::vector<FooterEntry> entries = step_entries(comparison);
  entries.insert(entries.end(), {{"Old", {about(comparison.before)}},
                                 {"New", {about(comparison.after)}},
                                 {"Differs", differences}});
  return entries;
}

std::vector<FooterEntry> foot_entries(const Result& result) {
  const Comparison& comparison = result.comparison;
  std::vector<FooterEntry> entries;
  if (comparison.before.all.has_uncounted || comparison.after.all.has_uncounted)
    entries.push_back({"Note", {fmt::format("{} {}", at_least_mark(true), kLowerBoundNote)}});
  if (result.gate) {
    entries.push_back({"Gate", gate_texts(comparison, *result.gate)});
  } else if (!comparison.obstacles.empty()) {
    entries.push_back({"Warning", comparison.obstacles});
  }
  return entries;
}

// Each row as one text, with its columns aligned right. The last `left_as_is` are only joined on.
std::vector<std::string> aligned(const Rows& rows, size_t left_as_is) {
  std::vector<std::string> lines(rows.size());
  for (size_t column = 0; column < rows.front().size(); ++column) {
    size_t width = 0;
    for (const auto& row : rows) width = std::max(width, columns_of(row[column]));
    const bool is_padded = column + left_as_is < rows.front().size();
    for (size_t i = 0; i < rows.size(); ++i)
      lines[i] += is_padded ? fmt::format("{:>{}}  ", rows[i][column], width) : rows[i][column];
  }
  return lines;
}

std::string kernels_table(const Result& result, const Terminal& terminal) {
  constexpr size_t kMinNameWidth = 32;
  const std::span<const Change> shown = shown_of(result);
  if (shown.empty()) return more_text(result);
  const std::vector<std::string> lines = aligned(kernel_rows(result), 0);
  const size_t used = columns_of(lines.front());
  const bool own_line = used + kMinNameWidth > terminal.width;
  const std::string new_line = '\n' + std::string(own_line ? 2 : used, ' ');
  const size_t room = terminal.width + 1 - new_line.size();
  const bool has_replacement = std::ranges::any_of(shown, &Change::is_replacement);
  const auto names = names_of(result, room - (has_replacement ? kReplaces.size() : 0));
  std::string text =
      terminal.bold(lines.front() +
                    (own_line && !result.comparison.is_per_step() ? "" : kernels_title(result))) +
      '\n';
  for (size_t i = 0; i < shown.size(); ++i) {
    const std::string line =
        lines[i + 1] + (own_line ? new_line : "") + names.at(&shown[i].latest());
    text += shown[i].verdict == Verdict::noise ? terminal.faint(line) : line;
    if (shown[i].is_replacement())
      text.append(new_line).append(kReplaces) += names.at(shown[i].before);
    text += '\n';
  }
  return text + terminal.faint(more_text(result));
}

std::string subject_of(const Change& change, const Comparison& comparison) {
  if (comparison.steps && &change == &comparison.steps->median) return "the median step";
  if (comparison.steps && &change == &comparison.steps->mean) return "the mean step";
  const std::string basis = comparison.is_per_step() ? " per step" : "";
  if (&change == &comparison.total) return "the GPU time" + basis;
  if (change.after == &comparison.after.replays) return "the time of whole replays" + basis;
  return short_name(change.latest().mangled, change.latest().kind);
}

std::string growth_text(const Change& change, const Comparison& comparison) {
  const std::string what = subject_of(change, comparison);
  const std::optional<double> fraction = change.fraction();
  if (!fraction)
    return fmt::format("{} is new and takes {}", what, format_duration(change.change_ns));
  return fmt::format("{} grew by {} ({})", what, format_share(*fraction),
                     signed_time(change.change_ns));
}

std::string heading_text(const Comparison& comparison) {
  std::string kernels = fmt::format("GPU time{} {}", comparison.is_per_step() ? " per step" : "",
                                    signed_share(comparison.total.fraction()));
  if (comparison.has_far_fewer_launches()) kernels += " in far fewer launches";
  if (!comparison.steps) return kernels;
  return fmt::format("Step time {}, {}", signed_share(leading_change(*comparison.steps).fraction()),
                     kernels);
}

std::string coverage_text(const Comparison& comparison) {
  const auto of = [](const Profile& profile) -> std::string {
    if (profile.selected == profile.launches) return "all launches";
    return fmt::format("{} of {} launches ({})", format_count(profile.selected),
                       format_count(profile.launches), format_share(profile.selected_share()));
  };
  const std::string before = of(comparison.before);
  const std::string after = of(comparison.after);
  const bool is_all = before == after && comparison.before.selected == comparison.before.launches;
  if (is_all && comparison.is_per_step()) return "the steady steps";
  return before == after ? before
                         : fmt::format("{} of the old run and {} of the new", before, after);
}

}  // namespace

std::vector<std::string> gate_texts(const Comparison& comparison, const GateResult& gate) {
  constexpr std::array kOutcomes = {"passed", "failed", "cannot judge"};
  std::vector<std::string> texts = {fmt::format("{}: the limit is {:g}%",
                                                kOutcomes[static_cast<size_t>(gate.outcome)],
                                                100 * gate.limits.growth)};
  if (gate.outcome != GateResult::Outcome::refused)
    texts.front() += ", and it judged " + coverage_text(comparison);
  texts.insert(texts.end(), comparison.obstacles.begin(), comparison.obstacles.end());
  for (const Change* change : gate.failures) texts.push_back(growth_text(*change, comparison));
  for (const Change* change : gate.unsure)
    texts.push_back(growth_text(*change, comparison) +
                    (change->after != nullptr ? ", but too few launches were timed to be sure"
                                              : ", but there are too few steps to be sure"));
  if (comparison.is_per_step() && comparison.steps->is_scale_in_doubt)
    texts.emplace_back("the steps may be of different loops; mark one with a range named 'step'");
  for (const Change* change : gate.untimed) {
    const bool has_both = change->old_amount.ns && change->new_amount.ns;
    const bool is_before = has_both
                               ? change->before->in_graph_share() > change->after->in_graph_share()
                               : change->new_amount.ns.has_value();
    const Profile& side = is_before ? comparison.before : comparison.after;
    texts.push_back(fmt::format(
        "{} has no time {}in {}{}", short_name(change->latest().mangled, change->latest().kind),
        has_both ? "for some of its launches " : "", side.path,
        side.launches_in_replays > 0 ? "; if it is in a graph, record both with --graphs every"
                                     : ""));
  }
  if (comparison.has_far_fewer_launches()) {
    texts.push_back(fmt::format("the launches fell from {} to {}; is it the same work?",
                                format_count(comparison.before.all.launches),
                                format_count(comparison.after.all.launches)));
  }
  if (comparison.steps && !comparison.steps->is_gated &&
      leading_change(*comparison.steps).verdict == Verdict::grew) {
    texts.push_back(growth_text(leading_change(*comparison.steps), comparison) +
                    ", but only the kernels that the filters select are judged");
  }
  for (const Change* change : gate.outside_steps)
    texts.push_back(growth_text(*change, comparison) +
                    " outside the steps, which only --whole-run judges");
  for (const Change* change : gate.moved)
    texts.push_back(growth_text(*change, comparison) +
                    ", which may be the work of kernels that went or were renumbered");
  for (const Change* change : gate.within_noise) {
    texts.push_back(fmt::format("{}, which its noise of {} may explain",
                                growth_text(*change, comparison),
                                format_duration(change->noise_ns)));
  }
  if (const size_t reasons = texts.size() - 1; reasons > kMaxReasons) {
    texts.resize(kMaxReasons);
    texts.push_back(fmt::format("and {} more", reasons + 1 - kMaxReasons));
  }
  return texts;
}

std::string render_table(const Result& result, const Terminal& terminal) {
  std::vector<std::string> times = aligned(time_rows(result.comparison), 1);
  times.front() = terminal.bold(times.front());
  const std::string foot = render_entries(foot_entries(result), terminal);
  return fmt::format("{}\n{}\n\n{}{}{}", render_entries(head_entries(result.comparison), terminal),
                     fmt::join(times, "\n"), kernels_table(result, terminal),
                     foot.empty() ? "" : "\n", foot);
}

std::string render_markdown(const Result& result) {
  constexpr size_t kNameWidth = 80;
  Rows kernels = kernel_rows(result);
  const auto names = names_of(result, kNameWidth);
  auto row = kernels.begin();
  row->emplace_back(kernels_title(result));
  for (const Change& change : shown_of(result)) {
    std::string& name = (++row)->emplace_back(markdown_code(names.at(&change.latest())));
    if (change.is_replacement())
      name += fmt::format(" {}{}", kReplaces, markdown_code(names.at(change.before)));
  }
  std::vector<FooterEntry> entries = head_entries(result.comparison);
  std::ranges::move(foot_entries(result), std::back_inserter(entries));
  return fmt::format("### {}\n\n{}\n{}{}{}", heading_text(result.comparison),
                     markdown_block(entries), markdown_table(time_rows(result.comparison)),
                     kernels.size() > 1 ? markdown_table(kernels) : "", more_text(result));
}

}  // namespace gtime::diff
