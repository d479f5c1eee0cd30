// A rough kernel on each input alone, which spreads the nodes' weight evenly over its ranks. It
// serves outputs with kinks and thresholds, such as a turbine's cut-out wind speed.
#pragma once

#include <algorithm>
#include <collocus/core/cloud.hpp>
#include <collocus/core/order.hpp>
#include <collocus/kernels/sums.hpp>

namespace collocus::detail {

/// A term (see terms.hpp): `scale` times the mean over coordinates of 1 - |u - u'|, where u is the
/// share of mass below.
struct RankTerm {
  double scale;
  Matrix ranks;  ///< u, for each point and coordinate.
  Vector means;  ///< The kernel's mean at each point.

  RankTerm(const Cloud<double>& points, const Vector& mass, double size)
      : scale(size), ranks(points.rows(), points.dimensions()) {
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
    means =
        scale * (1 - (distances.rowwise().sum().array() / real(std::max<Index>(1, ranks.cols()))));
  }

  [[nodiscard]] Vector diagonal() const { return Vector::Constant(ranks.rows(), scale); }

  [[nodiscard]] auto column(Index c) const {
    return [this, c](Index begin, BlockArray& out) {
      out += scale;
      for (Index j = 0; j < ranks.cols(); ++j) {
        out -= (scale / real(ranks.cols())) *
               (ranks.col(j).segment(begin, out.size()).array() - ranks(c, j)).abs();
      }
    };
  }
};

}  // namespace collocus::detail
