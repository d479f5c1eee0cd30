// Finding a polytope's flat set, its centre and its rough shape, by Newton steps on the barrier.
//
// The bounds are first loosened until a guessed point is well inside, and then drawn back while the
// point follows the centre. Rows whose slack falls to rounding on the way are hidden equalities, or
// else conflict. Every test is relative, and the steps do not depend on the variables' units.
#pragma once

#include <algorithm>
#include <collocus/core/cloud.hpp>
#include <collocus/core/dense.hpp>
#include <collocus/regions/flat.hpp>
#include <limits>
#include <vector>

namespace collocus {

/// A polytope as {origin + basis z : a z <= b}, with z = 0 at its centre and b > 0.
struct Interior {
  Vector origin;
  Matrix basis;
  Matrix a;
  Vector b;
  Matrix shape;  ///< The columns are the axes of an ellipsoid inside the polytope, in z.
  Vector units;  ///< How far each free variable moves for a unit of its z.
};

namespace detail {

class CentreSearch {
 public:
  explicit CentreSearch(const FlatSet& flat)
      : a_(flat.a()), b_(flat.b()), b_sizes_(flat.b_sizes()), free_(flat.free()) {
    const Guess guess(a_, b_);
    point_ = guess.point;
    shape_ = guess.scale.asDiagonal();
    const Vector slack = b_ - a_ * point_;
    const Vector natural = by_rows(a_, [&](const auto& rows) {
                             return (rows * guess.scale.asDiagonal()).rowwise().stableNorm().eval();
                           }).cwiseMax(-slack);
    loosening_ = (slack.array() > 1e-3 * natural.array()).select(0.0, natural - slack);
    first_slack_ = slack + loosening_;
    // A row with one variable is computed almost exactly, so a thinner gap is still real.
    resolution_ = (guess.entries.array() == 1).select(Vector::Constant(b_.size(), 5e-16), 3e-14);
  }

  /// Ends at the centre and returns nothing, or returns the rows that turned out to be tight.
  std::vector<Label> run() {
    constexpr int most_steps = 600;
    for (int step = 0; step < most_steps; ++step) {
      report("finding the centre", step, step + 10);
      const Vector slack = b_ + loosening_ - a_ * point_;
      std::vector<Label> tight = collapsed(slack);
      if (!tight.empty()) return tight;
      const Matrix scaled = reshape(slack);
      const Vector newton = -scaled.colwise().sum().transpose();
      const bool centred = newton.squaredNorm() < 0.25 && settled_;
      if (centred && loosening_.isZero(0)) return {};
      if (centred) {
        tighten(scaled, slack);
      } else {
        point_ += shape_ * newton * best_step(scaled * newton);
      }
    }
    throw unbounded();
  }

  [[nodiscard]] Interior result(const FlatSet& flat) const {
    // Measuring z in units of the ellipsoid's extent keeps every later step free of scale.
    const Vector extent = shape_.rowwise().stableNorm();
    const Matrix basis = flat.basis();
    const Vector slack = b_ - a_ * point_;
    return {flat.origin() + basis * point_,
            basis * extent.asDiagonal(),
            slack.cwiseInverse().asDiagonal() * a_ * extent.asDiagonal(),
            Vector::Ones(b_.size()),
            extent.cwiseInverse().asDiagonal() * shape_,
            extent};
  }

 private:
  [[nodiscard]] UnboundedRegionError unbounded() const {
    Index j = 0;
    shape_.rowwise().stableNorm().maxCoeff(&j);
    return UnboundedRegionError(free_[j]);
  }

  [[nodiscard]] std::vector<Label> collapsed(const Vector& slack) const {
    const Vector reach = point_.cwiseAbs() + shape_.cwiseAbs().rowwise().maxCoeff();
    if (!is_finite(reach.sum()) || (slack.array() > 1e60 * first_slack_.array()).any() ||
        reach.maxCoeff() > 1e150)
      throw unbounded();
    const Vector noise =
        resolution_.cwiseProduct(
            b_sizes_ +
            by_rows(a_, [&](const auto& rows) { return (rows.cwiseAbs() * reach).eval(); })) +
        1e-24 * first_slack_;
    std::vector<Label> tight;
    if ((slack.array() > noise.array()).all()) return tight;
    // Rounding can also overtake a slack because the point has run away along an open direction.
    if (!bounded_ && (noise.array() >= slack.array() &&
                      noise.array() > 1e3 * resolution_.array() * (b_sizes_ + first_slack_).array())
                         .any())
      throw unbounded();
    for (Label i = 0; i < slack.size(); ++i) {
      if (slack[i] <= 30 * noise[i]) tight.push_back(i);
    }
    return tight;
  }

