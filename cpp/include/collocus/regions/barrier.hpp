// Local optimisation over a feasible set, by Newton steps on a logarithmic barrier. Every point on
// the way is strictly feasible, so an inner bound needs no repair afterwards.
#pragma once

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <collocus/regions/feasible_set.hpp>
#include <cstdint>
#include <utility>
#include <vector>

namespace collocus {
namespace detail {

class Barrier {
 public:
  enum class Goal : std::uint8_t {
    model,   ///< Maximise a model, or with none find the centre.
    margin,  ///< Maximise the margin g, an extra last variable.
    relax,   ///< Minimise the sum of the bounds' violations over their widths.
  };

  Barrier(const FeasibleSet& set, Goal goal, Vector start, const Model* objective = nullptr)
      : set_(&set), goal_(goal), objective_(objective), d_(set.dimensions), x_(std::move(start)) {
    if (goal != Goal::margin) return;
    x_.conservativeResize(d_ + 1);
    const double least = margin();
    x_[d_] = least - 0.1 - (0.1 * std::abs(least));
  }

  /// Keeps every step within the span of these columns, which must outlive the search.
  void keep_to(const Matrix& slice) { slice_ = slice.size() > 0 ? &slice : nullptr; }

  /// Short steps keep a search from leaping over a gap in the set.
  void limit_steps(double longest) { longest_ = longest; }

  [[nodiscard]] Vector point() const { return x_.head(d_); }

  /// The largest g by which every bound can move inward, in its own width, and keep the point.
  [[nodiscard]] double margin() const {
    double least = largest_value;
    for (const Constraint& c : set_->constraints) {
      const double value = c.model(x_);
      for_sides(c, value, [&](double slack, double /*sign*/, double width) {
        if (width > 0) least = std::min(least, slack / width);
        if (width == 0 && slack < 0) least = -largest_value;
      });
    }
    return least;
  }

  /// Follows the barrier's minimum as its weight falls from `first` to `last`, or until done().
  template <class Done>
  void follow(double first, double last, const Done& done) {
    constexpr double fall = 0.15;
    constexpr int most_steps = 80;
    const auto stages = static_cast<int>(std::log(last / first) / std::log(fall)) + 1;
    for (int stage = 0; stage < stages; ++stage) {
      mu_ = first * std::pow(fall, stage);
      // Keeping the old weight's curvature for one step extrapolates along the path.
      for (int step = 0; step < most_steps && newton_step(stage > 0 && step == 0 ? 1 / fall : 1);
           ++step)
        poll();
      if (done()) return;
    }
  }

  /// The axes of an ellipsoid that fits between the tangent planes at the point.
  [[nodiscard]] Matrix shape() {
    assemble(0);
    return hessian_.llt().matrixU().solve(Matrix::Identity(d_, d_));
  }

 private:
  struct Penalty {
    double value;
    double slope;
    double curvature;
  };

  template <class Visit>
  static void for_sides(const Constraint& c, double value, const Visit& visit) {
    if (c.has_lower()) visit(value - c.lower, 1.0, c.lower_width);
    if (c.has_upper()) visit(c.upper - value, -1.0, c.upper_width);
  }

  [[nodiscard]] Penalty penalty(double slack, double width, const Vector& x) const {
    if (goal_ == Goal::margin) slack -= x[d_] * width;
    if (goal_ != Goal::relax || width == 0) {
      return slack > 0 ? Penalty{-std::log(slack), -1 / slack, 1 / (slack * slack)}
                       : Penalty{largest_value, 0, 0};
    }
    // The bound's relaxation r has been minimised out: r / unit - log r - log(slack + r).
    const double unit = mu_ * width;
    const double small = unit + (unit * unit / (std::hypot(slack / 2, unit) + std::abs(slack / 2)));
    const double relaxation = small + std::max(-slack, 0.0);
    const double room = small + std::max(slack, 0.0);
    return {(relaxation / unit) - std::log(relaxation * room), -1 / room,
            1 / ((room * room) + (relaxation * relaxation))};
  }

