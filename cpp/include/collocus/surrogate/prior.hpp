// The prior of a structure's hyperparameters, and where the search for them starts.
//
// Its figures were set on half of the published models in benchmarks/published.py. Halving or
// doubling any one of them changes the error there by under 3%.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/surrogate/model.hpp>

namespace collocus::detail {

/// Normal within each kind of hyperparameter, but for the ridge, where Student's law lets a few
/// inputs lead. The bounds only keep the arithmetic finite.
class HyperPrior {
 public:
  /// `declared_noise` is a share of the output's standard deviation, or 0.
  HyperPrior(const Structure& structure, double declared_noise)
      : layout_(structure),
        mean_(Vector::Zero(layout_.size)),
        lowest_(mean_),
        highest_(mean_),
        reach_(mean_),
        precision_(Matrix::Zero(layout_.size, layout_.size)) {
    const double d = real(structure.columns.size());
    // Lengths grow with the root of the number of inputs (Hvarfner, Hellsten and Nardi 2024). In
    // the ANOVA kernel, it is the gains that tell which inputs matter.
    set(layout_.rates, structure.shape == Shape::anova
                           ? Law{-1.3, 1, 1, -12, 5, 1}
                           : Law{-1 - (0.5 * std::log(d)), 2, 1.5, -20, 5, 1});
    set(layout_.gains, {-1, 2.5, 3, -40, std::min(10.0, 500 / d), 2});
    set(layout_.bends, {0, 0.15, 0, -0.5, 0.5, 0.2});  // Past the bounds, a bend would fold back.
    set(layout_.ridge, {0, 1, 0, -30, 30, 0.2});
    // The amplitude is usually a few times the output's variance.
    set(layout_.noise, declared_noise > 0 ? Law{(2 * std::log(declared_noise)) - 1, 2, 0, -40, 5, 3}
                                          : Law{-14, 8, 0, -40, 5, 3});
    set(layout_.trend, {0, 10, 0, -20, 80, 3});
    precision_
        .block(layout_.ridge.first, layout_.ridge.first, layout_.ridge.size, layout_.ridge.size)
        .setZero();
  }

  [[nodiscard]] const Vector& mean() const { return mean_; }

  /// A step of about this size leaves the likelihood nearly quadratic.
  [[nodiscard]] const Vector& reach() const { return reach_; }

  [[nodiscard]] Vector bounded(const Vector& parameters) const {
    return parameters.cwiseMax(lowest_).cwiseMin(highest_);
  }

  /// Less `log_normaliser`.
  [[nodiscard]] double log_density(const Vector& parameters) const {
    const Vector offset = parameters - mean_;
    const Array squares = layout_.ridge.of(offset).array().square() / ridge_spread;
    return -0.5 * (offset.dot(precision_ * offset) + ((ridge_freedom + 1) * squares.log1p().sum()));
  }

  /// Half the log determinant of the precision.
  [[nodiscard]] double log_normaliser() const {
    return log_normaliser_ +
           (0.5 * real(layout_.ridge.size) * std::log(ridge_freedom / ridge_spread));
  }

  /// The precision of the normal law that has this prior's gradient at `parameters`.
  [[nodiscard]] Matrix precision(const Vector& parameters) const {
    Matrix result = precision_;
    result.diagonal().segment(layout_.ridge.first, layout_.ridge.size) =
        (ridge_freedom + 1) / (ridge_spread + layout_.ridge.of(parameters).array().square());
    return result;
  }

 private:
  static constexpr double ridge_freedom = 2;
  static constexpr double ridge_spread = ridge_freedom * 0.15 * 0.15;

  /// Each value is `centre`, plus a normal term of its `own`, plus one that is `shared` in its
  /// span.
  struct Law {
    double centre, own, shared, lowest, highest, reach;
  };

  void set(Layout::Span span, const Law& law) {
    if (span.size == 0) return;
    span.of(mean_).setConstant(law.centre);
    span.of(lowest_).setConstant(law.lowest);
    span.of(highest_).setConstant(law.highest);
    span.of(reach_).setConstant(law.reach);
    const double own = law.own * law.own;
    const double together = own + (real(span.size) * law.shared * law.shared);
    auto block = precision_.block(span.first, span.first, span.size, span.size);
    block.setConstant(-law.shared * law.shared / (own * together));
    block.diagonal().array() += 1 / own;
    log_normaliser_ -= 0.5 * ((real(span.size - 1) * std::log(own)) + std::log(together));
  }

  Layout layout_;
  Vector mean_;
  Vector lowest_;
  Vector highest_;
  Vector reach_;
  Matrix precision_;
  double log_normaliser_ = 0;
};

/// The slopes of a plane through the values, shrunk toward zero unless the runs support them: a few
/// rounds of sparse Bayesian learning (Tipping 2001). `centred` has columns of mean zero.
inline Vector sparse_slopes(const Matrix& centred, const Vector& values) {
  constexpr int rounds = 8;
  const Matrix products = centred.transpose() * centred;
  const Vector target = values.array() - values.mean();
  Vector slopes = Vector::Zero(centred.cols());
  Array penalty = Array::Ones(centred.cols());
  for (int round = 0; round < rounds; ++round) {
    Matrix factor = products;
    factor.diagonal().array() += penalty;
    if (!factor_in_place(factor)) break;
    slopes = centred.transpose() * target;
    solve_factored(factor, slopes);
    const Array determined =
        1 - (penalty * lower_inverse(factor).colwise().squaredNorm().transpose().array());
    const double noise = (target - centred * slopes).squaredNorm() /
                         std::max(real(values.size() - 1) - determined.sum(), 1.0);
    penalty = (noise * determined / (slopes.array().square() + 1e-100)).max(1e-6).min(1e6);
  }
  return slopes;
}

/// Lengths short enough, and noise large enough, for the likelihood to be smooth there.
inline Vector first_parameters(const Structure& structure, const Observations& runs,
                               double declared_noise) {
  constexpr double least_noise = 1e-4;
  const Layout layout(structure);
  const double log_d = std::log(real(structure.columns.size()));
  Vector parameters = Vector::Zero(layout.size);
  layout.rates.of(parameters)
      .setConstant(structure.shape == Shape::anova ? -0.7 : -0.3 - (log_d / 2));
  layout.gains.of(parameters).setConstant(-log_d);
  layout.noise.of(parameters)
      .setConstant(std::log(least_noise + (declared_noise * declared_noise / 2)));
  layout.trend.of(parameters)
      .setConstant(-std::log(structure.trend.residual * real(1 + length(structure.trend.terms))));
  if (layout.ridge.size > 0) {
    // The ridge starts along the best plane, and takes most of the variation from the inputs.
    const Matrix centred = runs.standard.rowwise() - runs.standard.colwise().mean();
    const Vector slopes = sparse_slopes(centred, runs.latent);
    layout.ridge.of(parameters) =
        slopes * (0.7 * std::sqrt(real(centred.rows())) / ((centred * slopes).norm() + 1e-100));
    layout.rates.of(parameters).array() -= 1.2;
  }
  return parameters;
}

}  // namespace collocus::detail
