// Clusters that can be split along their principal axis and merged: the moves of PCA and RSC.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/clustering/principal_axis.hpp>
#include <collocus/core/parallel.hpp>
#include <collocus/data/embedding.hpp>
#include <collocus/data/moments.hpp>
#include <queue>
#include <utility>
#include <vector>

namespace collocus::detail {

/// Rows are reordered in place so that a cluster is a few contiguous segments. A split works on
/// each segment alone, which threads well, and a merge moves no rows.
class Partition {
 public:
  struct Segment {
    Index begin;
    Index size;
  };

  struct Cluster {
    std::vector<Segment> segments;
    Index rows = 0;
    double mass = 0;
    Vector mean;
    double squares = 0;   ///< Zero once the cluster cannot be split.
    Matrix scatter;       ///< Empty for a small cluster, or until it is measured from the rows.
    double measured = 0;  ///< The last directly measured sum of squares that `scatter` came from.

    /// The sum of squares per point, which ranks clusters for splitting.
    [[nodiscard]] double spread() const { return squares / mass; }
  };

  Partition(const Population& population, const Embedding& embedding)
      : cloud_(embedding.map(population.values, population.rows)),
        root_(population.mass.cwiseSqrt()),
        member_(first_labels(population.size())),
        equal_masses_(root_.minCoeff() == root_.maxCoeff()) {
    const Index n = population.size();
    const Index step = std::clamp<Index>(ceil_div(n, 8), block_rows, segment_rows);
    Cluster all;
    for (Index i = 0; i < n; i += step) add_segment(all, {i, std::min(step, n - i)});
    measure(all, Vector::Zero(cloud_.dimensions()));
    clusters_.push_back(std::move(all));
  }

  [[nodiscard]] Index size() const { return length(clusters_); }
  const Cluster& operator[](Index c) const { return clusters_[c]; }

  /// Cuts cluster c through its mean, across its principal axis. One half stays at c and the other
  /// becomes the last cluster. False if the rows are too close to separate.
  bool split(Index c) {
    Cluster& parent = clusters_[c];
    if (parent.scatter.size() == 0 && !is_small(parent)) measure(parent, parent.mean);
    if (parent.squares == 0) return false;
    auto [low, high] = cut(parent);
    if (low.rows == 0 || high.rows == 0) {
      parent.squares = 0;
      return false;
    }
    Cluster& smaller = low.rows < high.rows ? low : high;
    Cluster& larger = low.rows < high.rows ? high : low;
    measure(smaller, parent.mean);
    if (is_small(smaller) || !subtract(parent, smaller, larger)) measure(larger, parent.mean);
    parent = std::move(low);
    clusters_.push_back(std::move(high));
    return true;
  }

  /// Splits the widest cluster until there are k, or none has a spread above `threshold`.
  void split_widest_until(Index k, double threshold) {
    std::priority_queue<std::pair<double, Index>> widest;
    const auto enqueue = [&](Index c) { widest.emplace(clusters_[c].spread(), -c); };
    for (Index c = 0; c < size(); ++c) enqueue(c);
    while (size() < k && !widest.empty() && widest.top().first > threshold) {
      report("splitting clusters", size(), k);
      const Index c = -widest.top().second;
      widest.pop();
      if (!split(c)) continue;
      enqueue(c);
      enqueue(size() - 1);
    }
  }

  /// Merges cluster b into a, where a < b. The last cluster takes b's place.
  void merge(Index a, Index b) {
    Cluster& into = clusters_[a];
    const Cluster& from = clusters_[b];
    const Vector gap = from.mean - into.mean;
    const double mass = into.mass + from.mass;
    const double pull = into.mass * from.mass / mass;
    if (into.scatter.size() > 0 && from.scatter.size() > 0) {
      into.scatter += from.scatter + gap * (pull * gap.transpose());
    } else {
      into.scatter.resize(0, 0);
    }
    into.squares += from.squares + (pull * gap.squaredNorm());
    into.measured = std::max({into.measured, from.measured, into.squares});
    into.mean += gap * (from.mass / mass);
    into.mass = mass;
    std::vector<Segment> segments;
    std::merge(into.segments.begin(), into.segments.end(), from.segments.begin(),
               from.segments.end(), std::back_inserter(segments),
               [](Segment x, Segment y) { return x.begin < y.begin; });
    into.segments.clear();
    into.rows = 0;
    for (const Segment segment : segments) add_segment(into, segment);
    std::swap(clusters_[b], clusters_.back());
    clusters_.pop_back();
  }

