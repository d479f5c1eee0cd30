// A rounded polytope's facets, and the tuned passes that the dense walks make over them.
//
// Rounded, every length is of order 1, so single precision resolves a millionth of the region's
// width at twice the speed. Points are checked in double precision before they are kept.
#pragma once

#include <algorithm>
#include <array>
#include <collocus/core/simd.hpp>
#include <collocus/walks/walk.hpp>
#include <limits>
#include <vector>

namespace collocus::detail {

using Floats = Eigen::VectorXf;

/// a y <= b with unit rows, padded with rows that never bind.
struct Facets {
  using P = Pack<float>;
  static constexpr Index most_cached = 12'000;  // A A' then takes 580 MB.

  RowMatrix exact_a;
  Vector exact_b;
  RowMatrix far_a;  ///< Rows that paths ignore. They only reject a point that ends beyond them.
  Vector far_b;
  Eigen::MatrixXf a;
  Eigen::MatrixXf normals;  ///< A column for each facet.
  Eigen::MatrixXf gram;     ///< A A', or empty.
  Floats b;

  /// Rows beyond `reach` from the frame's centre count as far. Only a reversible walk may have any.
  Facets(const Matrix& rows, const Vector& bounds, const Frame& frame, bool cache,
         double reach = std::numeric_limits<double>::max())
      : exact_a(product_by_nonzeros(rows, frame.axes)) {
    const Vector scale = exact_a.rowwise().norm().cwiseInverse();
    exact_a = scale.asDiagonal() * exact_a;
    exact_b = scale.cwiseProduct(bounds - rows * frame.centre);
    if (reach < largest_value) set_aside(reach);
    const Index m = exact_a.rows();
    poll();
    a = Eigen::MatrixXf::Zero(ceil_div(m, 2 * P::size) * 2 * P::size, rows.cols());
    a.topRows(m) = exact_a.cast<float>();
    poll();
    normals = a.transpose();
    b = Floats::Ones(a.rows());
    b.head(m) = exact_b.cwiseMin(1e30).cast<float>();
    if (!cache || m > most_cached || m > 200 * rows.cols()) return;
    gram.resize(a.rows(), m);
    parallel_blocks(m, 256, [&](Index begin, Index size) {
      gram.block(begin, begin, a.rows() - begin, size).noalias() =
          a.bottomRows(a.rows() - begin) * normals.middleCols(begin, size);
      const Index below = m - begin - size;
      gram.block(begin, begin + size, size, below) =
          gram.block(begin + size, begin, below, size).transpose();
    });
  }

  [[nodiscard]] double pass_work() const { return 15 + (real(a.rows()) / 8); }
  [[nodiscard]] double product_work() const { return 20 + (real(a.size()) / 28); }

  /// Works out the slacks at y afresh. False if y is outside.
  bool slacks_at(const Floats& y, Floats& slack) const {
    slack = b;
    slack.noalias() -= a * y;
    const float radius = y.norm();
    const float doubtful = 2e-6F * (1 + radius);
    if (!is_finite(y.sum())) return false;
    for (Index i = 0; i < far_b.size(); ++i) {
      if (far_b[i] < 1.001 * radius && far_a.row(i).dot(y.cast<double>()) > far_b[i]) return false;
    }
    if (slack.minCoeff() > doubtful) return true;
    for (Index i = 0; i < exact_b.size(); ++i) {
      if (slack[i] <= doubtful && exact_a.row(i).dot(y.cast<double>()) > exact_b[i]) return false;
    }
    return true;
  }

 private:
  void set_aside(double reach) {
    std::vector<Index> near;
    std::vector<Index> far;
    for (Index i = 0; i < exact_b.size(); ++i) (exact_b[i] > reach ? far : near).push_back(i);
    if (near.empty()) return;
    far_a = exact_a(far, every);
    far_b = exact_b(far);
    poll();
    exact_a = exact_a(near, every).eval();
    exact_b = exact_b(near).eval();
  }
};

/// Keeps divisions finite where rounding has used up a slack.
inline constexpr float least_slack = 1e-20F;

struct Hit {
  float urgency;  ///< One over the time to it.
  Index facet;
};

/// Moves on by `time`, adds `kick` times `column` to the rates at which slacks shrink, and finds
/// the facet that is hit next.
inline Hit next_hit(Floats& slack, Floats& rate, float time, float kick, const float* column) {
  using P = Pack<float>;
  std::array<P, 2> most{P::all(0), P::all(0)};
  std::array<P, 2> where = most;
  P at = P::all(0);
  float* const slacks = slack.data();
  float* const rates = rate.data();
  for (Index i = 0, end = slack.size(); i < end; i += 2 * P::size, at = at + P::all(2 * P::size)) {
    for (Index h = 0; h < 2; ++h) {
      const Index k = i + (h * P::size);
      const P old = P::load(rates + k);
      const P left =
          greater(multiply_add(P::all(-time), old, P::load(slacks + k)), P::all(least_slack));
      const P now = multiply_add(P::all(kick), P::load(column + k), old);
      left.store(slacks + k);
      now.store(rates + k);
      const P urgency = now / left;
      where[h] = if_less(most[h], urgency, at, where[h]);
      most[h] = greater(most[h], urgency);
    }
  }
  const P which = if_less(most[0], most[1], where[1] + P::all(P::size), where[0]) + P::lanes();
  const P top = greater(most[0], most[1]);
  const float urgency = top.largest();
  return {urgency, static_cast<Index>(if_less(top, P::all(urgency), P::all(0), which).largest())};
}

/// One over the times to the two ends of a chord.
struct Chord {
  float ahead;
  float behind;
};

/// Moves on by `time` along `last`, and finds the chord along `next`.
inline Chord chord_ends(Floats& slack, float time, const float* last, const float* next) {
  using P = Pack<float>;
  P ahead = P::all(least_slack);
  P behind = P::all(-least_slack);
  float* const slacks = slack.data();
  for (Index i = 0, end = slack.size(); i < end; i += 2 * P::size) {
    std::array<P, 2> urgency;
    for (Index h = 0; h < 2; ++h) {
      const Index k = i + (h * P::size);
      const P left = greater(multiply_add(P::all(-time), P::load(last + k), P::load(slacks + k)),
                             P::all(least_slack));
      left.store(slacks + k);
      urgency[h] = P::load(next + k) / left;
    }
    ahead = greater(ahead, greater(urgency[0], urgency[1]));
    behind = lesser(behind, lesser(urgency[0], urgency[1]));
  }
  return {ahead.largest(), behind.least()};
}

/// The same, but it returns a uniform time on the chord.
inline float next_chord(Floats& slack, float time, const float* last, const float* next, double u) {
  const Chord chord = chord_ends(slack, time, last, next);
  return (static_cast<float>(u) / chord.ahead) + (static_cast<float>(1 - u) / chord.behind);
}

}  // namespace collocus::detail
