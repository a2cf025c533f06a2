#pragma once

// The Prometheus metrics of gtime serve for each GPU of a run.

#include "analysis/load/run.hpp"
#include "serve/exposition.hpp"

namespace gtime::serve {

void add_gpu_metrics(Exposition& out, std::string_view run_name, const Run& run);

}  // namespace gtime::serve
