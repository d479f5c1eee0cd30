// Clipped outputs. A run on a plateau says only that its latent value lies beyond the plateau's
// level (Tobin 1958). Expectation propagation (Minka 2001) stands a vague observation in for each.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/surrogate/tuning.hpp>
#include <vector>

namespace collocus::detail {

/// The log of the standard normal distribution function, and the density over that function.
struct NormalTail {
  double log_probability;
  double ratio;

  explicit NormalTail(double u) {
    constexpr double underflow = -30;  // From here down, two terms of the asymptotic series do.
    const double log_density = -0.5 * ((u * u) + std::log(2 * pi));
    if (u > underflow) {
      log_probability = std::log(0.5 * std::erfc(-u / std::sqrt(2.0)));
      ratio = std::exp(log_density - log_probability);
    } else {
      ratio = -u - (1 / u);
      log_probability = log_density - std::log(ratio);
    }
  }
};

class Censoring {
 public:
  /// Takes the runs at the map's `low` or `high`, and gives them their first vagueness.
  Censoring(const OutputMap& map, const Vector& y, Observations& runs) : bounds_(runs.latent) {
    for (Index i = 0; i < y.size() && !map.logarithmic; ++i) {
      if (y[i] > map.low && y[i] < map.high) continue;
      runs_.push_back({i, y[i] >= map.high ? 1.0 : -1.0});
      runs.vagueness[i] = 1e-2;  // A tenth of the process's deviation: loose enough to move.
    }
    if (runs_.empty()) return;
    // A model without plateaus must match each tie to within the finest step between two outputs.
    Vector sorted = runs.latent;
    std::sort(sorted.begin(), sorted.end());
    const Array steps = sorted.tail(y.size() - 1) - sorted.head(y.size() - 1);
    log_resolution_ = std::log((steps > 0).select(steps, 1e100).minCoeff());
  }

  [[nodiscard]] bool empty() const { return runs_.empty(); }

  /// Moves the vague observations halfway to those that match the model's leave-one-out laws, cut
  /// off at the plateaus. Returns what turns the model's evidence into that of the clipped output.
  double update(const GaussianProcess& process, Observations& runs) const {
    constexpr double least_shrinking = 1e-4;  // Vaguer than this, the sums below lose their digits.
    const Vector precision = process.precision_diagonal();
    const double amplitude = process.amplitude();
    const double whole = real(process.size() - 1);
    double correction = 0.5 * (whole - process.freedom()) * (1 - std::log(amplitude));
    double freedom = whole;
    for (const auto& [i, side] : runs_) {
      const double miss = process.dual()[i] / precision[i];
      const double mean = runs.latent[i] - miss;
      const double share = std::max((1 / precision[i]) - runs.vagueness[i], 1e-10);
      const double deviation = std::sqrt(share * amplitude);
      const double u = side * (mean - bounds_[i]) / deviation;
      const NormalTail tail(u);
      const double surprise = miss * miss * precision[i] / amplitude;
      correction += tail.log_probability - log_resolution_ +
                    (0.5 * (surprise + std::log(2 * pi * amplitude / precision[i])));
      freedom -= runs.vagueness[i] * precision[i] * (1 - std::min(surprise, 1.0));
      const double shrinking =
          std::clamp(tail.ratio * (tail.ratio + u), least_shrinking, 1 - least_shrinking);
      const double weight = shrinking / (share * (1 - shrinking));
      const double value = mean + (side * deviation * tail.ratio / shrinking);
      const double old_weight = 1 / runs.vagueness[i];
      // Halfway in the logarithm, so that a run far inside its plateau is soon let go.
      const double sum = std::sqrt(weight) + std::sqrt(old_weight);
      runs.latent[i] =
          ((std::sqrt(weight) * value) + (std::sqrt(old_weight) * runs.latent[i])) / sum;
      runs.vagueness[i] = 1 / std::sqrt(weight * old_weight);
    }
    runs.freedom = std::max(freedom, 1.0);
    return correction;
  }

 private:
  struct Run {
    Index number;
    double side;  ///< 1 on the upper plateau, -1 on the lower.
  };
  std::vector<Run> runs_;
  Vector bounds_;
  double log_resolution_ = 0;
};

/// Tunes a structure to the outputs y. For a clipped one, that alternates with the propagation.
inline std::optional<Tuned> tune_to_outputs(const Structure& structure, const HyperPrior& prior,
                                            Vector start, const Vector& y, Observations& runs,
                                            Index steps) {
  constexpr Index steps_a_turn = 4;
  constexpr int sweeps = 4;
  const Censoring censoring(structure.output, y, runs);
  if (censoring.empty()) return tune(structure, prior, start, runs, steps);
  // Returns the correction for the observations as it leaves them.
  const auto propagate = [&] {
    double correction = -largest_value;
    for (int sweep = 0; sweep <= sweeps; ++sweep) {
      const std::optional<Hypothesis> model = stable_model(structure, start, runs);
      if (!model) break;
      Observations next = runs;
      correction = censoring.update(model->process, next);
      if (sweep < sweeps) runs = std::move(next);
    }
    return correction;
  };
  double correction = propagate();
  for (Index done = 0; done < steps; done += steps_a_turn) {
    const std::optional<Tuned> turn = tune(structure, prior, start, runs, steps_a_turn);
    if (!turn) return std::nullopt;
    start = turn->model.parameters;
    correction = propagate();
    if (turn->settled && done > 0) break;
  }
  std::optional<Tuned> tuned = tune(structure, prior, start, runs, 0);
  if (tuned) tuned->evidence += correction;
  return tuned;
}

}  // namespace collocus::detail
