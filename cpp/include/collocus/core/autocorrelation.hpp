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
  for (Index t = 0; t + 1 < lags; t += 2) {
    bound = std::min(bound, (t == 0 ? 1 : rho(t)) + rho(t + 1));
    if (bound <= 0) break;
    time += 2 * bound;
  }
  return time;
}

}  // namespace collocus::detail
