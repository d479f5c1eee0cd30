// A population that starts in the prior and follows the bounds inward, losing half its volume at
// each level (subset simulation: Au and Beck 2001). It needs no walk to cross between separate
// pieces, because each piece keeps the points that were in it when it broke away.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/walks/island.hpp>
#include <limits>
#include <numeric>
#include <vector>

namespace collocus {

/// The share of the prior that a set fills.
struct Volume {
  double log_share = 0;
  double relative_error = 0;  ///< One standard error.
};

namespace detail {

/// Independent populations, whose disagreement shows the error.
inline constexpr Index least_islands = 8;

/// Islands that share their shape and their budget, and that are read together.
class Archipelago {
 public:
  /// Each island has `size` points. The options give the seed and the rounding.
  Archipelago(const FeasibleSet& set, Oracle oracle, Index size, const WalkOptions& options)
      : set_(&set),
        oracle_(std::move(oracle)),
        size_(size),
        seed_(options.seed),
        round_(options.round) {}

  [[nodiscard]] std::vector<Island>& islands() { return islands_; }
  [[nodiscard]] Index points() const { return length(islands_) * size_; }

  /// The work so far, for each point.
  [[nodiscard]] double work() const {
    double sum = 0;
    for (const Island& island : islands_) sum += island.work();
    return sum / real(length(islands_));
  }

  /// Adds islands until there are `count`, and takes them level by level to the set's true bounds.
  /// False if one does not get there, or not with `most_work` for each point.
  bool settle(Index count, double most_work = largest_value) {
    const Index first = length(islands_);
    while (length(islands_) < count)
      islands_.emplace_back(*set_, oracle_, size_, Random(seed_, islands_.size()));
    for (Index levels = 0; levels < 200 + (40 * set_->dimensions); ++levels) {
      report("tightening the bounds", levels, levels + 30);
      std::vector<Index> moving;
      for (Index c = first; c < count; ++c) {
        if (islands_[c].has_arrived()) continue;
        if (!islands_[c].tighten()) return false;
        moving.push_back(c);
      }
      if (moving.empty()) return true;
      const std::vector<Matrix> shapes = borrowed_covariances(first);
      const auto move = [&](Index i) { islands_[moving[i]].move(1, shapes[moving[i] - first]); };
      parallel_for(length(moving), move, !oracle_);  // An oracle is called on this thread only.
      if (work() > most_work) return false;
    }
    return false;
  }

  /// n points as `chains` chains, each from as many islands of its own. An island moves `moves`
  /// times before it is read, and is read again where it is too small.
  RowMatrix read(Index n, Index chains, Index moves) {
    RowMatrix points(n, set_->dimensions);
    const std::vector<Matrix> shapes = borrowed_covariances(0);
    const Index each = length(islands_) / chains;
    for (Index c = 0; c < length(islands_); ++c) {
      const Index begin = chain_start(n, chains, c / each);
      const Index rows = chain_start(n, chains, (c / each) + 1) - begin;
      const Index end = begin + chain_start(rows, each, (c % each) + 1);
      for (Index at = begin + chain_start(rows, each, c % each); at < end; at += size_) {
        report("drawing", at, n);
        for (Index move = 0; move < moves; ++move) islands_[c].move(1.5, shapes[c]);
        const Index count = std::min(size_, end - at);
        points.middleRows(at, count) = islands_[c].some(count);
      }
    }
    return points;
  }

 private:
  /// For each island from `first`, the mean covariance of the others from there. Its own would lean
  /// toward its points, which biases their moves: the volume of a ball in 12 dimensions by a fifth.
  /// Without rounding it is a sphere, as wide as the narrowest variable.
  [[nodiscard]] std::vector<Matrix> borrowed_covariances(Index first) const {
    std::vector<Matrix> each(length(islands_) - first);
    parallel_for(length(each), [&](Index c) { each[c] = islands_[first + c].covariance(); });
    const Matrix sum = std::accumulate(each.begin() + 1, each.end(), each[0]);
    for (Matrix& own : each) {
      if (each.size() > 1) own = (sum - own) / real(length(each) - 1);
      if (!round_) own = own.diagonal().minCoeff() * Matrix::Identity(own.rows(), own.cols());
    }
    return each;
  }

  const FeasibleSet* set_;
  Oracle oracle_;
  Index size_;
  std::uint64_t seed_;
  bool round_;
  std::vector<Island> islands_;
};

}  // namespace detail

/// Uniform draws that give each separate piece its share. With no points, the set was not reached.
/// Each chain is read from islands of its own, which move `thin` times before each reading.
inline Draws sample_by_population(const FeasibleSet& set, const WalkOptions& options,
                                  const Oracle& oracle = {}) {
  using namespace detail;
  constexpr double enough = 3'000;  // Effective points, which fix a share to within about 0.01.
  constexpr int most_doublings = 2;
  set.check();
  check_walk_options(options, set.dimensions);
  const ProgressScope scope(options.progress);
  const double budget = 1e3 * options.budget;
  const Index thin = std::max<Index>(options.thin, 1);
  Archipelago all(set, oracle, std::max<Index>(2'500, 12 * set.dimensions), options);
  Draws draws{{}, std::min(options.chains, options.n), "population", thin, false};
  Index count = ceil_div(least_islands, options.chains) * options.chains;
  for (int doubling = 0; doubling <= most_doublings; ++doubling, count *= 2) {
    if (!all.settle(count, budget)) {
      // Points that ran out of budget on their way in are returned only to show the failure.
      if (all.work() > budget) draws.points = all.read(options.n, options.chains, 0);
      draws.converged = false;
      return draws;
    }
    const Mixing mixing = worst_mixing(all.read(all.points(), count, thin), count);
    draws.converged = mixing.rhat < 1.1;
    draws.efficiency = mixing.ess / real(all.points() * thin);
    if (mixing.ess >= enough || all.work() * real(all.points()) > budget * mixing.ess) break;
  }
  draws.points = all.read(options.n, options.chains, thin);
  return draws;
}

/// The relative error is infinite if the set was not reached.
inline Volume volume_by_population(const FeasibleSet& set, Index size, std::uint64_t seed,
                                   const Oracle& oracle = {}, const Progress& progress = {}) {
  using namespace detail;
  set.check();
  require(
      size >= 4 * least_islands * (set.dimensions + 1) && size <= max_drawn_values / set.dimensions,
      "points: must be from ", 4 * least_islands * (set.dimensions + 1), " to ",
      max_drawn_values / set.dimensions, ", got ", size);
  const ProgressScope scope(progress);
  // On smaller islands, tuning the steps to the points themselves biases the volume upward.
  const Index each = std::max<Index>(size / (2 * least_islands), 250);
  Archipelago all(set, oracle, each, {0, seed});
  if (!all.settle(2 * least_islands)) return {0, std::numeric_limits<double>::infinity()};
  const std::vector<Island>& islands = all.islands();
  Eigen::ArrayXd shares =
      Eigen::ArrayXd::NullaryExpr(length(islands), [&](Index c) { return islands[c].log_share(); });
  const double top = shares.maxCoeff();
  shares = (shares - top).exp();
  const double count = real(shares.size());
  return {top + std::log(shares.mean()),
          std::sqrt((shares / shares.mean() - 1).square().sum() / (count * (count - 1)))};
}

}  // namespace collocus
