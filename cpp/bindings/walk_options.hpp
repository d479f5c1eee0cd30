// Conversions for everything that walks.
#pragma once

#include <collocus/walks/driver.hpp>
#include <string>

#include "convert.hpp"

namespace collocus::bindings {

inline WalkOptions walk_options(const py::handle& method, Index n, std::uint64_t seed,
                                const py::handle& report) {
  WalkOptions options{n, seed, progress_from(report)};
  const auto name = field<std::string>(method, "name");
  if (name == "billiard") options.walk = WalkKind::billiard;
  if (name == "coordinate") options.walk = WalkKind::coordinate;
  if (name == "hit-and-run") options.walk = WalkKind::hit_and_run;
  options.chains = field<Index>(method, "chains");
  options.thin = optional_field<Index>(method, "thin");
  options.budget = field<double>(method, "budget");
  options.round = field<std::string>(method, "rounding") == "covariance";
  return options;
}

inline py::dict to_dict(Draws draws) {
  return py::dict("points"_a = std::move(draws.points), "chains"_a = draws.chains,
                  "method"_a = draws.method, "thin"_a = draws.thin, "converged"_a = draws.converged,
                  "efficiency"_a = draws.efficiency);
}

}  // namespace collocus::bindings
