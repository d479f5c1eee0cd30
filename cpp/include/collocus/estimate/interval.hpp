// From a goal's values under the draws to its answer, allowing for what no run has seen.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/estimate/forecast.hpp>
#include <collocus/estimate/outcomes.hpp>
#include <limits>
#include <optional>

namespace collocus::detail {

/// The median of some values, and the range of their middle 95%.
inline Answer middle_of(Array values) {
  constexpr double tail = 0.025;
  std::sort(values.begin(), values.end());
  const Index n = values.size();
  const auto cut = static_cast<Index>(std::max((tail * real(n + 1)) - 1, 0.0));
  const double below = values[(n - 1) / 2];
  return {below == values[n / 2] ? below : (below / 2) + (values[n / 2] / 2), values[cut],
          values[n - 1 - cut]};
}

/// The rows whose outputs are not known exactly.
struct OpenRows {
  Array mass;                ///< In each stratum.
  Index rows;                ///< Of the whole table.
  std::vector<Label> known;  ///< The nodes that give the other rows' outputs.

  OpenRows(const Runs& runs, const Table& table) : mass(table.strata()), rows(table.size()) {
    std::vector<Index> unrun(table.strata());
    for (Index s = 0; s < table.strata(); ++s) {
      unrun[s] = table.starts[s + 1] - table.starts[s];
      mass[s] = table.mass.segment(table.starts[s], unrun[s]).sum();
    }
    if (runs.noise > 0) return;
    for (const auto& [position, node] : table.run) {
      known.push_back(node);
      const Label s = table.stratum(position);
      mass[s] = --unrun[s] == 0 ? 0 : std::max(mass[s] - table.mass[position], 1 / largest_value);
    }
  }
};

/// What the rule's weights say of an output's mean.
struct Weighed {
  double mean;      ///< The weighted sum of the runs.
  double residual;  ///< That of what the surrogate misses at them, where it has not seen them all.
};

/// What the runs of one output leave open, beyond what its surrogate knows of.
class Interval {
 public:
  /// If `trust_constant`, an output that is the same in every run is taken to be so in every row.
  Interval(const Fit& fit, Index output, const OpenRows& rows, bool trust_constant)
      : fit_(&fit), output_(output), rows_(rows.rows), open_(std::min(rows.mass.sum(), 1.0)) {
    const Runs& runs = *fit.runs;
    const Block& block = fit.blocks[fit.block_of(output)];
    const Array& open = rows.mass;
    for (const Label node : rows.known) {
      lowest_row_ = std::min(lowest_row_, fit.outputs(node, output));
      highest_row_ = std::max(highest_row_, fit.outputs(node, output));
    }
    // The rule of three (Hanley and Lippman-Hand 1983): what k random runs miss 1 time in 20.
    unseen_ = std::min(3 / real(runs.size()), open_);
    if (!fit.varies(output) && trust_constant) {
      open_ = unseen_ = 0;
      return;
    }
    for (Index s = 0; s < open.size(); ++s) {
      const auto informed = [&](const Emulator& part) { return part[s].informed; };
      if (open[s] > 0 && !std::all_of(block.parts.begin(), block.parts.end(), informed))
        unknown_ += open[s];
    }
    unknown_ = std::min(std::max(unknown_, fit.varies(output) ? 0 : unseen_), 1.0);
  }

  /// `deviation` is the output's over the table.
  [[nodiscard]] Answer answer(const Goal& goal, Outcomes& outcomes, const Prediction& prediction,
                              double deviation, const std::optional<Weighed>& weighed) const {
    const auto [least, most] = fit_->limits[output_];
    Answer result = middle_of(outcomes.of(goal));
    if (goal.kind == Goal::Kind::mean && open_ > 0 && weighed) lean_on_weights(*weighed, result);
    if (unknown_ > 0) {
      // A standard deviation is largest with the unknown mass at the farther limit.
      const bool lower =
          goal.kind == Goal::Kind::deviation && prediction.mean - least > most - prediction.mean;
      result.low = std::min(result.low, middle_of(outcomes.of(goal, {unknown_, least, false})).low);
      result.high = std::max(
          result.high, middle_of(outcomes.of(goal, {unknown_, lower ? least : most, true})).high);
    }
    if (open_ > 0) allow_for_unseen(goal, deviation, result);
    const double width = result.high - result.low;
    const double scale =
        std::max(deviation, goal.is_moment() ? 0 : std::abs(result.value - prediction.mean));
    result.supported =
        width <= (goal.kind == Goal::Kind::exceedance ? std::min(result.value, 1 - result.value)
                                                      : scale / 2);
    if (goal.kind != Goal::Kind::exceedance && goal.kind != Goal::Kind::deviation) {
      for (double* x : {&result.value, &result.low, &result.high}) *x = std::clamp(*x, least, most);
    }
    return result;
  }

