// A population that starts in the prior and follows the bounds inward, losing half its volume at
// each level (subset simulation: Au and Beck 2001). It needs no walk to cross between separate
// pieces, because each piece keeps the points that were in it when it broke away.
#pragma once

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <collocus/walks/driver.hpp>
#include <collocus/walks/quadric_walks.hpp>
#include <functional>
#include <limits>
#include <numeric>
#include <vector>

namespace collocus {

/// Constraints that can only be evaluated. For each point (a row) it gives how far each constraint
/// (a column) is broken, with 0 or less for met. It is called on the caller's thread.
using Oracle = std::function<Matrix(const RowMatrix& points)>;

/// The share of the prior that a set fills.
struct Volume {
  double log_share = 0;
  double relative_error = 0;  ///< One standard error.
};

namespace detail {

/// Independent populations, whose disagreement shows the error.
inline constexpr Index least_islands = 8;

class Island {
 public:
  Island(const FeasibleSet& set, Oracle oracle, Index size, Random random)
      : set_(&set),
        oracle_(std::move(oracle)),
        random_(random),
        points_(RowMatrix::NullaryExpr(size, set.dimensions,
                                       [&] { return (2 * random_.uniform()) - 1; })) {
    const auto spread = [](const Matrix& values) -> Vector {
      const Vector size = (values.rowwise() - values.colwise().mean()).cwiseAbs().colwise().mean();
      return (size.array() > 0).select(size, 1.0);
    };
    Matrix values(size, set.constraints.size());
    for (Index e = 0; e < values.cols(); ++e)
      values.col(e) = evaluate(set.constraints[e].model, points_);
    scales_ = spread(values);
    if (oracle_) oracle_scales_ = spread(oracle_(points_));
  }

  /// Tightens the bounds to keep half of the points. False once they have stopped getting nearer
  /// to the set.
  bool tighten() {
    const Index half = points_.rows() / 2;
    const Vector found = excess();
    Vector sorted = found;
    std::nth_element(sorted.begin(), sorted.begin() + half, sorted.end());
    const double next = std::max(sorted[half], 0.0);
    stalled_ = next > level_ * (1 - 1e-6) ? stalled_ + 1 : 0;
    level_ = next;
    // Where most points tie, as on a plateau, those below the tie are the ones to follow.
    if (level_ > 0 && (found.array() == level_).count() > half / 2 && found.minCoeff() < level_) {
      level_ = std::max((found.array() < level_).select(found, -largest_value).maxCoeff(), 0.0);
    }
    keep(found);
    return stalled_ < 10;
  }

  [[nodiscard]] bool has_arrived() const { return level_ == 0; }

  [[nodiscard]] Matrix covariance() const {
    const RowMatrix centred = points_.rowwise() - points_.colwise().mean();
    return centred.transpose() * centred / real(points_.rows());
  }

  /// Moves every point, by about `distance` standard deviations of a law with this covariance.
  void move(double distance, Matrix covariance) {
    constexpr int most_rounds = 400;
    // In a thin, curved set that distance takes countless bounces. Moving less leaves the points
    // uniform but alike, which the islands' disagreement then shows.
    const double most_work = distance * (set_->work() + 80) * real(200 + (40 * set_->dimensions));
    constexpr double longest = 1.5;
    FeasibleSet loose = *set_;
    for (Index e = 0; e < scales_.size(); ++e) {
      loose.constraints[e].lower -= level_ * scales_[e];
      loose.constraints[e].upper += level_ * scales_[e];
    }
    covariance.diagonal() = (covariance.diagonal().array() * (1 + 1e-12)) + 1e-30;
    const Frame frame{points_.colwise().mean(), covariance.llt().matrixL()};
    double travelled = 0;
    work_ = 0;
    for (int round = 0; round < most_rounds * distance && travelled < 2.5 * distance * distance;
         ++round) {
      const double moved = step(quadric_billiard(loose, frame, {time_}));
      travelled += moved * time_ * time_;
      if (moved < 0.25) time_ *= 0.7;
      if (moved > 0.5) time_ = std::min(longest, time_ * 1.2);
      if (moved >= 0.25 && work_ > most_work) break;
    }
  }