  /// Each row's cluster, in the population's order.
  [[nodiscard]] Labels labels() const {
    Labels labels(member_.size());
    for (Index c = 0; c < size(); ++c) {
      for (const Segment s : clusters_[c].segments) {
        for (const Label i : member_.segment(s.begin, s.size)) labels[i] = static_cast<Label>(c);
      }
    }
    return labels;
  }

 private:
  static constexpr Index segment_rows = 16'384;   // A segment's columns stay in cache while cut.
  static constexpr Index threaded_cells = 8'192;  // Below this, waking threads costs more.
  /// A scatter found by subtraction is measured again once it is this far below its source.
  static constexpr double cancellation = 1e-5;

  static void add_segment(Cluster& cluster, Segment segment) {
    if (segment.size == 0) return;
    cluster.rows += segment.size;
    if (!cluster.segments.empty()) {
      Segment& last = cluster.segments.back();
      if (last.begin + last.size == segment.begin && last.size + segment.size <= block_rows * 4) {
        last.size += segment.size;
        return;
      }
    }
    cluster.segments.push_back(segment);
  }

  /// Small clusters have no matrix, so that all the matrices together stay below the data.
  [[nodiscard]] bool is_small(const Cluster& cluster) const {
    return cluster.rows < cloud_.dimensions();
  }

  /// A small cluster's rows less a point, each times the root of its mass, which is in a last
  /// column.
  [[nodiscard]] RowMatrix gaps_from(const Cluster& cluster, const Vector& origin) const {
    RowMatrix gaps(cluster.rows, origin.size() + 1);
    Index at = 0;
    for (const auto [begin, size] : cluster.segments) {
      const auto root = root_.segment(begin, size);
      gaps.middleRows(at, size) << root.asDiagonal() *
                                       (cloud_.points().middleRows(begin, size).rowwise() -
                                        origin.transpose()),
          root;
      at += size;
    }
    return gaps;
  }

  [[nodiscard]] Vector axis_of(const Cluster& cluster) const {
    const Index d = cloud_.dimensions();
    if (!is_small(cluster)) {
      const Matrix whole = cluster.scatter.selfadjointView<Eigen::Lower>();
      return principal_axis(d, whole.trace(),
                            [&](const auto& v, Vector& out) { out.noalias() = whole * v; });
    }
    const RowMatrix gaps = gaps_from(cluster, cluster.mean);
    const auto scatter = [&](const auto& v, Vector& out) {
      // A few rows at a time stay in cache between their two products.
      const auto add = [&](Vector& sum, Index begin, Index size) {
        const auto rows = gaps.block(begin, 0, size, d);
        sum.noalias() += rows.transpose() * (rows * v);
      };
      out = parallel_sum(cluster.rows, 32, Vector::Zero(d).eval(), add);
    };
    return principal_axis(d, gaps.leftCols(d).squaredNorm() + (1 / largest_value), scatter);
  }

  [[nodiscard]] bool worth_threads(const Cluster& cluster) const {
    return cluster.rows * cloud_.dimensions() > threaded_cells;
  }

  [[nodiscard]] Moments moments(const Cluster& cluster, const Vector& origin) const {
    const Index count = length(cluster.segments);
    const auto add = [&](Moments& sum, Index first, Index size) {
      for (Index s = first; s < first + size; ++s) {
        const Segment segment = cluster.segments[s];
        sum.add(cloud_, segment.begin, segment.size, &root_[segment.begin], origin);
      }
    };
    Moments sum(cloud_.dimensions());
    if (worth_threads(cluster)) return parallel_sum(count, 1, sum, add);
    add(sum, 0, count);
    return sum;
  }

