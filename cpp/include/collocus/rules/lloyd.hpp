// The two phases of one k-means run: k-means++ seeding, and Lloyd's iteration.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/core/cloud.hpp>
#include <collocus/core/parallel.hpp>
#include <collocus/core/random.hpp>
#include <numeric>
#include <vector>

namespace collocus::detail {

/// Searches run in single precision, which doubles the SIMD width. Sums stay in double.
struct WeightedCloud {
  Cloud<float> cloud;
  Vector mass;
};

/// Greedy k-means++ (Arthur and Vassilvitskii 2007): draws a few rows by mass times squared
/// distance, and keeps the one that lowers the sum of squares most.
inline Centres<float> seed_centres(const WeightedCloud& data, Index k, Random& random) {
  const Index n = data.cloud.rows();
  const int trials = 2 + static_cast<int>(std::log(real(k)));
  const Eigen::ArrayXf mass = data.mass.cast<float>();
  Centres<float> centres(k, data.cloud.dimensions());
  Eigen::ArrayXf nearest = Eigen::ArrayXf::Constant(n, 1e30F);
  Eigen::ArrayXf tried(padded(n));
  Eigen::ArrayXf kept(padded(n));
  Vector running(ceil_div(n, row_padding));
  for (Index c = 0; c < k; ++c) {
    poll();
    const Eigen::ArrayXf chance = mass * nearest;
    double total = 0;
    for (Index b = 0; b < running.size(); ++b) {
      const Index begin = b * row_padding;
      running[b] = total += chance.segment(begin, std::min(row_padding, n - begin)).sum();
    }
    float least = 0;
    for (int trial = 0; trial < (c == 0 ? 1 : trials); ++trial) {
      double target = random.uniform() * total;
      const Index b =
          std::lower_bound(running.begin(), running.end() - 1, target) - running.begin();
      if (b > 0) target -= running[b - 1];
      Index i = b * row_padding;
      while (i + 1 < n && (target -= chance[i]) > 0) ++i;
      const Eigen::RowVectorXf point = data.cloud.points().row(i);
      squared_distances(data.cloud, 0, n, point.data(), tried.data());
      const float squares = (tried.head(n).min(nearest) * mass).sum();
      if (trial > 0 && squares >= least) continue;
      least = squares;
      centres.row(c) = point;
      kept.swap(tried);
    }
    nearest = nearest.min(kept.head(n));
  }
  return centres;
}

/// Lloyd's iteration on one set of rows. Cluster sums are updated only for rows that change sides.
class Lloyd {
 public:
  Lloyd(const WeightedCloud& data, Centres<float> start)
      : centres(std::move(start)),
        labels(Labels::Constant(data.cloud.rows(), -1)),
        data_(&data),
        sums_(RowMatrix::Zero(centres.rows(), centres.cols() + 2)) {}

  /// Iterates until a step gains less than `tolerance` of the sum of squares, or no row moves.
  void run(double tolerance, Index iterations) {
    bool at_means = false;
    for (Index iteration = 0; iteration < iterations; ++iteration) {
      const bool moved = assign();
      if (!moved && at_means) return;
      const bool settled = !moved || step_gain() <= tolerance * squares;
      at_means = settled || iteration + 1 == iterations;
      squares -= step_gain();
      const bool revived = move_centres(at_means ? 1 : overshoot);
      if (revived) at_means = false;
      if (settled && !revived && tolerance > 0) return;
    }
  }

  Centres<float> centres;
  Labels labels;
  double squares = 0;  ///< About the means of the clusters in `labels`.

 private:
  /// Moving past the mean still lowers the sum of squares for any factor below 2, and about halves
  /// the number of iterations.
  static constexpr double overshoot = 1.8;

  struct Move {
    Label row;
    Label to;
  };

  struct Pass {
    std::vector<Move> moves;
    double squares = 0;
    double worst = 0;  ///< The largest mass times squared distance, and its row.
    Index worst_row = 0;
  };

  [[nodiscard]] double mass(Index c) const { return sums_(c, centres.cols()); }
  [[nodiscard]] bool is_empty(Index c) const {
    return sums_(c, centres.cols() + 1) == 0 || mass(c) <= 0;
  }
  [[nodiscard]] auto step(Index c) const {
    return (sums_.row(c).head(centres.cols()) / mass(c)) - centres.row(c).cast<double>();
  }

  [[nodiscard]] double step_gain() const {
    double gain = 0;
    for (Index c = 0; c < centres.rows(); ++c) {
      if (!is_empty(c)) gain += mass(c) * step(c).squaredNorm();
    }
    return gain;
  }

  /// Moves each centre toward its mean. True if an empty cluster took over the worst-served row.
  bool move_centres(double factor) {
    bool revived = false;
    for (Index c = 0; c < centres.rows(); ++c) {
      if (!is_empty(c)) {
        centres.row(c) = (centres.row(c).cast<double>() + factor * step(c)).cast<float>();
      } else if (!revived && worst_row_ >= 0) {
        centres.row(c) = data_->cloud.points().row(worst_row_);
        revived = true;
      }
    }
    return revived;
  }

  void add_row(RowMatrix& sums, Index row, Index cluster, double sign) const {
    const Index d = centres.cols();
    const double mass = sign * data_->mass[row];
    double* into = sums.row(cluster).data();
    for (Index j = 0; j < d; ++j) into[j] += mass * data_->cloud.column(j)[row];
    into[d] += mass;
    into[d + 1] += sign;
  }

  void assign_block(Pass& pass, Index begin, Index size) const {
    const NearestBlock<float> nearest(data_->cloud, begin, size, centres);
    Eigen::ArrayXd costs(size);
    for (Index i = 0; i < size; ++i) costs[i] = nearest.distance[i] * data_->mass[begin + i];
    pass.squares += costs.sum();
    if (costs.maxCoeff() > pass.worst) {
      pass.worst = costs.maxCoeff(&pass.worst_row);
      pass.worst_row += begin;
    }
    std::array<Move, block_rows> moves;
    Index count = 0;
    for (Index i = 0; i < size; ++i) {
      moves[count] = {static_cast<Label>(begin + i), static_cast<Label>(nearest.centre[i])};
      count += moves[count].to != labels[begin + i] ? 1 : 0;
    }
    pass.moves.insert(pass.moves.end(), moves.begin(), moves.begin() + count);
  }

  /// Gives each row to its nearest centre. True if any row moved.
  bool assign() {
    const Pass pass = parallel_fold(
        labels.size(), block_rows, Pass{},
        [&](Pass& part, Index begin, Index size) { assign_block(part, begin, size); },
        [](Pass& total, const Pass& part) {
          total.moves.insert(total.moves.end(), part.moves.begin(), part.moves.end());
          total.squares += part.squares;
          if (part.worst > total.worst) total.worst_row = part.worst_row;
          total.worst = std::max(total.worst, part.worst);
        });
    for (const Move move : pass.moves) {
      if (labels[move.row] >= 0) add_row(sums_, move.row, labels[move.row], -1);
      add_row(sums_, move.row, labels[move.row] = move.to, 1);
    }
    squares = pass.squares;
    worst_row_ = pass.worst > 0 ? pass.worst_row : -1;
    return !pass.moves.empty();
  }

  const WeightedCloud* data_;
  RowMatrix sums_;  ///< For each cluster: mass times coordinates, then mass, then its row count.
  Index worst_row_ = -1;
};

}  // namespace collocus::detail
