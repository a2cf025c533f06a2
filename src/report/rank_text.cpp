#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "names/demangle.hpp"
#include "report/footer.hpp"
#include "report/json.hpp"
#include "report/labels.hpp"
#include "report/units.hpp"

namespace gtime {
namespace {

constexpr size_t kMaxStragglersShown = 3;
constexpr size_t kMaxLoadsShown = 32;

const std::string& host_of(const RankLoad& load) {
  return load.processes.front()->info.identity.host;
}

std::string against(const VersusOthers& ns) {
  return fmt::format("{} against {}", format_duration(ns.own), format_duration(ns.usual));
}

std::string culprit_text(const Straggler& straggler) {
  if (!straggler.culprit) return "";
  const auto& [kernel, mean_ns, launches] = *straggler.culprit;
  const std::string name = short_name(kernel.second, kernel.first);
  if (straggler.kind == Straggler::Kind::slower_launches ||
      mean_ns.excess() * launches.own > launches.excess() * mean_ns.usual) {
    return fmt::format(", most of all in {}: {} a launch", name, against(mean_ns));
  }
  return fmt::format(", most of all in {}: {} launches against {}", name,
                     format_count(std::llround(launches.own)),
                     format_count(std::llround(launches.usual)));
}

std::string straggler_text(const Straggler& straggler) {
  const std::string who =
      fmt::format("rank {} on {}", straggler.load.rank, host_of(straggler.load));
  const VersusOthers& waits = straggler.collective_ns;
  if (straggler.kind == Straggler::Kind::waits_least) {
    return fmt::format(
        "{} waits least in collectives, {}, although its kernels take no longer: its host or its "
        "input may be late",
        who, against(waits));
  }
  return fmt::format(
      "{} {} than the others (+{}){}{}", who,
      fmt::format(fmt::runtime(straggler.kind == Straggler::Kind::more_work ? "has {} more GPU time"
                                                                            : "is {} slower"),
                  format_share(straggler.share)),
      format_duration(straggler.lost_ns), culprit_text(straggler),
      waits.usual > 0 ? fmt::format("; in collectives it spends {}", against(waits)) : "");
}

std::string spread_text(const std::vector<RankLoad>& loads, double RankLoad::*figure) {
  const auto [least, most] = std::ranges::minmax_element(loads, {}, figure);
  return fmt::format("{} (rank {}) to {} (rank {})", format_duration((*least).*figure), least->rank,
                     format_duration((*most).*figure), most->rank);
}

std::vector<std::string> load_texts(const Ranks& ranks, const View& view) {
  const std::vector<RankLoad>& loads = ranks.loads;
  std::set<std::string_view> hosts;
  for (const RankLoad& load : loads) hosts.insert(host_of(load));
  const bool has_collectives =
      std::ranges::any_of(loads, [](const RankLoad& load) { return load.collective_ns > 0; });
  std::vector<std::string> texts = {
      fmt::format("{}{} on {}", loads.size(),
                  std::cmp_less(loads.size(), ranks.size) ? fmt::format(" of {}", ranks.size) : "",
                  format_count(hosts.size(), "host", "hosts"))};
  if (view.by.contains(Dimension::rank) && loads.size() <= kMaxLoadsShown) {
    for (const RankLoad& load : loads) {
      const char* mark = load.estimated ? "~" : "";
      texts.push_back(fmt::format("rank {} on {}: {}{} in kernels", load.rank, host_of(load), mark,
                                  format_duration(load.compute_ns)));
      if (has_collectives)
        texts.back() +=
            fmt::format(", and {}{} in collectives", mark, format_duration(load.collective_ns));
    }
  } else if (loads.size() > 1) {
    texts.back() += "; each spends " + spread_text(loads, &RankLoad::compute_ns) + " in kernels";
    if (has_collectives)
      texts.back() += ", and " + spread_text(loads, &RankLoad::collective_ns) + " in collectives";
  }
  return texts;
}

Json straggler_json(const Straggler& straggler) {
  constexpr std::array kKinds = {"slower_launches", "more_work", "waits_least"};
  Json kernel;
  if (const auto& culprit = straggler.culprit) {
    kernel = {{"name", demangle(culprit->kernel.second)},
              {"mean_ns", whole_ns(culprit->mean_ns.own)},
              {"usual_mean_ns", whole_ns(culprit->mean_ns.usual)},
              {"launches", std::llround(culprit->launches.own)},
              {"usual_launches", std::llround(culprit->launches.usual)}};
  }
  return {{"rank", straggler.load.rank},
          {"host", host_of(straggler.load)},
          {"kind", kKinds.at(static_cast<size_t>(straggler.kind))},
          {"text", straggler_text(straggler)},
          {"excess_ns", whole_ns(straggler.lost_ns)},
          {"excess", std::round(straggler.share * 1e4) / 1e4},
          {"kernel", kernel}};
}

}  // namespace

std::vector<FooterEntry> rank_entries(const Ranks& ranks, const View& view) {
  if (ranks.loads.empty() || (ranks.loads.size() == 1 && ranks.size < 2)) return {};
  std::vector<FooterEntry> entries = {{"Ranks", load_texts(ranks, view)}};
  std::vector<int32_t> unshown;
  for (const Straggler& straggler : ranks.stragglers) {
    if (entries.size() <= kMaxStragglersShown) {
      entries.push_back({"Straggler", {straggler_text(straggler)}});
    } else {
      unshown.push_back(straggler.load.rank);
    }
  }
  std::ranges::sort(unshown);
  if (!unshown.empty()) entries.back().texts.push_back("and " + ranks_text(unshown));
  return entries;
}

Json ranks_json(const Ranks& ranks) {
  if (ranks.loads.empty()) return nullptr;
  Json loads = Json::array();
  for (const RankLoad& load : ranks.loads) {
    loads.push_back({{"rank", load.rank},
                     {"host", host_of(load)},
                     {"compute_ns", whole_ns(load.compute_ns)},
                     {"collective_ns", whole_ns(load.collective_ns)},
                     {"estimated", load.estimated}});
  }
  return {{"size", ranks.size > 0 ? Json(ranks.size) : Json()},
          {"recorded", loads},
          {"missing", ranks.missing},
          {"stragglers", array_of(ranks.stragglers, straggler_json)}};
}

}  // namespace gtime
