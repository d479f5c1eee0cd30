// The surrogate of one output in one stratum: a weighted average of a few models.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/surrogate/model.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace collocus::detail {

/// What a member says at some points, in latent units.
struct LatentLaw {
  Sites sites;
  Array mean;
  GaussianProcess::Projection projection;
  Array scale;  ///< The root of the amplitude that holds near each point.
};

/// A model, with what leaving out each run shows of it.
struct Member {
  Hypothesis model;
  Observations runs;
  double weight = 1;        ///< In predictions.
  double share = 1;         ///< In draws, which also hear members too unlikely to predict with.
  double fitted = 0;        ///< See Tuned.
  Matrix perturbations;     ///< Draws from the posterior of the hyperparameters, less their mode.
  Array left_out;           ///< The output that the other runs predict at each run.
  Vector residual_squares;  ///< The squares of the standardised leave-one-out residuals.
  /// For each run, whether it alone fixes a term of the trend, so that no other run checks it.
  Eigen::ArrayX<bool> unchecked;

  Member(Hypothesis fitted, Observations observed)
      : model(std::move(fitted)), runs(std::move(observed)) {
    const Array precision = model.process.precision_diagonal().array().max(1e-100);
    // Without the trend, no run's variance would be above that of the prior.
    unchecked = precision * (1 + model.process.prior().noise.array()) < 0.01;
    const Array residuals = model.process.dual().array() / precision;
    left_out =
        model.structure.output.output(runs.latent.array() - residuals, model.noise_variance());
    residual_squares = residuals.square() * precision / model.process.amplitude();
  }

  /// The factor by which its errors exceed what it expects, since its hyperparameters and its trend
  /// were chosen on the very runs that judge them. The form is that of generalised cross-validation
  /// (Craven and Wahba 1979), and the figures were set on the tuning half of the published models.
  [[nodiscard]] double optimism() const {
    constexpr double term_cost = 0.6;  // Against a hyperparameter, as the likelihood counts it too.
    constexpr double power = 1.5;
    constexpr double most_spent =
        0.85;  // Beyond this share of the runs, nothing is left to judge by.
    const double spent =
        (fitted + (term_cost * real(length(model.structure.trend.terms)))) / (runs.freedom + 1);
    return std::pow(1 - std::min(spent, most_spent), -power);
  }

  /// A simulator is rarely as rough in one part as in another, so the amplitude follows the
  /// leave-one-out residuals of the nearest runs (after Le Gratiet and Cannamela 2015).
  [[nodiscard]] LatentLaw at(const Coordinates& points) const {
    constexpr double even_share = 0.3;  // Of the amplitude, which one lucky run cannot remove.
    const GaussianProcess& process = model.process;
    Sites sites = model.sites(points);
    Matrix covariances = process.covariances(sites);
    const Array mean = covariances * process.dual() + sites.trend * process.coefficients();
    Array total = Array::Zero(points.size());
    Array local = total;
    for (Index i = 0; i < process.size(); ++i) {
      const Array nearness = (1 + 1e-12 - covariances.col(i).array()).square().inverse();
      total += nearness;
      local += nearness * residual_squares[i];
    }
    auto projection = process.project(sites, std::move(covariances));
    const Array amplitude = process.amplitude() * (even_share + ((1 - even_share) * local / total));
    return {std::move(sites), mean, std::move(projection), amplitude.sqrt()};
  }

  /// The output's change for a unit of the latent value, over a range that a plateau can cut short.
  [[nodiscard]] Array slope(const LatentLaw& law, const Array& deviation) const {
    const OutputMap& map = model.structure.output;
    const Array reach = (2 * deviation).max(1e-7);  // A smaller step would be lost in rounding.
    return (map.output(law.mean + reach) - map.output(law.mean - reach)) / (2 * reach);
  }

  /// The standard deviation of the latent value at some points, noise included.
  [[nodiscard]] Array latent_deviation(const LatentLaw& law) const {
    return law.scale *
           (law.projection.variance().array() + model.noise + rounding_noise(model.process.size()))
               .sqrt();
  }

  /// The same for the output.
  [[nodiscard]] Array deviation(const LatentLaw& law) const {
    const Array latent = latent_deviation(law);
    return latent * slope(law, latent);
  }
};

/// A random effect for a level that few runs have. The output may vary there in a way of its own,
/// which those runs cannot show, so the level's mean is known only as well as a small sample's.
struct LevelEffect {
  Level level;
  double size = 0;     ///< The scale of Student's law for it, in the output's units.
  double freedom = 1;  ///< Its degrees of freedom.
};

struct Surrogate;

