// The paper's "credulous" grid (section 5): given nodes, weighed by the rows nearest to each.
#pragma once

#include <collocus/clustering/clusters.hpp>

namespace collocus {

/// Nodes that no row is nearest to are left out.
inline Rule reweight(const Samples& samples, const View& nodes, const Progress& progress = {}) {
  using namespace detail;
  require(nodes.rows() > 0 && nodes.cols() == samples.values.cols(), "samples: expected ",
          nodes.cols(), " columns, got ", samples.values.cols());
  require(samples.strata.size() == 0, "strata: a grid has none");
  require_usable(nodes, "nodes");
  const ProgressScope scope(progress);
  EmpiricalMeasure measure = empirical_measure(samples);
  std::vector<Rule> parts{Rule{nodes.copy(), {}}};
  weigh_by_nearest(measure.strata[0], Embedding::by_range(measure.strata[0]), parts[0]);
  Rule rule = stack_strata(samples, measure, parts);
  rule.labels = stack_labels(samples, std::move(measure), parts);
  return rule;
}

}  // namespace collocus