  void measure(Cluster& cluster, Vector origin) const {
    if (is_small(cluster)) {
      const RowMatrix both = gaps_from(cluster, origin);
      const auto gaps = both.leftCols(origin.size());
      const Vector root = both.rightCols(1);
      cluster.mass = root.squaredNorm();
      const RowVector step = root.transpose() * gaps / cluster.mass;
      cluster.mean = origin + step.transpose();
      cluster.squares = cluster.rows > 1 ? (gaps - root.lazyProduct(step)).squaredNorm() : 0;
      return;
    }
    // A second pass about the true mean recovers the digits of a tight cluster far from `origin`.
    for (int pass = 0; pass < 2; ++pass) {
      const Moments sum = moments(cluster, origin);
      origin += sum.first / sum.mass;
      cluster.mass = sum.mass;
      cluster.scatter = sum.scatter();
      cluster.measured = sum.second.trace();
      cluster.squares = cluster.rows > 1 ? std::max(cluster.scatter.trace(), 0.0) : 0;
      if (cluster.rows == 1 || cluster.squares > cancellation * cluster.measured) break;
    }
    cluster.mean = std::move(origin);
  }

  /// Finds the rest of `whole` without reading its rows. False if that loses too many digits.
  static bool subtract(const Cluster& whole, const Cluster& small, Cluster& rest) {
    rest.mass = whole.mass - small.mass;
    if (rest.mass < cancellation * whole.mass) return false;
    const Vector gap = small.mean - whole.mean;
    rest.mean = whole.mean - gap * (small.mass / rest.mass);
    rest.scatter = whole.scatter - small.scatter -
                   gap * (gap.transpose() * (small.mass * whole.mass / rest.mass));
    rest.squares = rest.scatter.trace();
    rest.measured = whole.measured;
    return rest.squares > cancellation * rest.measured;
  }

  std::pair<Cluster, Cluster> cut(const Cluster& parent) {
    const Vector axis = axis_of(parent);
    // Rows on the plane, as in gridded data, all go one way whatever the rounding.
    const double level = axis.dot(parent.mean) + (1e-10 * std::sqrt(parent.spread()));
    std::vector<Index> below(parent.segments.size());
    parallel_for(
        length(below), [&](Index s) { below[s] = sort_segment(parent.segments[s], axis, level); },
        worth_threads(parent));
    std::pair<Cluster, Cluster> halves;
    for (Index s = 0; s < length(below); ++s) {
      const Segment segment = parent.segments[s];
      add_segment(halves.first, {segment.begin, below[s]});
      add_segment(halves.second, {segment.begin + below[s], segment.size - below[s]});
    }
    return halves;
  }

  /// Moves the rows below the plane to the front, and returns their number. Only misplaced rows
  /// move, and they are listed without branches, which would be mispredicted half of the time.
  Index sort_segment(Segment segment, const Vector& axis, double level) {
    const Vector height = cloud_.points().middleRows(segment.begin, segment.size) * axis;
    Index below = 0;
    for (const double h : height) below += h <= level ? 1 : 0;
    Labels front(below + 1);
    Labels back(below + 1);
    Index swaps = 0;
    for (Index i = 0; i < below; ++i) {
      front[swaps] = static_cast<Label>(i);
      swaps += height[i] <= level ? 0 : 1;
    }
    for (Index i = below, found = 0; found < swaps; ++i) {
      back[found] = static_cast<Label>(i);
      found += height[i] <= level ? 1 : 0;
    }
    const auto exchange = [&](auto* column) {
      for (Index s = 0; s < swaps; ++s) std::swap(column[front[s]], column[back[s]]);
    };
    for (Index j = 0; j < cloud_.dimensions(); ++j) exchange(cloud_.column(j) + segment.begin);
    if (!equal_masses_) exchange(&root_[segment.begin]);
    exchange(&member_[segment.begin]);
    return below;
  }

  Cloud<double> cloud_;
  Vector root_;  ///< The square root of each row's mass.
  Labels member_;
  bool equal_masses_;
  std::vector<Cluster> clusters_;
};

}  // namespace collocus::detail
