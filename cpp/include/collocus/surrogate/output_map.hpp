// Between an output and the latent value that a Gaussian process models.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/core/checks.hpp>

namespace collocus::detail {

/// The output or its logarithm, scaled so that both have the same mean log slope over the runs.
/// Their likelihoods then compare as they stand, with no further Jacobian (Box and Cox 1964).
struct OutputMap {
  bool logarithmic = false;
  double centre = 0;     ///< The runs' mean, or their geometric mean with their sign.
  double scale = 1;      ///< Their standard deviation.
  double least_log = 0;  ///< The range of log(y / centre) among the runs.
  double most_log = 0;
  /// Above this log(y / centre) the curve goes on as its tangent, since a small error in the latent
  /// value would otherwise become a vast one.
  double knee = 0;
  /// A latent value beyond either of these gives that value.
  double low = -largest_value;
  double high = largest_value;

  OutputMap() = default;

  /// A logarithm needs outputs of one sign.
  OutputMap(const Vector& y, bool take_logarithm)
      : logarithmic(take_logarithm), centre(y[0] + ((y.array() - y[0]) / real(y.size())).sum()) {
    scale = std::max((y.array() - centre).matrix().stableNorm() / std::sqrt(real(y.size())),
                     1 / largest_value);
    if (!logarithmic) return;
    const Array logs = y.array().abs().log();
    centre = std::copysign(std::exp(logs.mean()), y[0]);
    least_log = logs.minCoeff() - logs.mean();
    most_log = logs.maxCoeff() - logs.mean();
    // As far again above the runs as half their range, but at least a factor of e.
    knee = most_log + std::max(1.0, (most_log - least_log) / 2);
  }

  [[nodiscard]] Vector latent(const Vector& y) const {
    if (!logarithmic) return (y.array() - centre) / scale;
    return y.unaryExpr([this](double x) { return std::log(x / centre) * (centre / scale); });
  }

  /// The mean output for each latent value, if that has normal noise of the given variance.
  [[nodiscard]] Array output(const Array& latent, double noise_variance = 0) const {
    if (!logarithmic) return bounded(centre + (scale * latent));
    const double rate = scale / centre;
    return bounded(centre * grown((latent * rate) + (noise_variance * rate * rate / 2)));
  }

  /// The same for latent values that stray from `middle`. Above the largest run the stray grows
  /// along a tangent. With `either_sign` it does so below the least run too, and so can pass zero:
  /// an output need not keep its sign just because every run so far has.
  [[nodiscard]] Array strayed(const Array& middle, const Array& stray, double noise_variance,
                              bool either_sign) const {
    if (!logarithmic) return output(middle + stray);
    const double rate = scale / centre;
    const Array from = (middle * rate) + (noise_variance * rate * rate / 2);
    const Array to = from + (stray * rate);
    const Array top = from.max(most_log);
    const Array bottom = from.min(either_sign ? least_log : -largest_value);
    return bounded(centre * ((grown(to.max(bottom).min(top)) * (1 + (to - top).max(0.0))) +
                             (std::exp(least_log) * (to - bottom).min(0.0))));
  }

 private:
  [[nodiscard]] Array grown(const Array& log) const {
    return log.min(knee).exp() * (1 + (log - knee).max(0.0));
  }

  [[nodiscard]] Array bounded(const Array& y) const { return y.max(low).min(high); }
};

}  // namespace collocus::detail
