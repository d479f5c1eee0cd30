// The most probable hyperparameters of one structure, and its evidence by Laplace's method.
#pragma once

#include <algorithm>
#include <collocus/surrogate/prior.hpp>
#include <optional>
#include <utility>

namespace collocus::detail {

/// The gradient of a model's log likelihood by its hyperparameters, and its curvature as the
/// average information of Gilmour, Thompson and Cullis (1995), which costs no more than the
/// gradient.
struct Score {
  Vector gradient;
  Matrix information;
};

/// For each hyperparameter, with D the derivative of the runs' covariance, P its inverse and a the
/// dual, this gathers D a and the trace of P D. Both the gradient and the information follow.
class Scorer {
 public:
  Scorer(const Hypothesis& model, const Observations& runs)
      : model_(&model),
        runs_(&runs),
        layout_(model.structure),
        k_(model.process.size()),
        precision_(Matrix::Zero(Covariance::strips(k_), k_)),
        dual_(Vector::Zero(Covariance::strips(k_))),
        effects_(Matrix::Zero(k_, layout_.size)),
        traces_(Vector::Zero(layout_.size)) {
    precision_.topRows(k_) = model.process.precision();
    dual_.head(k_) = model.process.dual();
  }

  [[nodiscard]] Score score() {
    const GaussianProcess& process = model_->process;
    add_inputs();
    effects_.col(layout_.noise.first) = model_->noise * process.dual();
    traces_[layout_.noise.first] = model_->noise * precision_.topRows(k_).trace();
    const Vector fits = effects_.transpose() * process.dual() / process.amplitude();
    const Matrix weighted = precision_.topRows(k_) * effects_ / process.amplitude();
    // The second term allows for the amplitude, which is fitted afresh at every step.
    Score result{0.5 * (fits - traces_), 0.5 * (effects_.transpose() * weighted -
                                                fits * (fits.transpose() / process.freedom()))};
    if (layout_.trend.size == 0) return result;
    // The trend's variance is taken apart from the rest, since P D a would cancel to rounding where
    // the trend is nearly exact.
    const Index t = layout_.trend.first;
    const double fit =
        process.coefficients().tail(process.coefficients().size() - 1).squaredNorm() /
        (process.prior().trend_variance * process.amplitude());
    result.gradient[t] = 0.5 * (fit - process.trend_freedom());
    result.information(t, t) = 0.25 * (fit + process.trend_freedom());
    return result;
  }

 private:
  void add_inputs() {
    const Covariance& covariance = model_->process.prior().covariance;
    const Cloud<double>& nodes = model_->process.runs().coordinates;
    const InputMap& map = model_->inputs;
    const Index d = layout_.rates.size;
    const Matrix shared = covariance.is_anova() ? covariance.matrix(nodes, model_->process.nodes())
                                                : covariance.slopes(nodes, model_->process.nodes());
    const auto add_coordinate = [&](Index j) {
      Matrix by_square;
      if (covariance.is_anova()) {
        Matrix by_gain;
        covariance.anova_slopes(nodes, shared, j, by_square, by_gain);
        add(layout_.gains.first + j, by_gain, [](Index, Index) { return Doubles::all(1); });
      }
      const Matrix& slopes = covariance.is_anova() ? by_square : shared;
      const auto add_move = [&](Index parameter, Index coordinate, const Vector& move) {
        Vector v = Vector::Zero(dual_.size());
        v.head(k_) = 2 * move;
        add(parameter, slopes, [u = nodes.column(coordinate), v = v.data()](Index i, Index b) {
          return (Doubles::load(u + i) - Doubles::all(u[b])) *
                 (Doubles::load(v + i) - Doubles::all(v[b]));
        });
      };
      add_move(layout_.rates.first + j, j, nodes.points().col(j));
      if (layout_.ridge.size > 0) {
        add_move(layout_.ridge.first + j, d, nodes.points().col(j) / map.rates[j]);
      }
      const Vector bend = InputMap::bend(runs_->standard.col(j));
      add_move(layout_.bends.first + j, j, map.rates[j] * bend);
      if (layout_.ridge.size > 0) add_move(layout_.bends.first + j, d, map.ridge[j] * bend);
    };
    parallel_for(d, add_coordinate, k_ > panel);
  }

  /// Adds the derivative whose entries are those of `slopes` times factor(i, b).
  template <class Factor>
  void add(Index parameter, const Matrix& slopes, const Factor& factor) {
    Doubles trace = Doubles::all(0);
    for (Index b = 0; b < k_; ++b) {
      Doubles effect = Doubles::all(0);
      Doubles part = Doubles::all(0);
      for (Index i = 0; i < k_; i += Doubles::size) {
        const Doubles entry = Doubles::load(&slopes(i, b)) * factor(i, b);
        effect = multiply_add(entry, Doubles::load(&dual_[i]), effect);
        part = multiply_add(entry, Doubles::load(&precision_(i, b)), part);
      }
      effects_(b, parameter) += effect.sum();
      trace = trace + part;
    }
    traces_[parameter] += trace.sum();
  }

