// Divisive clustering along principal axes: section 3.2 of Eggels, Crommelin and Witteveen.
#pragma once

#include <collocus/clustering/clusters.hpp>
#include <collocus/clustering/partition.hpp>

namespace collocus {

struct PcaOptions : ClusterOptions {
  /// Stop before k once no cluster's variance is above this share of the total variance.
  double alpha = 0;
};

inline Rule pca_rule(const Samples& samples, const PcaOptions& options) {
  using namespace detail;
  require(is_finite(options.alpha) && options.alpha >= 0 && options.alpha < 1,
          "alpha: must be at least 0 and below 1, got ", options.alpha);
  return build_from_clusters(
      samples, options, [&](const Population& population, const Embedding& embedding, Index k) {
        Partition partition(population, embedding);
        partition.split_widest_until(k, options.alpha * partition[0].spread());
        return partition.labels();
      });
}

}  // namespace collocus
