// k-means++ with restarts: section 3.1 of Eggels, Crommelin and Witteveen.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/clustering/clusters.hpp>
#include <collocus/clustering/lloyd.hpp>
#include <collocus/data/subsample.hpp>
#include <utility>
#include <vector>

namespace collocus {

inline constexpr Index max_restarts = 10'000;

struct KMeansOptions : ClusterOptions {
  Index restarts = 25;  ///< The paper's r.
  /// Stop once an iteration lowers the sum of squares by less than this share. Zero goes on until
  /// no row changes cluster, as small tables always do.
  double tolerance = 1e-5;
  Index iterations = 1'000;  ///< At most, in each phase.
};

namespace detail {

struct KMeansRun {
  Centres<float> centres;
  double squares = 0;
};

/// How much each row can matter to any k centres, judged from rough ones (Bachem, Lucic and Krause
/// 2017): its share of their sum of squares, and its share of its own cluster. It sums to 2.
inline Vector sensitivity(const WeightedCloud& data, const Centres<float>& rough) {
  Vector squares(data.mass.size());
  Labels labels(squares.size());
  parallel_blocks(squares.size(), block_rows, [&](Index begin, Index size) {
    const NearestBlock<float> nearest(data.cloud, begin, size, rough);
    for (Index i = 0; i < size; ++i) {
      squares[begin + i] = data.mass[begin + i] * nearest.distance[i];
      labels[begin + i] = static_cast<Label>(nearest.centre[i]);
    }
  });
  Vector masses = Vector::Constant(rough.rows(), 1 / largest_value);
  for (Index i = 0; i < labels.size(); ++i) masses[labels[i]] += data.mass[i];
  squares /= std::max(squares.sum(), 1 / largest_value);
  for (Index i = 0; i < labels.size(); ++i)
    squares[i] += data.mass[i] / (masses[labels[i]] * real(rough.rows()));
  return squares;
}

/// Ever larger subsamples, which favour the rows that matter, and last of all the whole population.
inline std::vector<WeightedCloud> kmeans_stages(const Population& population,
                                                const Embedding& embedding, Index k,
                                                std::uint64_t seed) {
  constexpr Index growth = 4;
  WeightedCloud all{embedding.map<float>(population.values, population.rows), population.mass};
  Vector size = population.mass;
  // One stream for all stages nests each subsample in the next.
  const auto subsample = [&](Index count) {
    Subsample drawn = draw_subsample(population.mass, size, count, Random(seed));
    return WeightedCloud{
        embedding.map<float>(population.values, population.rows(drawn.members).eval()),
        std::move(drawn.mass)};
  };
  // Twelve rows place a centre roughly. Seeding costs rows times k, so a small k can afford more.
  const Index first = std::max(std::clamp<Index>(48 * k, 2'048, 12'000), 12 * k);
  std::vector<WeightedCloud> stages;
  if (2 * first <= population.size()) {
    Random random(seed, 1ULL << 32U);
    // The second round finds the small remote groups that the first one's draw missed.
    for (int round = 0; round < 2; ++round)
      size = population.mass + sensitivity(all, seed_centres(subsample(first), k, 1, random));
  }
  for (Index count = first; 2 * count <= population.size(); count *= growth)
    stages.push_back(subsample(count));
  stages.push_back(std::move(all));
  return stages;
}

/// Restarts race: all begin on the smallest stage, and the worse half drops out after each stage.
/// A large population is left to the winner alone.
inline Labels kmeans_labels(const Population& population, const Embedding& embedding, Index k,
                            const KMeansOptions& options) {
  constexpr Index converged_rows = 5'000;  // Up to here, full convergence costs next to nothing.
  constexpr double racing_tolerance = 1e-4;
  std::vector<WeightedCloud> stages = kmeans_stages(population, embedding, k, options.seed);
  const Index trials = 2 + static_cast<Index>(std::log(real(k)));
  std::vector<KMeansRun> runs(options.restarts);
  const Index races = length(stages) > 2 ? length(stages) - 1 : length(stages);
  for (Index s = 0; s < races; ++s) {
    const auto advance = [&](Index r) {
      report("k-means restarts", (s * length(runs)) + r, length(stages) * length(runs));
      Random random(options.seed, r + 1);
      Lloyd lloyd(stages[s], s == 0 ? seed_centres(stages[s], k, trials, random) : runs[r].centres);
      lloyd.run(std::max(options.tolerance, racing_tolerance), options.iterations);
      runs[r] = {std::move(lloyd.centres), lloyd.squares};
    };
    // Short runs get a thread each, and so does seeding, which cannot share them. Long runs do.
    if (s == 0 || stages[s].cloud.rows() * k * embedding.dimensions() < 20'000'000) {
      parallel_for(length(runs), advance);
    } else {
      for (Index r = 0; r < length(runs); ++r) advance(r);
    }
    std::sort(runs.begin(), runs.end(),
              [](const KMeansRun& a, const KMeansRun& b) { return a.squares < b.squares; });
    if (s > 0) runs.resize(ceil_div(length(runs), 2));  // The first stage is too noisy to judge.
  }
  report("k-means on all rows", 0, 1);
  Lloyd lloyd(std::move(stages.back()), std::move(runs.front().centres));
  lloyd.run(population.size() <= converged_rows ? 0 : options.tolerance, options.iterations);
  return lloyd.labels();
}

}  // namespace detail

inline Rule kmeans_rule(const Samples& samples, const KMeansOptions& options) {
  using namespace detail;
  require(options.restarts >= 1 && options.restarts <= max_restarts, "restarts: must be from 1 to ",
          max_restarts, ", got ", options.restarts);
  require(is_finite(options.tolerance) && options.tolerance >= 0,
          "tolerance: must be 0 or more, got ", options.tolerance);
  require(options.iterations >= 1, "iterations: must be at least 1, got ", options.iterations);
  return build_from_clusters(
      samples, options, [&](const Population& population, const Embedding& embedding, Index k) {
        return kmeans_labels(population, embedding, k, options);
      });
}

}  // namespace collocus
