#include <fmt/chrono.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>

#include "common/command_line.hpp"
#include "config/values.hpp"
#include "doctor/diagnosis.hpp"
#include "gtime/commands.hpp"
#include "os/files.hpp"

namespace gtime {
namespace {

constexpr const char* kDefaultTimeout = "30";
constexpr uint64_t kMaxTimeoutSeconds = 3600;

// Returns what to tell the user.
std::string save_for_sending(const doctor::Diagnosis& diagnosis) {
  const std::string file =
      fmt::format("gtime-doctor-{:%Y%m%d-%H%M%S}.json", fmt::localtime(std::time(nullptr)));
  try {
    replace_file(file, doctor::render_json(diagnosis));
  } catch (const std::system_error& error) {
    return fmt::format("{}; --format json prints what was to be saved", error.what());
  }
  return fmt::format(
      "{} has all this and each reading; send it to gtime's developers to confirm the accuracy",
      file);
}

int run_doctor(const CommandLine& line) {
  if (!line.operands.empty()) {
    throw BadSetting(
        fmt::format("unexpected '{}'; usage: {}", line.operands[0], line.command.usage));
  }
  std::vector<const doctor::Vendor*> vendors = doctor::built_in_vendors();
  if (line.flags.contains("vendor")) {
    vendors = {option(line, "vendor", "",
                      [](const std::string& text) { return &doctor::parse_vendor(text); })};
  }
  const int device = option(line, "device", "0", [](const std::string& text) {
    return static_cast<int>(parse_count(text, 0, INT32_MAX));
  });
  const auto timeout = option(line, "timeout", kDefaultTimeout, [](const std::string& text) {
    return std::chrono::seconds(parse_count(text, 1, kMaxTimeoutSeconds));
  });
  const bool json = wants_json(line);

  doctor::Diagnosis diagnosis = doctor::examine(vendors, device, timeout);
  const bool has_amd_card =
      !diagnosis.devices.empty() && diagnosis.vendor->key == std::string(kHipVendor);
  if (has_amd_card && !json) diagnosis.notes.push_back(save_for_sending(diagnosis));
  print_output("the findings", json ? doctor::render_json(diagnosis)
                                    : doctor::render_table(diagnosis, Terminal::of(STDOUT_FILENO)));
  return static_cast<int>(diagnosis.verdict);
}

}  // namespace

Command doctor_command() {
  return {
      .name = "gtime doctor",
      .summary = "Check how well gtime works on this machine's GPU",
      .usage = "gtime doctor [OPTIONS]",
      .description =
          "Checks the driver and the shim, reads back kernels of known length, and measures\n"
          "what the shim adds to a launch. Exits with 1 if a check fails, 2 if it cannot run.",
      .options = {{"vendor", "VENDOR", "cuda or hip (default the first that has a device)"},
                  {"device", "N", "The device to test (default 0)"},
                  format_option(),
                  {"timeout", "SECONDS",
                   fmt::format("The limit on each test program (default {})", kDefaultTimeout)}},
      .run = run_doctor};
}

}  // namespace gtime