  [[nodiscard]] double height(const Vector& x) const {
    if (!is_finite(x.sum()) || x.head(d_).cwiseAbs().maxCoeff() >= 1) return largest_value;
    double sum = -((1 - x.head(d_).array()) * (1 + x.head(d_).array())).log().sum();
    if (goal_ == Goal::margin) sum -= (x[d_] - x_[d_]) / mu_;
    if (objective_ != nullptr) sum -= ((*objective_)(x) - (*objective_)(x_)) / mu_;
    for (const Constraint& c : set_->constraints) {
      for_sides(c, c.model(x), [&](double slack, double /*sign*/, double width) {
        sum += penalty(slack, width, x).value;
      });
      if (sum >= largest_value / 2) return largest_value;
    }
    return sum;
  }

  void add_jet(const Labels& at, double slope, double bend, double curvature) {
    for (Index j = 0; j < at.size(); ++j) {
      gradient_[at[j]] += slope * jet_.gradient[j];
      for (Index i = 0; i < at.size(); ++i) {
        hessian_(at[i], at[j]) +=
            (bend * jet_.hessian(i, j)) + (curvature * jet_.gradient[i] * jet_.gradient[j]);
      }
    }
  }

  /// `bending` scales the part of the Hessian that comes from the models' own curvature.
  void assemble(double bending, double stiffening = 1) {
    const Eigen::ArrayXd up = (1 - x_.head(d_).array()).inverse();
    const Eigen::ArrayXd down = (1 + x_.head(d_).array()).inverse();
    gradient_.setZero(x_.size());
    hessian_.setZero(x_.size(), x_.size());
    gradient_.head(d_) = up - down;
    hessian_.diagonal().head(d_) = up.square() + down.square();
    if (goal_ == Goal::margin) gradient_[d_] = -1 / mu_;
    if (objective_ != nullptr) {
      objective_->differentiate(x_, jet_);
      add_jet(objective_->variables, -1 / mu_, -bending / (mu_ * stiffening), 0);
    }
    for (const Constraint& c : set_->constraints) {
      c.model.differentiate(x_, jet_);
      double slope = 0;
      double curvature = 0;
      for_sides(c, jet_.value, [&](double slack, double sign, double width) {
        const Penalty p = penalty(slack, width, x_);
        slope += sign * p.slope;
        curvature += p.curvature;
        if (goal_ != Goal::margin) return;
        gradient_[d_] -= width * p.slope;
        hessian_(d_, d_) += width * width * p.curvature;
        hessian_.row(d_)(c.model.variables) -=
            (sign * width * p.curvature) * jet_.gradient.transpose();
      });
      add_jet(c.model.variables, slope, bending * slope, curvature);
    }
    hessian_ *= stiffening;
  }

  /// False once there is little more to gain.
  bool newton_step(double stiffening) {
    assemble(1, stiffening);
    if (slice_ != nullptr) {
      hessian_ = slice_->transpose() * (hessian_ * *slice_);
      gradient_ = slice_->transpose() * gradient_;
    }
    const Index size = gradient_.size();
    Eigen::LLT<Matrix> factor;
    // Indefinite models can leave the Hessian indefinite, and it is then shifted.
    shift_ = shift_ < 1e-3 ? 0 : shift_ / 4;
    for (int attempt = 0;
         factor.compute(hessian_ + shift_ * Matrix::Identity(size, size)).info() != Eigen::Success;
         ++attempt) {
      if (attempt > 80) return false;
      shift_ = std::max(1.0, 4 * shift_);
    }
    Vector step = -factor.solve(gradient_);
    const double gain = -gradient_.dot(step);
    if (slice_ != nullptr) step = *slice_ * step;
    const double here = height(x_);
    for (int halving = 0; halving < 50; ++halving) {
      const double t =
          std::ldexp(std::min(1.0, longest_ / step.head(d_).cwiseAbs().maxCoeff()), -halving);
      if (height(x_ + t * step) > here - (0.1 * t * gain)) continue;
      x_ += t * step;
      return gain > 0.05 || (shift_ > 0 && gain > 1e-4) || stiffening > 1;
    }
    return false;
  }

