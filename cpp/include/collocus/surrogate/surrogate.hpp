// The surrogate of one output in one stratum: a weighted average of a few models.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/surrogate/model.hpp>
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
  Model model;
  Observations runs;
  double weight = 1;     ///< In predictions.
  double share = 1;      ///< In draws, which also hear members too unlikely to predict with.
  double fitted = 0;     ///< See Tuned.
  Matrix perturbations;  ///< Draws from the posterior of the hyperparameters, less their mode.
  Array left_out;        ///< The output that the other runs predict at each run.
  Vector residual_squares;  ///< The squares of the standardised leave-one-out residuals.

  Member(Model fitted, Observations observed)
      : model(std::move(fitted)), runs(std::move(observed)) {
    // A run that alone fixes a term of the trend has next to no precision.
    const Array precision = model.process.precision_diagonal().array().max(1e-100);
    const Array residuals = model.process.dual().array() / precision;
    left_out = model.structure.output.output(runs.latent.array() - residuals, model.noise_variance());
    residual_squares = residuals.square() * precision / model.process.amplitude();
  }

  /// A simulator is rarely as rough in one part as in another, so the amplitude follows the
  /// leave-one-out residuals of the nearest runs (after Le Gratiet and Cannamela 2015).
  [[nodiscard]] LatentLaw at(const Coordinates& points) const {
    const double even_share = knobs[0];  // Of the amplitude, which one lucky run cannot remove.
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
    return law.scale * (law.projection.variance().array() + model.noise + rounding_noise(model.process.size())).sqrt();
  }

  /// The same for the output.
  [[nodiscard]] Array deviation(const LatentLaw& law) const {
    const Array latent = latent_deviation(law);
    return latent * slope(law, latent);
  }
};

struct Surrogate {
  std::vector<Member> members;  ///< The weightiest first. None if there was nothing to fit.
  double level = 0;             ///< The prediction, if there are no members.
  bool informed = false;        ///< There were enough runs, and the fit did not fail.

  [[nodiscard]] Array predict(const Coordinates& points) const {
    if (members.empty()) return Array::Constant(points.size(), level);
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

  /// The standard deviation of the simulator's noise at each of the k runs.
  [[nodiscard]] Array noise(Index k) const {
    Array sum = Array::Zero(k);
    for (const Member& member : members) {
      const OutputMap& map = member.model.structure.output;
      const double deviation = std::sqrt(member.model.noise_variance());
      sum += member.weight * deviation * (map.logarithmic ? (member.left_out * (map.scale / map.centre)).eval() : Array::Constant(k, map.scale));
    }
    return sum;
  }

  /// Roughly the standard deviation about a `prediction`: the first member's, and its disagreement.
  [[nodiscard]] Array deviation(const Coordinates& points, const Array& prediction) const {
    if (members.empty()) return Array::Zero(points.size());
    const LatentLaw law = members[0].at(points);
    const Model& model = members[0].model;
    return members[0].deviation(law) +
           (model.structure.output.output(law.mean, model.noise_variance()) - prediction).abs();
  }
};

}  // namespace collocus::detail
