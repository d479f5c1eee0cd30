// Random rows of equal weight: the paper's partial Monte Carlo (PMC).
#pragma once

#include <collocus/data/strata.hpp>
#include <collocus/data/subsample.hpp>

namespace collocus {

/// k distinct rows. A row that holds more than 1/k of the weight is certain, and keeps its weight.
inline Rule random_rule(const Samples& samples, const RuleOptions& options) {
  using namespace detail;
  std::uint64_t stratum = 0;
  return build_by_stratum(samples, options, [&](const Population& population, Index k) {
    const Subsample drawn =
        draw_subsample(population.mass, population.mass, k, Random(options.seed, stratum++));
    const Labels rows = population.rows(drawn.members);
    Rule rule{population.values.take(rows), drawn.mass, rows};
    assign_nearest(population, Embedding::by_range(population), rule);
    return rule;
  });
}

}  // namespace collocus
