// One hypothesis about a simulator: its structure and hyperparameters, conditioned on the runs.
#pragma once

#include <cmath>
#include <collocus/surrogate/input_map.hpp>
#include <collocus/surrogate/input_scales.hpp>
#include <collocus/surrogate/output_map.hpp>
#include <collocus/surrogate/process.hpp>
#include <collocus/surrogate/trend.hpp>
#include <cstdint>
#include <optional>
#include <utility>

namespace collocus::detail {

enum class Shape : std::uint8_t {
  distance,  ///< A kernel of the distance, with a length for each input.
  ridge,     ///< The same, with a learned direction as one more input.
  anova,     ///< A product of one kernel for each input, which can become their sum.
};

/// The choices that are made by trying each, not by following a gradient.
struct Structure {
  Shape shape = Shape::distance;
  Smoothness smoothness = Smoothness::gaussian;
  bool logged_inputs = false;
  Labels columns{};  ///< The coordinates that it reads.
  OutputMap output{};
  Trend trend{};

  [[nodiscard]] Matrix standard(const Coordinates& points) const {
    return points.in_scale(logged_inputs)(every, columns);
  }
};

/// Where each kind of hyperparameter lies in their vector. All but the bends and the ridge are
/// logarithms.
struct Layout {
  struct Span {
    Index first = 0;
    Index size = 0;
    template <class Values>
    [[nodiscard]] auto of(Values& values) const {
      return values.segment(first, size);
    }
  };
  Span rates, gains, bends, ridge, noise, trend;
  Index size = 0;

  explicit Layout(const Structure& structure) {
    const auto take = [this](Index count) {
      return Span{std::exchange(size, size + count), count};
    };
    const Index d = structure.columns.size();
    rates = take(d);
    gains = take(structure.shape == Shape::anova ? d : 0);
    bends = take(d);
    ridge = take(structure.shape == Shape::ridge ? d : 0);
    noise = take(1);
    trend = take(structure.trend.terms.empty() ? 0 : 1);
  }
};

/// What a model is fitted to. A run on a plateau only bounds its latent value, and stands here as a
/// vague observation of it (see censoring.hpp).
struct Observations {
  Matrix standard;  ///< The runs' coordinates, as the structure reads them.
  Vector latent;
  Vector vagueness;  ///< A further variance for each, as a share of the amplitude.
  double freedom;    ///< See GaussianProcess::fit.

  Observations(const Structure& structure, const Coordinates& points, const Vector& y)
      : standard(structure.standard(points)),
        latent(structure.output.latent(y)),
        vagueness(Vector::Zero(y.size())),
        freedom(real(y.size() - 1)) {}
};

/// The least noise variance, which rounding in the covariance of k runs stays below.
inline double rounding_noise(Index k) { return 1e-15 * (10 + real(k)); }

struct Hypothesis {
  Structure structure;
  Vector parameters;
  InputMap inputs;
  double noise;  ///< The variance of the simulator's noise, as a share of the amplitude.
  GaussianProcess process;

  /// Nothing, if those parameters are beyond what the arithmetic can bear.
  static std::optional<Hypothesis> at(const Structure& structure, const Vector& parameters,
                                      const Observations& runs) {
    const Layout layout(structure);
    const InputMap inputs{layout.rates.of(parameters).array().exp(), layout.bends.of(parameters),
                          layout.ridge.of(parameters)};
    const double noise = std::exp(parameters[layout.noise.first]);
    ProcessPrior prior{Covariance(structure.smoothness, layout.gains.of(parameters).array().exp()),
                       runs.vagueness.array() + noise + rounding_noise(runs.latent.size()),
                       std::exp(layout.trend.of(parameters).sum())};
    auto process = GaussianProcess::fit(std::move(prior),
                                        {inputs(runs.standard), structure.trend.at(runs.standard)},
                                        runs.latent, runs.freedom);
    if (!process) return std::nullopt;
    return Hypothesis{structure, parameters, inputs, noise, std::move(*process)};
  }

  [[nodiscard]] Sites sites(const Coordinates& points) const {
    const Matrix standard = structure.standard(points);
    return {inputs(standard), structure.trend.at(standard)};
  }

  /// In latent units.
  [[nodiscard]] double noise_variance() const { return noise * process.amplitude(); }

  [[nodiscard]] Array predict(const Coordinates& points) const {
    return structure.output.output(process.mean(sites(points)), noise_variance());
  }
};

}  // namespace collocus::detail
