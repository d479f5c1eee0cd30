// Quantiles and exceedance probabilities: the surrogate, run on every row.
#pragma once

#include <algorithm>
#include <collocus/estimate/estimate.hpp>
#include <utility>
#include <vector>

namespace collocus {

/// A row for each level asked for, and a column for each output.
struct Levels {
  Matrix values;
  /// 1 where the surrogate is good and the level lies among the runs' outputs, else 0.
  Eigen::MatrixXi supported;
};

/// A surrogate that predicts less of the variance than this supports no quantile.
inline constexpr double least_quality = 0.9;

namespace detail {

/// Outputs with their masses.
using Outcomes = std::vector<std::pair<double, double>>;

/// The predictions on a stratum's rows. A surrogate varies less than the simulator, so normal noise
/// makes up the variance that it lacks, up to its leave-one-out misses.
inline void add_outcomes(const StratumFit& fit, const Population& population, Index first,
                         const Vector& normal, std::vector<Outcomes>& outcomes) {
  const Matrix y =
      fit.surrogate.predict(population.values, population.rows, first, length(outcomes));
  parallel_for(y.cols(), [&](Index j) {
    const double unit = std::max(fit.deviation[first + j], 1 / largest_value);
    const double kept = population.mass.dot(
        ((y.col(j).array() - population.mass.dot(y.col(j))) / unit).square().matrix());
    const double lacking = std::min(fit.miss[first + j], unit * std::sqrt(std::max(1 - kept, 0.0)));
    for (Index i = 0; i < y.rows(); ++i) {
      outcomes[j].emplace_back(y(i, j) + (lacking * normal[i]),
                               population.mass[i] * population.probability);
    }
  });
}

/// The least value with at least the share q of the mass at or below it, by bisection on rank.
inline double select_quantile(Outcomes& outcomes, double q) {
  auto low = outcomes.begin();
  auto high = outcomes.end();
  q -= 1e-12;  // So that a level that the masses reach exactly is not missed by rounding.
  while (high - low > 1) {
    const auto middle = low + ((high - low) / 2);
    std::nth_element(low, middle, high,
                     [](const auto& a, const auto& b) { return a.first < b.first; });
    double below = 0;
    for (auto outcome = low; outcome != middle; ++outcome) below += outcome->second;
    (below >= q ? high : low) = middle;
    if (below < q) q -= below;
  }
  return low->first;
}

/// A smooth surrogate ripples about a plateau, which would put half of its mass on the wrong side.
/// So the most extreme predictions go onto it, up to the mass that the runs found there.
inline void restore_plateaus(const Estimate& estimate, Index output, Outcomes& outcomes) {
  const double low = estimate.lowest[output];
  const double high = estimate.highest[output];
  const auto mass = estimate.plateaus.row(output);
  const double rounding = 1e-9 * (high - low);
  const double floor =
      mass[0] > 0 ? std::max(low + rounding, select_quantile(outcomes, mass[0])) : -largest_value;
  const double ceiling = mass[1] > 0
                             ? std::min(high - rounding, select_quantile(outcomes, 1 - mass[1]))
                             : largest_value;
  for (auto& [value, share] : outcomes) {
    if (value < floor || value > ceiling) value = value < floor ? low : high;
  }
}

/// Runs task(output, its outcomes) for every output, holding a bounded number at a time.
template <class Task>
void for_outcomes(const Estimate& estimate, const Samples& samples, const Task& task) {
  constexpr Index most_values = 8'000'000;
  const Census census = census_for(samples, estimate.fingerprint);
  const Index outputs = estimate.mean.size();
  const Index step = std::max<Index>(1, most_values / samples.values.rows());
  Random random(0);
  const Vector normal = Vector::NullaryExpr(samples.values.rows(), [&] { return random.normal(); });
  std::vector<Outcomes> outcomes;
  for (Index first = 0; first < outputs; first += step) {
    report("running the surrogate", first, outputs);
    outcomes.resize(std::min(step, outputs - first));
    for (Index j = 0; j < length(outcomes); ++j) {
      outcomes[j].clear();
      for (Index i = 0; i < estimate.exact_weights.size(); ++i) {
        outcomes[j].emplace_back(estimate.exact_outputs(i, first + j), estimate.exact_weights[i]);
      }
    }
    for (Index s = 0; s < length(census.strata) && estimate.exact_weights.size() == 0; ++s) {
      if (census.strata[s].size() > 0)
        add_outcomes(estimate.strata[s], census.strata[s], first, normal, outcomes);
    }
    parallel_for(length(outcomes), [&](Index j) {
      if (estimate.exact_weights.size() == 0) restore_plateaus(estimate, first + j, outcomes[j]);
      task(first + j, outcomes[j]);
    });
  }
}

inline int supports(const Estimate& estimate, Index output, double value) {
  const bool certain = estimate.exact_weights.size() > 0 || estimate.error[output] == 0;
  const bool inside = value >= estimate.lowest[output] && value <= estimate.highest[output];
  return certain || (inside && estimate.quality[output] >= least_quality) ? 1 : 0;
}

}  // namespace detail

inline Levels quantiles(const Estimate& estimate, const Samples& samples, const Vector& q,
                        const Progress& progress = {}) {
  using namespace detail;
  constexpr Index worth_sorting = 12;
  for (const double level : q) {
    require(is_finite(level) && level >= 0 && level <= 1, "q: must be from 0 to 1, got ", level);
  }
  const ProgressScope scope(progress);
  Levels result{Matrix(q.size(), estimate.mean.size()),
                Eigen::MatrixXi(q.size(), estimate.mean.size())};
  for_outcomes(estimate, samples, [&](Index j, Outcomes& outcomes) {
    if (q.size() > worth_sorting) {
      std::sort(outcomes.begin(), outcomes.end());
      for (Index i = 1; i < length(outcomes); ++i) outcomes[i].second += outcomes[i - 1].second;
    }
    for (Index l = 0; l < q.size(); ++l) {
      const auto is_short = [&](const auto& outcome) { return outcome.second < q[l] - 1e-12; };
      result.values(l, j) =
          q.size() > worth_sorting
              ? std::partition_point(outcomes.begin(), outcomes.end() - 1, is_short)->first
              : select_quantile(outcomes, q[l]);
      result.supported(l, j) = supports(estimate, j, result.values(l, j));
    }
  });
  return result;
}

/// The probability that each output is above each threshold.
inline Levels exceedances(const Estimate& estimate, const Samples& samples,
                          const Vector& thresholds, const Progress& progress = {}) {
  using namespace detail;
  for (const double threshold : thresholds) require(!is_nan(threshold), "t: a threshold is NaN");
  const ProgressScope scope(progress);
  const Index count = thresholds.size();
  Levels result{Matrix(count, estimate.mean.size()), Eigen::MatrixXi(count, estimate.mean.size())};
  for_outcomes(estimate, samples, [&](Index j, const Outcomes& outcomes) {
    for (Index l = 0; l < count; ++l) {
      poll();
      double above = 0;
      for (const auto& [value, mass] : outcomes) above += value > thresholds[l] ? mass : 0;
      result.values(l, j) = std::min(above, 1.0);
      result.supported(l, j) = supports(estimate, j, thresholds[l]);
    }
  });
  return result;
}

}  // namespace collocus