  /// Points spread evenly over the families, each point as likely as any other.
  RowMatrix some(Index count) { return evenly(first_labels(points_.rows()), count); }

  [[nodiscard]] const RowMatrix& points() const { return points_; }
  [[nodiscard]] double log_share() const { return log_share_; }

 private:
  [[nodiscard]] Vector oracle_excess(const RowMatrix& points) const {
    if (!oracle_) return Vector::Constant(points.rows(), -largest_value);
    return (oracle_(points) * oracle_scales_.cwiseInverse().asDiagonal()).rowwise().maxCoeff();
  }

  /// For each point, the least loosening of the bounds that takes it in.
  [[nodiscard]] Vector excess() const {
    Vector result = oracle_excess(points_);
    parallel_blocks(points_.rows(), block_rows, [&](Index begin, Index size) {
      auto worst = result.segment(begin, size).array();
      for (Index e = 0; e < scales_.size(); ++e) {
        const Constraint& c = set_->constraints[e];
        const Eigen::ArrayXd values = evaluate(c.model, points_.middleRows(begin, size));
        worst = worst.max((c.lower - values).max(values - c.upper) / scales_[e]);
      }
    });
    return result;
  }

  /// Copies the points within the level evenly over the whole population.
  void keep(const Vector& excess) {
    std::vector<Label> kept;
    for (Label i = 0; i < excess.size(); ++i) {
      if (excess[i] <= level_) kept.push_back(i);
    }
    // The point that sets the level is no draw from below it, nor evidence of the share there.
    const auto setter =
        std::find_if(kept.begin(), kept.end(), [&](Label i) { return excess[i] == level_; });
    if (level_ > 0 && kept.size() > 1 && setter != kept.end()) kept.erase(setter);
    const Index n = points_.rows();
    log_share_ += std::log(real(length(kept)) / real(n));
    points_ = evenly(to_labels(kept), n);
  }

  /// `count` of the listed points, at equal steps along the list from a random start.
  RowMatrix evenly(const Labels& listed, Index count) {
    const Index offset = random_.below(listed.size());
    RowMatrix result(count, points_.cols());
    for (Index i = 0; i < count; ++i)
      result.row(i) = points_.row(listed[((i * listed.size()) + offset) / count]);
    return result;
  }

  /// One step of every point, undone where the oracle refuses it. Returns the share that moved.
  double step(const Plan& plan) {
    RowMatrix proposed = points_;
    const std::uint64_t seed = random_.bits();
    work_ +=
        parallel_sum(points_.rows(), row_padding, 0.0, [&](double& work, Index begin, Index size) {
          const std::unique_ptr<Walk> walk = plan.make(points_.row(begin));
          Random random(seed, begin);
          for (Index i = begin; i < begin + size; ++i) {
            walk->point = points_.row(i);
            walk->advance(1, random);
            proposed.row(i) = walk->point;
          }
          work += walk->work / real(points_.rows());
        });
    const Vector found = oracle_excess(proposed);
    Index moved = 0;
    for (Index i = 0; i < points_.rows(); ++i) {
      if (found[i] > level_ || proposed.row(i) == points_.row(i)) continue;
      points_.row(i) = proposed.row(i);
      ++moved;
    }
    return real(moved) / real(points_.rows());
  }

