// Finding a polytope's analytic centre and rough shape, by Newton steps on the barrier.
//
// The bounds are first loosened until a guessed point is well inside, and then drawn back while the
// point follows the centre. Reaching the centre proves that the polytope is bounded and has an
// interior. Failing to reach it proves nothing: the search only says which rows it suspects.
#pragma once

#include <algorithm>
#include <collocus/core/cloud.hpp>
#include <collocus/core/dense.hpp>
#include <collocus/regions/flat.hpp>
#include <collocus/regions/sparse_centre.hpp>
#include <cstdint>
#include <utility>
#include <vector>

namespace collocus::detail {

class CentreSearch {
 public:
  /// Why the search paused.
  enum class Stop : std::uint8_t {
    centred,
    squeezed,    ///< Some slacks shrink as fast as the bounds are drawn back.
    unresolved,  ///< Some slacks are lost in rounding.
    receding,    ///< The point is running far away.
    failed,
  };

  /// Starts from the rough centre if that was reached, and otherwise from a guess.
  CentreSearch(const FlatSet& flat, const RoughCentre& start)
      : CentreSearch(flat, flat.inequalities(), start) {}

  /// Runs until the next pause. Its steps are counted over all calls.
  Stop advance() {
    // Each decimal order between the guess and the truth takes a few steps, and there may be 300.
    constexpr int most_steps = 2'000;
    constexpr double far = 1e30;  // Growth of a slack, beyond which the rows are worth examining.
    constexpr double near_path = 0.3;  // The share of a slack that a Newton step may still change.
    while (++steps_ <= most_steps) {
      report("finding the centre", steps_, steps_ + 10);
      measure();
      if (!is_usable(noise_.sum()) || !is_usable(slack_.sum())) return Stop::failed;
      if (!bounded_ && (slack_.array() > far * first_slack_.array()).any()) return Stop::receding;
      if ((slack_.array() <= noise_.array()).any()) return Stop::unresolved;
      if (!reshape()) return Stop::failed;
      const Vector newton = move_for(Vector::Ones(b_.size()));
      if (settled_ && loosening_.isZero(0) && newton.squaredNorm() < 0.25) return Stop::centred;
      const Vector use = use_of(newton);
      const double step = best_step(use);
      point_ += shape_ * newton * step;
      // The rows, weighted by (1 + use) / slack, sum to zero. Positive weights prove a bound.
      if (!settled_ || loosening_.isZero(0) || use.cwiseAbs().maxCoeff() > near_path) continue;
      bounded_ = true;
      tighten(1 - (step * use.array()));
      if (!loosening_.isZero(0)) return Stop::squeezed;
    }
    return Stop::failed;
  }

  [[nodiscard]] const std::vector<Label>& rows() const { return rows_; }

  /// The rows that would lose much of their slack if the bounds were drawn all the way back. An
  /// implicit equality would lose all of it, and a row with room of its own hardly any.
  [[nodiscard]] std::vector<Label> squeezed_rows() const { return rows_where(is_squeezed()); }

  /// The counted work so far, and that which the simplex method would need on the squeezed rows, in
  /// about nanoseconds. The second is a rough fit: sparse rows are mostly settled one by one.
  [[nodiscard]] double work() const {
    return steps_ * real(a_.size()) * (8 + (0.1 * real(a_.cols())));
  }
  [[nodiscard]] double simplex_work() const {
    const double cells = real(is_squeezed().count() * a_.cols());
    const double terms = is_squeezed().select(entries_, 0.0).sum();
    const double exchanges = 3 * real(std::min(is_squeezed().count(), a_.cols()));
    return (8 * cells) + (3 * exchanges * terms * std::sqrt(terms / (cells + 1)));
  }

  [[nodiscard]] std::vector<Label> unresolved_rows() const {
    return rows_where(slack_.array() <= near_noise * noise_.array());
  }

  /// Gives the unresolved rows room again, if other rows are still clearly broken. The point may
  /// then be far larger than any in the polytope, and its rounding says nothing.
  bool loosen_unresolved() {
    const Vector room = 10 * near_noise * noise_;
    if (((loosening_ - slack_).array() <= 10 * room.array()).all()) return false;
    loosening_ += (room - slack_).cwiseMax(0);
    return true;
  }

  [[nodiscard]] bool is_bounded() const { return bounded_; }
  void set_bounded() { bounded_ = true; }

  [[nodiscard]] const Matrix& a() const { return a_; }
  [[nodiscard]] const Vector& point() const { return point_; }
  [[nodiscard]] const Vector& slack() const { return slack_; }
  [[nodiscard]] const Matrix& shape() const { return shape_; }

  /// The size of each free variable within the ellipsoid.
  [[nodiscard]] Vector reach() const {
    return point_.cwiseAbs() + shape_.cwiseAbs().rowwise().maxCoeff();
  }

 private:
  /// The slacks of one thin place differ, so those within this factor of rounding are taken too.
  static constexpr double near_noise = 30;

