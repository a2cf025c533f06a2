#pragma once

#include <filesystem>

#include "serve/kernel_metrics.hpp"

namespace gtime::serve {

// Gives gtime serve the text of all metrics, reading the runs afresh for each scrape.
class Scraper {
 public:
  // Each path is a run, or a folder in which runs come and go. `host` may be empty.
  Scraper(std::vector<std::filesystem::path> paths, std::string host, SeriesLimits limits)
      : paths_(std::move(paths)), host_(std::move(host)), limits_(limits) {}

  // A run that cannot be read is counted, and named on stderr.
  std::string scrape();

 private:
  struct RunMetrics {
    int64_t started_unix_ns = 0;
    RankMetrics ranks;
    KernelMetrics kernels;
  };

  std::vector<std::filesystem::path> find_runs() const;
  void report_trouble(const std::string& message);

  const std::vector<std::filesystem::path> paths_;
  const std::string host_;
  const SeriesLimits limits_;
  std::map<std::filesystem::path, RunMetrics> followed_;
  std::set<std::string> reported_;
};

}  // namespace gtime::serve