  const FeasibleSet* set_;
  Oracle oracle_;
  Random random_;
  RowMatrix points_;
  Vector scales_;  ///< Each bound loosens in step with its model's spread over the prior.
  Vector oracle_scales_;
  double level_ = largest_value;
  Index stalled_ = 0;
  double log_share_ = 0;
  double time_ = 1.5;
  double work_ = 0;  ///< For each point, in the current move.
};

/// For each island from `first`, the mean covariance of the others from there. Its own would lean
/// toward its points, which biases their moves: the volume of a ball in 12 dimensions by a fifth.
inline std::vector<Matrix> borrowed_covariances(const std::vector<Island>& islands, Index first) {
  std::vector<Matrix> each(length(islands) - first);
  parallel_for(length(each), [&](Index c) { each[c] = islands[first + c].covariance(); });
  const Matrix sum = std::accumulate(each.begin() + 1, each.end(), each[0]);
  for (Matrix& own : each) {
    if (each.size() > 1) own = (sum - own) / real(length(each) - 1);
  }
  return each;
}

/// Adds islands until there are `count`, and takes them level by level to the set's true bounds.
/// False if one does not get there.
inline bool settle_islands(std::vector<Island>& islands, Index count, const FeasibleSet& set,
                           const Oracle& oracle, Index size, std::uint64_t seed) {
  const Index first = length(islands);
  while (length(islands) < count)
    islands.emplace_back(set, oracle, size, Random(seed, islands.size()));
  for (Index levels = 0; levels < 200 + (40 * set.dimensions); ++levels) {
    report("tightening the bounds", levels, levels + 30);
    std::vector<Index> moving;
    for (Index c = first; c < count; ++c) {
      if (islands[c].has_arrived()) continue;
      if (!islands[c].tighten()) return false;
      moving.push_back(c);
    }
    if (moving.empty()) return true;
    const std::vector<Matrix> covariances = borrowed_covariances(islands, first);
    const auto move = [&](Index i) { islands[moving[i]].move(1, covariances[moving[i] - first]); };
    parallel_for(length(moving), move, !oracle);  // An oracle is called on this thread only.
  }
  return false;
}

/// n points, with each island as a chain. Where an island is too small, it moves and is read again.
inline RowMatrix read_islands(std::vector<Island>& islands, Index n) {
  RowMatrix points(n, islands[0].points().cols());
  const std::vector<Matrix> covariances = borrowed_covariances(islands, 0);
  for (Index c = 0; c < length(islands); ++c) {
    const Index size = islands[c].points().rows();
    const Index end = chain_start(n, length(islands), c + 1);
    for (Index at = chain_start(n, length(islands), c); at < end; at += size) {
      report("drawing", at, n);
      islands[c].move(1.5, covariances[c]);
      const Index count = std::min(size, end - at);
      points.middleRows(at, count) = islands[c].some(count);
    }
  }
  return points;
}

}  // namespace detail

/// Uniform draws that give each separate piece its share. With no points, the set was not reached.
inline Draws sample_by_population(const FeasibleSet& set, const WalkOptions& options,
                                  const Oracle& oracle = {}) {
  using namespace detail;
  constexpr double enough = 3'000;  // Effective points, which fix a share to within about 0.01.
  set.check();
  check_walk_options(options, set.dimensions);
  const ProgressScope scope(options.progress);
  const Index size = std::max<Index>(2'500, 12 * set.dimensions);
  std::vector<Island> islands;
  Mixing mixing;
  for (Index count = least_islands; count <= 4 * least_islands && mixing.ess < enough; count *= 2) {
    if (!settle_islands(islands, count, set, oracle, size, options.seed))
      return {{}, 1, "population", 1, false};
    mixing = worst_mixing(read_islands(islands, count * size), count);
  }
  return {read_islands(islands, options.n),
          std::min(length(islands), options.n),
          "population",
          1,
          mixing.rhat < 1.1,
          mixing.ess / real(length(islands) * size)};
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
  std::vector<Island> islands;
  if (!settle_islands(islands, 2 * least_islands, set, oracle, each, seed)) {
    return {0, std::numeric_limits<double>::infinity()};
  }
  Eigen::ArrayXd shares =
      Eigen::ArrayXd::NullaryExpr(length(islands), [&](Index c) { return islands[c].log_share(); });
  const double top = shares.maxCoeff();
  shares = (shares - top).exp();
  const double count = real(shares.size());
  return {top + std::log(shares.mean()),
          std::sqrt((shares / shares.mean() - 1).square().sum() / (count * (count - 1)))};
}

}  // namespace collocus