  /// Makes `shape_` the barrier's ellipsoid, and returns the rows in its axes over their slacks.
  Matrix reshape(const Vector& slack) {
    const Index d = shape_.cols();
    Matrix scaled(a_.rows(), d);
    Matrix curvature = parallel_sum(
        a_.rows(), block_rows, Matrix::Zero(d, d).eval(),
        [&](Matrix& sum, Index begin, Index size) {
          auto part = scaled.middleRows(begin, size);
          part.noalias() = a_.middleRows(begin, size) * shape_.triangularView<Eigen::Upper>();
          poll();
          part = slack.segment(begin, size).cwiseInverse().asDiagonal() * part;
          sum.selfadjointView<Eigen::Lower>().rankUpdate(part.transpose());
        });
    // Where the ridge matters, the ellipsoid is not yet the barrier's, and grows on the next step.
    const Vector ridge = (1e-12 * curvature.diagonal()).cwiseMax(1e-24);
    curvature.diagonal() += ridge;
    const Eigen::LLT<Matrix> factor = cholesky(std::move(curvature));
    if (factor.info() != Eigen::Success) throw unbounded();
    settled_ = (factor.matrixLLT().diagonal().array().square() > 1e4 * ridge.array()).all();
    for (Matrix* m : {&shape_, &scaled}) {
      parallel_blocks(m->rows(), block_rows / 4, [&](Index begin, Index size) {
        factor.matrixU().solveInPlace<Eigen::OnTheRight>(m->middleRows(begin, size));
      });
    }
    return scaled;
  }

  /// Roughly minimises -sum log(1 - t use), where `use` is the share of each slack that a unit
  /// step uses up.
  static double best_step(const Vector& use) {
    constexpr double longest = 1e3;
    double low = 0;
    double high = 1 / std::max(use.maxCoeff(), 1 / longest);
    for (int halving = 0; halving < 12; ++halving) {
      const double t = (low + high) / 2;
      ((use.array() / (1 - (t * use.array()))).sum() < 0 ? low : high) = t;
    }
    return (low + high) / 2;
  }

  /// Draws the bounds back as far as leaves a tenth of every slack, moving along the central path.
  void tighten(const Matrix& scaled, const Vector& slack) {
    const Vector loss = loosening_.cwiseQuotient(slack);
    const Vector move = -scaled.transpose() * loss;
    const double share = 0.9 / std::max((loss + scaled * move).maxCoeff(), 0.9);
    point_ += shape_ * move * share;
    loosening_ *= 1 - share;
    bounded_ = true;
  }

  Matrix a_;
  Vector b_;
  Vector b_sizes_;
  std::vector<Label> free_;
  Vector point_;
  Matrix shape_;  ///< Upper triangular.
  Vector loosening_;
  Vector first_slack_;
  Vector resolution_;
  bool settled_ = false;
  bool bounded_ = false;  ///< Known once the loosened region has shown a centre.
};

}  // namespace detail

/// Throws EmptyRegionError or UnboundedRegionError. A single point has a basis of no columns.
inline Interior find_interior(const Polytope& polytope, const Progress& progress = {}) {
  using namespace detail;
  const ProgressScope scope(progress);
  FlatSet flat(polytope);
  while (!flat.free().empty()) {  // Each pass removes at least one variable.
    if (flat.b().size() == 0) throw UnboundedRegionError(flat.free()[0]);
    CentreSearch search(flat);
    const std::vector<Label> tight = search.run();
    if (tight.empty()) return search.result(flat);
    flat.flatten(tight);
  }
  return {flat.origin(), flat.basis(), {}, {}, {}, {}};
}

}  // namespace collocus
