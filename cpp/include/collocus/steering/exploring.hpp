// Runs chosen without the surrogate, far from the runs so far. They find what it cannot suspect,
// such as an input that it has wrongly dismissed or a second region of failure.
#pragma once

#include <algorithm>
#include <collocus/data/failures.hpp>
#include <collocus/estimate/forecast.hpp>
#include <vector>

namespace collocus::detail {

/// Distances between rows of every stratum, and which rows may be chosen.
class Geometry {
 public:
  Geometry(const Runs& runs, const Samples& samples, const Table& table)
      : runs_(&runs), table_(&table), open_(Array::Ones(table.size())) {
    embedding_ = Embedding::by_deviation(
        {samples.values, periods_of(samples), table.rows, table.mass, 0, 0, samples.categorical});
    // With declared noise, a row that was run can be run again with another seed.
    for (const auto& [position, node] : table.run) open_[position] = runs.noise > 0 ? 1 : 0;
    for (const Label position : find_points(table, runs.rule.failed, runs.rule.failed_strata)) {
      if (position >= 0) open_[position] = 0;
    }
  }

  /// 1 for each row that has neither been run nor failed, and 0 for the others.
  [[nodiscard]] const Array& open() const { return open_; }

  [[nodiscard]] Cloud<double> at(const Labels& positions) const {
    return embedding_.map(table_->values, table_->rows(positions).eval());
  }

  [[nodiscard]] Cloud<double> of(const Matrix& points) const { return embedding_.map(points); }

  /// The same as `open` for some rows, but 0 also for those in a part where runs fail.
  [[nodiscard]] Array safe(const Labels& positions) const {
    const Rule& rule = runs_->rule;
    if (rule.failed.rows() == 0) return open_(positions);
    return open_(positions) * away_from_failures(at(positions).points(), of(rule.nodes).points(),
                                                 of(rule.failed).points());
  }

  /// The squared distance of each row from the centre of them all.
  [[nodiscard]] Vector radii() const {
    Vector result(table_->size());
    parallel_blocks(table_->size(), block_rows, [&](Index begin, Index size) {
      result.segment(begin, size) = embedding_.map(table_->values, &table_->rows[begin], size)
                                        .points()
                                        .rowwise()
                                        .squaredNorm();
    });
    return result;
  }

 private:
  const Runs* runs_;
  const Table* table_;
  Embedding embedding_;
  Array open_;
};

class Explorer {
 public:
  /// `count` is how many runs may be asked of it.
  Explorer(const Runs& runs, const Table& table, const Geometry& geometry, Index count)
      : random_(runs.size()) {
    // Half of the pool is drawn by mass, and half goes to the most remote rows.
    const Vector radii = geometry.radii();
    const Vector remoteness =
        (radii / (radii.maxCoeff() + 1e-100)).array().square().square().square();
    Vector size = favour_tails(table.mass, remoteness);
    for (Index s = 0; s < table.strata(); ++s) {  // A rare stratum must be in the pool too.
      auto own = size.segment(table.starts[s], table.starts[s + 1] - table.starts[s]);
      own *= 1 + (0.02 / (own.sum() + 1e-100));
    }
    size = (size.array() * geometry.open()).max(1e-300);
    const Subsample drawn =
        draw_subsample(table.mass, size, std::max<Index>(4'096, 4 * count), random_);
    positions_ = drawn.members;
    points_ = geometry.at(positions_);
    strata_ = positions_.unaryExpr([&](Label position) { return table.stratum(position); });
    open_ = geometry.open()(positions_);
    safe_ = geometry.safe(positions_);
    mass_ = drawn.mass.array() * drawn.total * open_;
    gaps_ = Array::Constant(positions_.size(), largest_value);
    counts_.assign(table.strata(), 0);
    const Rule& rule = runs.rule;
    const Centres<double> nodes = geometry.of(rule.nodes).points();
    for (Index i = 0; i < nodes.rows(); ++i) {
      const Label s = stratum_of(rule.strata, i);
      if (s < table.strata()) note(nodes.row(i).data(), s);
    }
  }

  /// The table position of the next run, or -1 if no row is left. `outward` asks for the row that
  /// is farthest from every run (Johnson, Moore and Ylvisaker 1990), and otherwise it is the one
  /// that brings the most mass nearer to a run, as in greedy k-means++ (Arthur and Vassilvitskii
  /// 2007).
  [[nodiscard]] Label next(bool outward) {
    Array allowed = (safe_ > 0).any() ? safe_ : open_;
    if (const Array starved = allowed * is_starved(); (starved > 0).any()) allowed = starved;
    if (!(allowed > 0).any()) return -1;
    Index best = 0;
    (allowed * (gaps_ + 1e-100)).maxCoeff(&best);
    if (!outward) best = most_covering(allowed, best);
    return positions_[best];
  }

  /// Whether some stratum has open rows, but too few runs for a surrogate.
  [[nodiscard]] bool any_starved() const { return (open_ * is_starved() > 0).any(); }

  /// Counts a row as run, whoever chose it.
  void take(Label position, Label stratum, const RowVector& point, bool can_repeat) {
    note(point.data(), stratum);
    const Index at =
        std::lower_bound(positions_.begin(), positions_.end(), position) - positions_.begin();
    if (!can_repeat && at < positions_.size() && positions_[at] == position)
      open_[at] = safe_[at] = 0;
  }

 private:
  [[nodiscard]] Array is_starved() const {
    return strata_.unaryExpr([&](Label s) { return counts_[s] < least_runs ? 1.0 : 0.0; });
  }

  /// Squared distances from the pool to a point, which are vast from other strata.
  [[nodiscard]] Array distances(const double* point, Label stratum) const {
    Array result(padded(points_.rows()));
    squared_distances(points_, 0, points_.rows(), point, result.data());
    return (strata_.array() == stratum).select(result.head(points_.rows()), largest_value);
  }

  void note(const double* point, Label stratum) {
    poll();
    gaps_ = gaps_.min(distances(point, stratum));
    ++counts_[stratum];
  }

  [[nodiscard]] Index most_covering(const Array& allowed, Index best) {
    constexpr Index trials = 32;
    const Vector size = (allowed * mass_ * gaps_.min(1e100)).max(1e-300);
    double most = 0;
    for (const Label c : draw_subsample(size, size, trials, Random(random_.bits())).members) {
      const RowVector point = points_.points().row(c);
      const double gain =
          allowed[c] * (mass_ * (gaps_ - distances(point.data(), strata_[c])).max(0.0)).sum();
      if (gain > most) best = c;
      most = std::max(most, gain);
    }
    return best;
  }

  Random random_;
  Labels positions_;
  Cloud<double> points_;
  Labels strata_;
  Array open_;
  Array safe_;
  Array mass_;
  Array gaps_;                 ///< The squared distance to the nearest run in the same stratum.
  std::vector<Index> counts_;  ///< Of the runs in each stratum.
};

}  // namespace collocus::detail