  const Hypothesis* model_;
  const Observations* runs_;
  Layout layout_;
  Index k_;
  Matrix precision_;  ///< With rows of zeros, so that padding adds nothing.
  Vector dual_;
  Matrix effects_;
  Vector traces_;
};

struct Tuned {
  Hypothesis model;
  Matrix curvature;  ///< The Cholesky factor of the posterior precision of the hyperparameters.
  double evidence;   ///< The log probability of the runs under the structure, up to a constant.
  double fitted;     ///< How many hyperparameters the runs have determined (MacKay 1992).
  bool settled;      ///< More steps would gain nothing.
};

/// The Cholesky factor of a matrix that rounding may have taken short of positive definite, in
/// which case its diagonal is raised until it has one.
inline std::optional<Matrix> factor_with_jitter(const Matrix& matrix, double jitter) {
  constexpr int attempts = 14;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    Matrix factor = matrix;
    factor.diagonal().array() += jitter * std::pow(10.0, attempt);
    if (factor_in_place(factor)) return factor;
  }
  return std::nullopt;
}

/// The model at `parameters`, or at the least further noise with which it can be factored.
inline std::optional<Hypothesis> stable_model(const Structure& structure, Vector parameters,
                                              const Observations& runs) {
  constexpr int attempts = 12;
  double& log_noise = parameters[Layout(structure).noise.first];
  for (int attempt = 0; attempt < attempts; ++attempt) {
    if (auto model = Hypothesis::at(structure, parameters, runs)) return model;
    log_noise = std::max(log_noise, std::log(rounding_noise(runs.latent.size()))) + std::log(10.0);
  }
  return std::nullopt;
}

/// Takes up to `steps` damped Newton steps from `start` (Levenberg and Marquardt).
inline std::optional<Tuned> tune(const Structure& structure, const HyperPrior& prior,
                                 const Vector& start, const Observations& runs, Index steps) {
  constexpr double negligible = 0.2;    // A gain in log probability that changes no answer.
  constexpr double most_damping = 1e6;  // Reached only where rounding hides the slope.
  const auto height = [&](const Hypothesis& model) {
    return model.process.log_likelihood() + prior.log_density(model.parameters);
  };
  const auto score_of = [&](const Hypothesis& model) {
    Score score = Scorer(model, runs).score();
    const Matrix precision = prior.precision(model.parameters);
    score.gradient -= precision * (model.parameters - prior.mean());
    score.information += precision;
    return score;
  };
  std::optional<Hypothesis> first = stable_model(structure, prior.bounded(start), runs);
  if (!first) return std::nullopt;
  Hypothesis model = std::move(*first);
  Score score = score_of(model);
  bool settled = false;
  double damping = 3;
  for (Index step = 0; step < steps && !settled; ++step) {
    poll();
    Matrix factor = score.information;
    factor.diagonal() += damping * prior.reach().cwiseAbs2().cwiseInverse();
    Vector move = score.gradient;
    std::optional<Hypothesis> next;
    if (factor_in_place(factor)) {
      solve_factored(factor, move);
      move /= std::max(1.0, move.cwiseQuotient(prior.reach()).lpNorm<Eigen::Infinity>() / 2);
      next = Hypothesis::at(structure, prior.bounded(model.parameters + move), runs);
    }
    const double gain = next ? height(*next) - height(model) : -largest_value;
    const double promised = std::abs(move.dot(score.gradient - (0.5 * score.information * move)));
    if (next && gain > 0) {
      model = std::move(*next);
      score = score_of(model);
    }
    // The usual rule of trust regions: lengthen steps that keep their promise, shorten the rest.
    if (gain > 0.6 * promised) damping /= 3;
    if (gain < 0.2 * promised) damping = std::max(4 * damping, 1.0);
    settled = (promised < negligible && gain < negligible && gain > -1) || damping > most_damping;
  }
  std::optional<Matrix> curvature = factor_with_jitter(score.information, 1e-6);
  if (!curvature) return std::nullopt;
  const double evidence = height(model) + prior.log_normaliser() -
                          curvature->diagonal().array().log().sum() - structure.trend.cost;
  const double fitted =
      real(start.size()) -
      lower_square(lower_inverse(*curvature)).cwiseProduct(prior.precision(model.parameters)).sum();
  return Tuned{std::move(model), std::move(*curvature), evidence,
               std::clamp(fitted, 0.0, real(start.size())), settled};
}

}  // namespace collocus::detail
