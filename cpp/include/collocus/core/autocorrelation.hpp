// How much correlation between successive values inflates the variance of their mean.
#pragma once

#include <algorithm>
#include <collocus/core/types.hpp>

namespace collocus::detail {

/// Geyer's (1992) initial monotone sequence estimate of 1 + 2 sum rho(t), from lags below `lags`.
template <class Correlation>
double autocorrelation_time(Index lags, const Correlation& rho) {
  double time = -1;
  double bound = 2;
  // Far out, correlations change slowly, and a stride keeps the cost near that of an FFT.
  for (Index t = 0, stride = 1; t + 1 < lags; t += 2 * stride) {
    const double even = t == 0 ? 1 : rho(t);
    bound = std::min(bound, even + rho(t + 1));
    if (bound <= 0) return time + std::max(even, 0.0);
    stride = 1 + (t / 512);
    time += 2 * bound * real(stride);
  }
  return time;
}

}  // namespace collocus::detail
