// A rough kernel on each input alone, which spreads the nodes' weight evenly over its ranks. It
// serves outputs with kinks and thresholds, such as a turbine's cut-out wind speed.
#pragma once

#include <algorithm>
#include <collocus/core/cloud.hpp>
#include <collocus/core/parallel.hpp>

namespace collocus::detail {

/// The order that sorts x. Dealing the values into ranges first spares most of the comparisons,
/// whose branches cannot be predicted.
inline Labels ascending(const double* x, Index n) {
  const Eigen::Map<const Eigen::ArrayXd> values(x, n);
  const double low = values.minCoeff();
  const double scale = real(n) / std::max(values.maxCoeff() - low, 1e-100);
  const Labels ranges = ((values - low) * scale).cast<Label>();
  Labels order = order_by_label(ranges);
  for (Index first = 0, end = 0; first < n; first = end) {
    while (end < n && ranges[order[end]] == ranges[order[first]]) ++end;
    std::sort(order.begin() + first, order.begin() + end,
              [&](Label a, Label b) { return x[a] < x[b]; });
  }
  return order;
}

/// The kernel is the mean over coordinates of 1 - |u - u'|, where u is the share of mass below.
struct Marginals {
  Matrix ranks;  ///< u, for each point and coordinate.
  Vector means;  ///< The kernel's mean at each point.

  Marginals(const Cloud<double>& points, const Vector& mass)
      : ranks(points.rows(), points.dimensions()) {
    Matrix distances(ranks.rows(), ranks.cols());
    parallel_for(ranks.cols(), [&](Index j) {
      const double* x = points.column(j);
      const Labels order = ascending(x, ranks.rows());
      const double total = mass.sum();
      double below = 0;
      for (Index first = 0, end = 0; first < order.size(); first = end) {
        double tied = 0;
        for (; end < order.size() && x[order[end]] == x[order[first]]; ++end)
          tied += mass[order[end]] / total;
        const double u = below + (tied / 2);
        for (const Label i : order.segment(first, end - first)) {
          ranks(i, j) = u;
          distances(i, j) = (((u * u) + ((1 - u) * (1 - u))) / 2) - (tied * tied / 4);
        }
        below += tied;
      }
    });
    means = 1 - (distances.rowwise().sum().array() / real(std::max<Index>(1, ranks.cols())));
  }

  /// Adds `scale` times the kernel between point c and points [begin, begin + out.size()).
  template <class Out>
  void add_column(Index c, Index begin, double scale, Out& out) const {
    out.array() += scale;
    for (Index j = 0; j < ranks.cols(); ++j) {
      out.array() -= (scale / real(ranks.cols())) *
                     (ranks.col(j).segment(begin, out.size()).array() - ranks(c, j)).abs();
    }
  }
};

}  // namespace collocus::detail
