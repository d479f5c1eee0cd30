// Lloyd's iteration for k-means.
#pragma once

#include <algorithm>
#include <collocus/clustering/shortlists.hpp>
#include <collocus/core/cloud.hpp>
#include <collocus/core/parallel.hpp>
#include <utility>
#include <vector>

namespace collocus::detail {

/// Lloyd's iteration on one set of rows. Cluster sums are updated only for rows that change sides.
class Lloyd {
 public:
  Lloyd(WeightedCloud data, Centres<float> start)
      : centres(std::move(start)),
        data_(std::move(data)),
        labels_(Labels::Constant(data_.cloud.rows(), -1)),
        sums_(RowMatrix::Zero(centres.rows(), centres.cols() + 2)) {}

  /// Iterates until a step gains less than `tolerance` of the sum of squares. With a tolerance of
  /// zero, it ends when no row moves in a step that has looked at every centre.
  void run(double tolerance, Index iterations) {
    bool at_means = false;
    Index survey_due = 1;
    for (Index iteration = 0; iteration < iterations; ++iteration) {
      const bool surveys = iteration >= survey_due && centres.rows() > few_centres;
      if (surveys) {
        group_rows(data_, labels_, origins_);
        shortlists_ = shortlist_centres(data_.cloud, centres, labels_);
        survey_due = (4 * iteration) + 2;  // Centres move less and less.
      }
      const bool thorough = surveys || shortlists_.empty();
      const bool moved = assign();
      if (!moved && at_means && thorough) return;
      const double gain = step_gain();
      const bool settled = !moved || gain <= tolerance * squares;
      at_means = settled || iteration + 1 == iterations;
      squares -= gain;
      const bool revived = move_centres(at_means ? 1 : overshoot);
      if (settled || revived) survey_due = 0;
      if (revived) at_means = false;
      if (settled && !revived && tolerance > 0) return;
    }
  }

  /// Each row's cluster, in the order in which the rows were given.
  [[nodiscard]] Labels labels() const {
    Labels result = labels_;
    if (origins_.size() > 0) result(origins_) = labels_;
    return result;
  }

  Centres<float> centres;
  double squares = 0;  ///< About the means of the clusters.

 private:
  /// Moving past the mean still lowers the sum of squares for any factor below 2, and about halves
  /// the number of iterations.
  static constexpr double overshoot = 1.8;
  static constexpr Index few_centres = 64;  // Up to here, shortlists cost more than they save.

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
        centres.row(c) = data_.cloud.points().row(worst_row_);
        revived = true;
      }
    }
    return revived;
  }

  void add_row(RowMatrix& sums, Index row, Index cluster, double sign) const {
    const Index d = centres.cols();
    const double mass = sign * data_.mass[row];
    double* into = sums.row(cluster).data();
    for (Index j = 0; j < d; ++j) into[j] += mass * data_.cloud.column(j)[row];
    into[d] += mass;
    into[d + 1] += sign;
  }

  void assign_block(Pass& pass, Index begin, Index size) const {
    const NearestBlock<float> nearest(data_.cloud, begin, size, centres, shortlists_);
    Eigen::ArrayXd costs(size);
    for (Index i = 0; i < size; ++i) costs[i] = nearest.distance[i] * data_.mass[begin + i];
    pass.squares += costs.sum();
    if (costs.maxCoeff() > pass.worst) {
      pass.worst = costs.maxCoeff(&pass.worst_row);
      pass.worst_row += begin;
    }
    std::array<Move, block_rows> moves;
    Index count = 0;
    for (Index i = 0; i < size; ++i) {
      moves[count] = {static_cast<Label>(begin + i), static_cast<Label>(nearest.centre[i])};
      count += moves[count].to != labels_[begin + i] ? 1 : 0;
    }
    pass.moves.insert(pass.moves.end(), moves.begin(), moves.begin() + count);
  }

  /// Gives each row to its nearest centre. True if any row moved.
  bool assign() {
    const Pass pass = parallel_fold(
        labels_.size(), block_rows, Pass{},
        [&](Pass& part, Index begin, Index size) { assign_block(part, begin, size); },
        [](Pass& total, const Pass& part) {
          total.moves.insert(total.moves.end(), part.moves.begin(), part.moves.end());
          total.squares += part.squares;
          if (part.worst > total.worst) total.worst_row = part.worst_row;
          total.worst = std::max(total.worst, part.worst);
        });
    for (const Move move : pass.moves) {
      if (labels_[move.row] >= 0) add_row(sums_, move.row, labels_[move.row], -1);
      add_row(sums_, move.row, labels_[move.row] = move.to, 1);
    }
    squares = pass.squares;
    worst_row_ = pass.worst > 0 ? pass.worst_row : -1;
    return !pass.moves.empty();
  }

  WeightedCloud data_;
  Labels labels_;
  Labels origins_;  ///< Where each row was given. Empty until they are reordered.
  Shortlists shortlists_;
  RowMatrix sums_;  ///< For each cluster: mass times coordinates, then mass, then its row count.
  Index worst_row_ = -1;
};

}  // namespace collocus::detail
