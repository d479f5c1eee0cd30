// The most probable hyperparameters of one structure, and its evidence by Laplace's method.
#pragma once

#include <algorithm>
#include <collocus/surrogate/prior.hpp>
#include <collocus/surrogate/score.hpp>
#include <optional>
#include <utility>

namespace collocus::detail {

struct Tuned {
  Model model;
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
inline std::optional<Model> stable_model(const Structure& structure, Vector parameters,
                                         const Observations& runs) {
  constexpr int attempts = 12;
  double& log_noise = parameters[Layout(structure).noise.first];
  for (int attempt = 0; attempt < attempts; ++attempt) {
    if (auto model = Model::at(structure, parameters, runs)) return model;
    log_noise = std::max(log_noise, std::log(rounding_noise(runs.latent.size()))) + std::log(10.0);
  }
  return std::nullopt;
}

/// Takes up to `steps` damped Newton steps from `start` (Levenberg and Marquardt).
inline std::optional<Tuned> tune(const Structure& structure, const HyperPrior& prior,
                                 const Vector& start, const Observations& runs, Index steps) {
  constexpr double negligible = 0.2;    // A gain in log probability that changes no answer.
  constexpr double most_damping = 1e6;  // Reached only where rounding hides the slope.
  const auto height = [&](const Model& model) {
    return model.process.log_likelihood() + prior.log_density(model.parameters);
  };
  const auto score_of = [&](const Model& model) {
    Score score = Scorer(model, runs).score();
    const Matrix precision = prior.precision(model.parameters);
    score.gradient -= precision * (model.parameters - prior.mean());
    score.information += precision;
    return score;
  };
  std::optional<Model> model = stable_model(structure, prior.bounded(start), runs);
  if (!model) return std::nullopt;
  Score score = score_of(*model);
  bool settled = false;
  double damping = 3;
  for (Index step = 0; step < steps && !settled; ++step) {
    poll();
    Matrix factor = score.information;
    factor.diagonal() += damping * prior.reach().cwiseAbs2().cwiseInverse();
    Vector move = score.gradient;
    std::optional<Model> next;
    if (factor_in_place(factor)) {
      solve_factored(factor, move);
      move /= std::max(1.0, move.cwiseQuotient(prior.reach()).lpNorm<Eigen::Infinity>() / 2);
      next = Model::at(structure, prior.bounded(model->parameters + move), runs);
    }
    const double gain = next ? height(*next) - height(*model) : -largest_value;
    const double promised = std::abs(move.dot(score.gradient - (0.5 * score.information * move)));
    if (gain > 0) {
      model = std::move(next);
      score = score_of(*model);
    }
    // The usual rule of trust regions: lengthen steps that keep their promise, shorten the rest.
    if (gain > 0.6 * promised) damping /= 3;
    if (gain < 0.2 * promised) damping = std::max(4 * damping, 1.0);
    settled = (promised < negligible && gain < negligible && gain > -1) || damping > most_damping;
  }
  std::optional<Matrix> curvature = factor_with_jitter(score.information, 1e-6);
  if (!curvature) return std::nullopt;
  const double evidence = height(*model) + prior.log_normaliser() -
                          curvature->diagonal().array().log().sum() - structure.trend.cost;
  const double fitted = real(start.size()) - lower_square(lower_inverse(*curvature)).cwiseProduct(prior.precision(model->parameters)).sum();
  return Tuned{std::move(*model), std::move(*curvature), evidence, std::clamp(fitted, 0.0, real(start.size())), settled};
}

}  // namespace collocus::detail