  CentreSearch(const FlatSet& flat, Inequalities given, const RoughCentre& start)
      : rows_(std::move(given.rows)),
        a_(std::move(given.a)),
        b_(std::move(given.b)),
        b_sizes_(std::move(given.b_sizes)),
        entries_(
            by_rows(a_,
                    [](const auto& rows) {
                      return (rows.array() != 0).template cast<double>().rowwise().sum().eval();
                    })),
        point_(a_.cols()),
        loss_(Vector::Zero(b_.size())) {
    Vector scales(a_.cols());
    for (Index j = 0; j < a_.cols(); ++j) {
      poll();
      if (start.is_reached()) {
        scales[j] = start.widths[flat.free()[j]];
        point_[j] = start.point[flat.free()[j]];
        continue;
      }
      Guess guess;
      for (Index i = 0; i < a_.rows(); ++i) {
        if (a_(i, j) != 0) guess.add(a_(i, j), b_[i], entries_[i] == 1);
      }
      scales[j] = guess.scale();
      point_[j] = guess.place(scales[j]);
    }
    shape_ = scales.asDiagonal();
    slack_ = b_ - a_ * point_;
    const Vector natural = by_rows(a_, [&](const auto& rows) {
                             return (rows * scales.asDiagonal()).rowwise().stableNorm().eval();
                           }).cwiseMax(-slack_);
    const double roomy = start.is_reached() ? 0 : 1e-3;  // A guess may lie on a facet by chance.
    loosening_ = (slack_.array() > roomy * natural.array()).select(0.0, natural - slack_);
    first_slack_ = slack_ + loosening_;
    // A variable's own bound is computed almost exactly, so a thinner gap is still real.
    resolution_ = Vector::NullaryExpr(
        b_.size(), [&](Index i) { return flat.is_own_bound(rows_[i]) ? 5e-16 : 3e-14; });
  }

  [[nodiscard]] Eigen::ArrayX<bool> is_squeezed() const { return loss_.array() > 0.2; }

  template <class Flags>
  [[nodiscard]] std::vector<Label> rows_where(const Flags& flags) const {
    std::vector<Label> chosen;
    for (Index i = 0; i < length(rows_); ++i) {
      if (flags[i]) chosen.push_back(rows_[i]);
    }
    return chosen;
  }

  void measure() {
    const Vector sizes = reach();
    slack_ = b_ + loosening_ - a_ * point_;
    noise_ = resolution_.cwiseProduct(
        b_sizes_ + by_rows(a_, [&](const auto& rows) { return (rows.cwiseAbs() * sizes).eval(); }));
  }

  /// Fills `scaled_`, and returns the lower triangle of its square.
  Matrix next_curvature() {
    const Index d = shape_.cols();
    if (is_mostly_zero(a_)) {
      scaled_ = sparse_product(nonzeros_of(a_), shape_);
      scaled_.array().colwise() /= slack_.array();
      return lower_gram(scaled_);
    }
    scaled_.resize(a_.rows(), d);
    return parallel_sum(a_.rows(), block_rows, Matrix::Zero(d, d).eval(),
                        [&](Matrix& sum, Index begin, Index size) {
                          auto part = scaled_.middleRows(begin, size);
                          part.noalias() =
                              a_.middleRows(begin, size) * shape_.triangularView<Eigen::Upper>();
                          poll();
                          part = slack_.segment(begin, size).cwiseInverse().asDiagonal() * part;
                          sum.selfadjointView<Eigen::Lower>().rankUpdate(part.transpose());
                        });
  }

  /// Makes `shape_` the barrier's ellipsoid. False if rounding has made that impossible.
  bool reshape() {
    const Index d = shape_.cols();
    Matrix curvature = next_curvature();
    // Where the ridge matters, the ellipsoid is not yet the barrier's, and grows on the next step.
    const Vector ridge = (1e-12 * curvature.diagonal()).cwiseMax(1e-24);
    curvature.diagonal() += ridge;
    factor_ = cholesky(std::move(curvature));
    if (factor_.info() != Eigen::Success) return false;
    settled_ = (factor_.matrixLLT().diagonal().array().square() > 1e4 * ridge.array()).all();
    parallel_blocks(d, block_rows / 4, [&](Index begin, Index size) {
      // These rows are zero before the diagonal, and stay so.
      const Index rest = d - begin;
      factor_.matrixLLT()
          .bottomRightCorner(rest, rest)
          .triangularView<Eigen::Lower>()
          .transpose()
          .solveInPlace<Eigen::OnTheRight>(shape_.block(begin, begin, size, rest));
    });
    return true;
  }

  /// The move, in the ellipsoid's axes, that comes nearest to giving each slack this share more.
  [[nodiscard]] Vector move_for(const Vector& gain) const {
    return -factor_.matrixL().solve(scaled_.transpose() * gain);
  }

  /// The share of each slack that a move in the ellipsoid's axes uses up.
  [[nodiscard]] Vector use_of(const Vector& move) const {
    return scaled_ * factor_.matrixU().solve(move);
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

  /// Draws the bounds back as far as leaves some of every slack, moving along the central path.
  /// `left` is the share of each slack that remains since the ellipsoid was fitted.
  void tighten(const Vector& left) {
    constexpr double taken = 0.85;  // Bolder moves cost more in Newton steps than they save.
    const Vector direct = loosening_.cwiseQuotient(slack_);
    const Vector move = move_for(direct);
    loss_ = direct + use_of(move);
    const double share = taken / std::max(loss_.cwiseQuotient(left).maxCoeff(), taken);
    point_ += shape_ * move * share;
    loosening_ *= 1 - share;
  }

  std::vector<Label> rows_;
  Matrix a_;
  Vector b_;
  Vector b_sizes_;
  Vector entries_;  ///< How many variables each row has.
  Vector point_;
  Vector loss_;                ///< The share of each slack that removing the loosening would take.
  Matrix shape_;               ///< Upper triangular.
  Matrix scaled_;              ///< The rows over their slacks, in the previous ellipsoid's axes.
  Eigen::LLT<Matrix> factor_;  ///< Leads from those axes to the present ones.
  Vector loosening_;
  Vector slack_;
  Vector first_slack_;
  Vector resolution_;
  Vector noise_;  ///< The slack that rounding could explain.
  int steps_ = 0;
  bool settled_ = false;
  bool bounded_ = false;
};

}  // namespace collocus::detail