 private:
  /// The surrogate's mean and the rule's weighted sum are two estimates, weighed here by their
  /// precisions. The square of their gap stands for the sum of their variances. So a poor
  /// surrogate, whose own error could explain the gap, falls back on the weights.
  static void lean_on_weights(const Weighed& weighed, Answer& result) {
    constexpr double errors_in_width = 12;  // The interval's width over the usual true error.
    const double own_error = (result.high - result.low) / errors_in_width;
    const double gap = weighed.mean - result.value - weighed.residual;
    const double shift =
        weighed.residual + (own_error > 0 ? gap / (1 + std::pow(gap / own_error, 2)) : 0);
    result.value += shift;
    result.low += std::min(shift, 0.0) - std::abs(weighed.residual);
    result.high += std::max(shift, 0.0) + std::abs(weighed.residual);
  }

  /// The draws' noise is normal, but a real simulator's is often skewed, as that of a peak is. So
  /// the logarithm of a tail's probability is in doubt by half of the noise's `share` of the
  /// spread.
  static void allow_for_noise_tails(double share, Answer& result) {
    const auto moved = [](double p, double power) {
      const double tail = std::pow(2 * std::min(p, 1 - p), power) / 2;
      return p <= 0.5 ? tail : 1 - tail;
    };
    const double power = 1 + (share / 2);
    result.low = std::min({result.low, moved(result.low, power), moved(result.low, 1 / power)});
    result.high = std::max({result.high, moved(result.high, power), moved(result.high, 1 / power)});
  }

  /// Beyond the runs' outputs, the draws rest on the model's form, such as a plateau or a sign. So
  /// the interval also allows for the model's own record of errors.
  void allow_for_unseen(const Goal& goal, double deviation, Answer& result) const {
    const double lowest = fit_->lowest[output_];
    const double highest = fit_->highest[output_];
    const double miss = fit_->miss[output_];
    const auto [least, most] = fit_->limits[output_];
    const double unexplained = std::min(miss / std::max(deviation, 1 / largest_value), 1.0);
    if (goal.kind == Goal::Kind::exceedance) {
      constexpr double rounding = 1e-12;  // Of a sum over millions of rows.
      if (result.low < 1) result.low = std::max(result.low - rounding, 0.0);
      if (result.high > 0) result.high = std::min(result.high + rounding, 1.0);
      if (fit_->runs->noise > 0) {
        allow_for_noise_tails(
            std::min(fit_->noise[output_] / std::max(deviation, 1 / largest_value), 1.0), result);
      }
      // At least one typical row, since no surrogate can rule out a single exception.
      const double share = std::max(unseen_ * unexplained, std::min(1 / real(rows_), open_));
      if (goal.level >= highest && goal.level < most)
        result.high = std::min(std::max(result.high, result.value + share), 1.0);
      if (goal.level < lowest && goal.level >= least)
        result.low = std::max(std::min(result.low, result.value - share), 0.0);
      return;
    }
    // The draws' errors are normal, and the true ones are not. That moves an extreme by about their
    // size, and the other goals by the square of their share of the output's spread.
    double shape = goal.is_extreme() ? miss : miss * unexplained / 2;
    if (goal.kind == Goal::Kind::mean) shape = 0;
    // An extreme hangs on the one row where the model is most wrong, so its draws fall short too.
    constexpr double shortfall = 0.3;
    const Answer drawn = result;
    result.low -= shape + (goal.is_extreme() ? shortfall * (drawn.value - drawn.low) : 0);
    result.high += shape + (goal.is_extreme() ? shortfall * (drawn.high - drawn.value) : 0);
    if (goal.kind == Goal::Kind::deviation || goal.kind == Goal::Kind::power_mean)
      result.low = std::max(result.low, 0.0);
    // The sums over the rows are rounded.
    const double rounding = 2 * std::sqrt(real(fit_->runs->size())) *
                            std::numeric_limits<double>::epsilon() * std::max(highest, -lowest);
    if (goal.kind != Goal::Kind::deviation || result.low > rounding) result.low -= rounding;
    result.high += rounding;
    // The extremes of the rows that were run are known for certain.
    if (goal.kind == Goal::Kind::maximum) result.low = std::max(result.low, highest_row_);
    if (goal.kind == Goal::Kind::minimum) result.high = std::min(result.high, lowest_row_);
  }

  const Fit* fit_;
  Index output_;
  Index rows_;
  double open_ = 0;                    ///< The mass of the rows whose output is not known exactly.
  double lowest_row_ = largest_value;  ///< Of the others.
  double highest_row_ = -largest_value;
  double unseen_ = 0;   ///< The mass of a part that the runs may have missed.
  double unknown_ = 0;  ///< The mass of which they say nothing at all.
};

}  // namespace collocus::detail