  const FeasibleSet* set_;
  Goal goal_;
  const Model* objective_;
  const Matrix* slice_ = nullptr;
  Index d_;
  Vector x_;
  double longest_ = 2;
  double mu_ = 1;
  double shift_ = 0;
  Vector gradient_;
  Matrix hessian_;
  Model::Jet jet_;
};

inline constexpr double last_weight = 1e-12;

inline void check_starts(const FeasibleSet& set, const View& starts) {
  set.check();
  require(starts.rows() > 0 && starts.cols() == set.dimensions, "starts: expected rows of ",
          set.dimensions, " values");
  require_usable(starts, "starts");
  require(starts.copy().cwiseAbs().maxCoeff() < 1, "starts: must lie strictly inside the prior");
}

/// Moves from a point toward the set by short steps, with each bound pushing on its own.
inline Vector approach(const FeasibleSet& set, const Vector& start) {
  Barrier search(set, Barrier::Goal::relax, start);
  search.limit_steps(0.1);
  search.follow(1e-3, 1e-5, [&] { return search.margin() > 0; });
  return search.point();
}

inline Vector row_of(const View& points, Index i) {
  return Vector::NullaryExpr(points.cols(), [&](Index j) { return points(i, j); });
}

}  // namespace detail

/// A row of `points` and a value for each search.
struct Optima {
  RowMatrix points;
  Vector values;
};

/// From each start, a point of locally greatest margin. Starts must satisfy the bounds of width
/// zero. If `settle`, a search stops once it is inside the set, and moves to the centre of its
/// piece.
inline Optima maximise_margin(const FeasibleSet& set, const View& starts, bool settle,
                              const Progress& progress = {}) {
  using namespace detail;
  check_starts(set, starts);
  const ProgressScope scope(progress);
  Optima found{RowMatrix(starts.rows(), starts.cols()), Vector(starts.rows())};
  parallel_for(starts.rows(), [&](Index s) {
    report("searching for feasible points", s, starts.rows());
    // Seeking the margin loosens every bound at once, which can funnel all starts into one piece.
    const bool stays_near = settle && s % 4 != 0;
    Barrier search(set, Barrier::Goal::margin,
                   stays_near ? approach(set, row_of(starts, s)) : row_of(starts, s));
    // A heavy barrier leads the first search to the middle. A light one keeps the others apart.
    const double first =
        (s == 0 ? 1 : 0.1) * std::max(1.0, std::abs(search.margin())) / real(set.dimensions);
    const auto done = [&] { return settle && search.margin() > 0; };
    if (std::abs(search.margin()) < largest_value && !done())
      search.follow(first, last_weight, done);
    if (done()) {
      search = Barrier(set, Barrier::Goal::model, search.point());
      search.limit_steps(0.05);
      search.follow(1, 1, done);
    }
    found.points.row(s) = search.point();
    found.values[s] = search.margin();
  });
  return found;
}

/// For each model, the greatest value found from the starts, which must be strictly feasible. The
/// models should vary by about 1 over the prior. Searches keep to the columns of any `slice`.
inline Optima maximise(const FeasibleSet& set, const std::vector<Model>& models, const View& starts,
                       const Matrix& slice = {}, const Progress& progress = {}) {
  using namespace detail;
  check_starts(set, starts);
  require(slice.size() == 0 || slice.rows() == set.dimensions, "slice: expected ", set.dimensions,
          " rows");
  for (const Model& model : models) model.check(set.dimensions);
  const ProgressScope scope(progress);
  Optima found{RowMatrix(models.size(), starts.cols()),
               Vector::Constant(length(models), -largest_value)};
  parallel_for(length(models), [&](Index m) {
    report("finding inner bounds", m, models.size());
    for (Index s = 0; s < starts.rows(); ++s) {
      Barrier search(set, Barrier::Goal::model, row_of(starts, s), &models[m]);
      search.keep_to(slice);
      search.follow((s == 0 ? 0.3 : 0.03) / real(set.dimensions), last_weight,
                    [] { return false; });
      if (models[m](search.point()) <= found.values[m]) continue;
      found.points.row(m) = search.point();
      found.values[m] = models[m](search.point());
    }
  });
  return found;
}

/// A point at which the bounds' violations, each over its width, have a locally least sum.
inline Vector least_violation(const FeasibleSet& set, const View& start,
                              const Progress& progress = {}) {
  using namespace detail;
  check_starts(set, start);
  const ProgressScope scope(progress);
  Barrier search(set, Barrier::Goal::relax, row_of(start, 0));
  search.follow(1 / real(set.dimensions), 1e-10, [] { return false; });
  return search.point();
}

}  // namespace collocus
