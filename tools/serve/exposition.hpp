#pragma once

// Writes metrics in Prometheus's text format.

#include <initializer_list>
#include <string>
#include <vector>

namespace gtime::serve {

struct Metric {
  std::string_view name;
  std::string_view type;
  std::string_view help;
};

// name="value",...; pairs with an empty value are left out, as Prometheus would.
std::string labels_of(std::initializer_list<std::pair<std::string_view, std::string_view>> pairs);

// Format 0.0.4 wants the samples of a metric together.
class Exposition {
 public:
  // `suffix` and `more_labels` are for the parts of a histogram.
  void add(const Metric& metric, std::string_view labels, double value,
           std::string_view suffix = "", std::string_view more_labels = "");
  std::string text() const;

 private:
  std::vector<std::pair<const Metric*, std::string>> samples_;
};

}  // namespace gtime::serve
