#pragma once

#include <filesystem>

#include "serve/kernel_metrics.hpp"

namespace gtime::serve {

// Reads the runs afresh for each scrape.
class Scraper {
 public:
  // Each path is a run, or a folder in which runs come and go. `host` may be empty.
  Scraper(std::vector<std::filesystem::path> paths, std::string host, Caps caps)
      : paths_(std::move(paths)), host_(std::move(host)), caps_(caps) {}

  // A run that cannot be read is counted, and named on stderr.
  std::string scrape();

 private:
  struct Followed {
    Followed(int64_t started_ns, Caps caps) : started_unix_ns(started_ns), kernels(caps) {}

    int64_t started_unix_ns;
    RankMetrics ranks;
    KernelMetrics kernels;
  };

  std::vector<std::filesystem::path> find_runs() const;
  void report_trouble(const std::string& message);

  const std::vector<std::filesystem::path> paths_;
  const std::string host_;
  const Caps caps_;
  std::map<std::filesystem::path, std::unique_ptr<Followed>> followed_;
  std::set<std::string> reported_;
};

}  // namespace gtime::serve
