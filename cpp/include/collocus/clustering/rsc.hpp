// Random split and combine: section 3.3 of Eggels, Crommelin and Witteveen.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/clustering/clusters.hpp>
#include <collocus/clustering/partition.hpp>
#include <utility>
#include <vector>

namespace collocus {

inline constexpr Index max_rsc_steps = 10'000'000;

struct RscOptions : ClusterOptions {
  /// The paper's M, which must be above 2 k + 2. Zero chooses the larger of 500 and 5 k.
  Index steps = 0;
};

namespace detail {

/// Solves equation 20 for lambda, with y = M / 2. Its left side falls as lambda grows.
inline double cooling_rate(Index k, Index steps) {
  const double y = real(steps) / 2;
  double low = 0;
  double high = 1;
  for (int halving = 0; halving < 100; ++halving) {
    const double rate = (low + high) / 2;
    const double net_splits = -std::exp(-3 * rate) * std::expm1(-rate * (y - 3)) / rate;
    (net_splits > real(k - 2) ? low : high) = rate;
  }
  return high;
}

/// Finds the pair whose merged centre is nearest to the farther of the two old centres. Each
/// cluster remembers its best partner, so a step costs O(k) distances rather than O(k^2).
class MergeFinder {
 public:
  explicit MergeFinder(const Partition& partition) : partition_(&partition) {}

  /// Cluster c is new or has changed.
  void touch(Index c) {
    partners_.resize(partition_->size());
    for (Partner& partner : partners_) {
      if (partner.cluster == c || partner.cluster >= partition_->size()) partner.cluster = -1;
    }
    if (c < partition_->size()) partners_[c] = {};
  }

  std::pair<Index, Index> best_pair() {
    // A lost partner's cost is still a lower bound, except against changed clusters, and those
    // search for themselves. So only clusters that come out on top need to search again.
    for (;;) {
      const auto best = std::min_element(partners_.begin(), partners_.end(),
                                         [](Partner a, Partner b) { return a.cost < b.cost; });
      const Index c = best - partners_.begin();
      if (best->cluster >= 0) return {std::min(c, best->cluster), std::max(c, best->cluster)};
      *best = search(c);
    }
  }

 private:
  struct Partner {
    Index cluster = -1;
    double cost = -1;
  };

  [[nodiscard]] Partner search(Index c) const {
    const Partition::Cluster& a = (*partition_)[c];
    Partner best{c == 0 ? 1 : 0, largest_value};  // Always some partner, so best_pair ends.
    for (Index other = 0; other < partition_->size(); ++other) {
      const Partition::Cluster& b = (*partition_)[other];
      const double share = std::max(a.mass, b.mass) / (a.mass + b.mass);
      const double cost = share * share * (a.mean - b.mean).squaredNorm();
      if (other != c && cost < best.cost) best = {other, cost};
    }
    return best;
  }

  const Partition* partition_;
  std::vector<Partner> partners_;
};

inline Labels anneal(const Population& population, const Embedding& embedding, Index k, Index steps,
                     Random random) {
  const double rate = cooling_rate(k, steps);
  Partition partition(population, embedding);
  MergeFinder finder(partition);
  for (Index t = 2; t <= steps; ++t) {
    report("splitting and combining", t, steps);
    const bool drawn = random.uniform() < (1 + std::exp(-rate * real(t))) / 2;  // Equation 19.
    if (partition.size() == 1 || (drawn && partition.size() < k)) {
      Index widest = 0;
      for (Index c = 1; c < partition.size(); ++c) {
        if (partition[c].spread() > partition[widest].spread()) widest = c;
      }
      if (!partition.split(widest)) continue;
      finder.touch(widest);
      finder.touch(partition.size() - 1);
    } else {
      const auto [a, b] = finder.best_pair();
      partition.merge(a, b);
      finder.touch(a);
      finder.touch(b);
    }
  }
  partition.split_widest_until(k, 0);
  return partition.labels();
}

}  // namespace detail

inline Rule rsc_rule(const Samples& samples, const RscOptions& options) {
  using namespace detail;
  require(options.steps >= 0 && options.steps <= max_rsc_steps, "steps: must be from 1 to ",
          max_rsc_steps, ", got ", options.steps);
  return build_from_clusters(
      samples, options, [&](const Population& population, const Embedding& embedding, Index k) {
        const Index steps = options.steps > 0 ? options.steps : std::max<Index>(500, 5 * k);
        require(steps > (2 * k) + 2, "steps: the cooling schedule needs at least ", (2 * k) + 3,
                " for ", k, " nodes, got ", steps);
        Rule rule = cluster_centres(population, embedding,
                                    anneal(population, embedding, k, steps, Random(options.seed)));
        assign_nearest(population, embedding, rule);
        return std::move(rule.labels);
      });
}

}  // namespace collocus
