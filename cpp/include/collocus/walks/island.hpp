// One population of subset simulation (Au and Beck 2001), with its levels and its moves.
#pragma once

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <collocus/walks/driver.hpp>
#include <collocus/walks/quadric_walks.hpp>
#include <functional>
#include <vector>

namespace collocus {

/// Constraints that can only be evaluated. For each point (a row) it gives how far each constraint
/// (a column) is broken, with 0 or less for met. It is called on the caller's thread.
using Oracle = std::function<Matrix(const RowMatrix& points)>;

namespace detail {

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
    const double before = work_;
    for (int round = 0; round < most_rounds * distance && travelled < 2.5 * distance * distance;
         ++round) {
      const double moved = step(quadric_billiard(loose, frame, {time_}));
      travelled += moved * time_ * time_;
      if (moved < 0.25) time_ *= 0.7;
      if (moved > 0.5) time_ = std::min(longest, time_ * 1.2);
      if (moved >= 0.25 && work_ - before > most_work) break;
    }
  }

  /// Points spread evenly over the families, each point as likely as any other.
  RowMatrix some(Index count) { return evenly(first_labels(points_.rows()), count); }

  [[nodiscard]] const RowMatrix& points() const { return points_; }
  [[nodiscard]] double log_share() const { return log_share_; }
  [[nodiscard]] double work() const { return work_; }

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
  double work_ = 0;  ///< For each point, over all moves.
};

}  // namespace detail
}  // namespace collocus