/// The surrogate of a cheaper simulator, as one more input (Perdikaris, Raissi, Damianou, Lawrence
/// and Karniadakis 2017). A trend in it gives the model of Kennedy and O'Hagan (2000).
struct CheapInput {
  std::shared_ptr<const Surrogate> surrogate;
  OutputMap plain;
  OutputMap logged;  ///< The same as `plain`, if the cheap output has no logarithm.

  /// The points with the cheap `values` there as their last coordinate.
  [[nodiscard]] Coordinates appended(const Coordinates& points, const Array& values) const {
    const auto with = [&](const Matrix& standard, const OutputMap& map) {
      // A value on the wrong side of zero stands well below the others.
      const Array usable =
          map.logarithmic
              ? (map.centre * (values / map.centre).max(std::exp(map.least_log - 3))).eval()
              : values;
      return (Matrix(standard.rows(), standard.cols() + 1) << standard, map.latent(usable))
          .finished();
    };
    const bool any_logarithm = logged.logarithmic || points.logged.size() > 0;
    return {with(points.plain, plain),
            any_logarithm ? with(points.in_scale(points.logged.size() > 0), logged) : Matrix()};
  }
};

struct Surrogate {
  std::vector<Member> members;  ///< The weightiest first. None if there was nothing to fit.
  double level = 0;             ///< The prediction, if there are no members.
  bool informed = false;        ///< There were enough runs, and the fit did not fail.
  std::vector<LevelEffect> effects{};
  CheapInput cheap{};

  /// The points as the members read them.
  [[nodiscard]] Coordinates inputs(const Coordinates& points) const {  // NOLINT(misc-no-recursion)
    return cheap.surrogate ? cheap.appended(points, cheap.surrogate->predict(points)) : points;
  }

  [[nodiscard]] Array predict(const Coordinates& points) const {  // NOLINT(misc-no-recursion)
    if (members.empty()) return Array::Constant(points.size(), level);
    return cheap.surrogate ? average(inputs(points)) : average(points);
  }

  /// How the prediction moves with the cheap output, over a step of a twentieth of its spread.
  [[nodiscard]] Array cheap_slope(const Coordinates& points) const {
    const Array values = cheap.surrogate->predict(points);
    const Array step =
        cheap.logged.logarithmic
            ? (values.abs() / 20).min(cheap.plain.scale / 20).max(1e-6 * cheap.plain.scale).eval()
            : Array::Constant(values.size(), cheap.plain.scale / 20);
    return (average(cheap.appended(points, values + step)) -
            average(cheap.appended(points, values - step))) /
           (2 * step);
  }

  /// The members' weighted prediction, at points as they read them.
  [[nodiscard]] Array average(const Coordinates& points) const {
    // As a first member and departures from it, which keeps a plateau's level to the last bit.
    const Array first = members[0].model.predict(points);
    Array sum = first;
    for (Index m = 1; m < length(members) && members[m].weight > 0; ++m) {
      sum += members[m].weight * (members[m].model.predict(points) - first);
    }
    return sum;
  }

  /// Each run's output, less what the other runs predict for it.
  [[nodiscard]] Array misses(const Vector& y) const {
    if (members.empty()) return y.array() - level;
    Array sum = Array::Zero(y.size());
    for (const Member& member : members) sum += member.weight * (y.array() - member.left_out);
    return sum;
  }

  /// The members' weighted optimism.
  [[nodiscard]] double optimism() const {
    double sum = members.empty() ? 1 : 0;
    for (const Member& member : members) sum += member.weight * member.optimism();
    return sum;
  }

  /// The standard deviation of the simulator's noise at each of the k runs.
  [[nodiscard]] Array noise(Index k) const {
    Array sum = Array::Zero(k);
    for (const Member& member : members) {
      const OutputMap& map = member.model.structure.output;
      const double deviation = std::sqrt(member.model.noise_variance());
      sum += member.weight * deviation *
             (map.logarithmic ? (member.left_out * (map.scale / map.centre)).eval()
                              : Array::Constant(k, map.scale));
    }
    return sum;
  }

  /// Roughly the standard deviation about a `prediction`: the first member's, and its disagreement.
  // NOLINTNEXTLINE(misc-no-recursion)
  [[nodiscard]] Array deviation(const Coordinates& points, const Array& prediction) const {
    if (members.empty()) return Array::Zero(points.size());
    const LatentLaw law = members[0].at(inputs(points));
    const Hypothesis& model = members[0].model;
    Array result =
        members[0].deviation(law) +
        (model.structure.output.output(law.mean, model.noise_variance()) - prediction).abs();
    for (const LevelEffect& effect : effects) result += effect.size * effect.level.at(points);
    if (!cheap.surrogate) return result;
    return result + (cheap_slope(points).abs() *
                     cheap.surrogate->deviation(points, cheap.surrogate->predict(points)));
  }
};

}  // namespace collocus::detail
