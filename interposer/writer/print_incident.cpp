#include "writer/print_incident.hpp"

#include <fmt/format.h>

#include "base/log.hpp"
#include "names/shorten.hpp"
#include "names/text.hpp"

namespace gtime {
namespace {

template <class Item>
Item with_id(const std::vector<Item>& items, uint32_t id) {
  const auto found = std::ranges::find(items, id, &Item::id);
  return found != items.end() ? *found : Item();
}

}  // namespace

void print_incident(const Incident& incident, const ProcessInfo& process, const Definitions& known,
                    int64_t now_unix_ns) {
  const Device device = with_id(known.devices, with_id(known.streams, incident.stream).device);
  const std::string place = place_text(incident.stream, device.ordinal, process.rank,
                                       process.identity.pid, process.identity.host);
  const auto name_of = [&](uint32_t id) {
    const Kernel kernel = with_id(known.kernels, id);
    const std::array symbols = {std::string_view(kernel.mangled.text())};
    return kernel.kind == WorkKind::kernel ? shorten_names(symbols, kIncidentNameWidth).front()
                                           : printable_ascii(symbols.front());
  };
  log_message(fmt::format("{} on {}", name_of_kind(incident.kind),
                          incident_text(incident, place, now_unix_ns, name_of)));
}

}  // namespace gtime
