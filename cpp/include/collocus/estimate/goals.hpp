// The questions that can be asked of an output, and their answers.
#pragma once

#include <collocus/core/checks.hpp>
#include <cstdint>

namespace collocus {

/// A function of one output over all the rows. The functions in namespace `goals` make them.
struct Goal {
  enum class Kind : std::uint8_t {
    mean,
    deviation,
    power_mean,
    quantile,
    exceedance,
    maximum,
    minimum
  };
  Kind kind = Kind::mean;
  double level = 0;  ///< A power mean's order, a quantile's probability, or a threshold.
  Index output = 0;
  Index subtracted = -1;  ///< If 0 or more, the goal is of `output` less this output, row by row.

  [[nodiscard]] bool is_moment() const { return kind <= Kind::power_mean; }
  [[nodiscard]] bool is_extreme() const { return kind >= Kind::maximum; }
};

namespace goals {

inline Goal mean(Index output = 0) { return {Goal::Kind::mean, 0, output}; }

/// The standard deviation.
inline Goal deviation(Index output = 0) { return {Goal::Kind::deviation, 0, output}; }

/// (mean of y^m)^(1/m), such as a damage-equivalent load.
inline Goal power_mean(double m, Index output = 0) { return {Goal::Kind::power_mean, m, output}; }

/// The least value with at least the share q of the mass at or below it.
inline Goal quantile(double q, Index output = 0) { return {Goal::Kind::quantile, q, output}; }

/// The probability that the output is above t.
inline Goal exceedance(double t, Index output = 0) { return {Goal::Kind::exceedance, t, output}; }

inline Goal maximum(Index output = 0) { return {Goal::Kind::maximum, 0, output}; }
inline Goal minimum(Index output = 0) { return {Goal::Kind::minimum, 0, output}; }

/// The mean of output a less that of output b.
inline Goal difference(Index a, Index b) { return {Goal::Kind::mean, 0, a, b}; }

}  // namespace goals

/// A goal's best estimate, and an interval that holds its true value about 19 times in 20. An end
/// is infinite where the runs cannot bound it.
struct Answer {
  double value = 0;
  double low = 0;
  double high = 0;
  /// The interval is narrow enough to act on. For a probability, it is no wider than the value or
  /// its complement. For the other goals, it is within half of the output's standard deviation, or
  /// of the value's distance from the mean if that is more.
  bool supported = true;

  /// The larger distance from the value to an end.
  [[nodiscard]] double error() const { return std::max(value - low, high - value); }
};

namespace detail {

inline void check_goal(const Goal& goal, const Matrix& outputs) {
  for (const Index output : {goal.output, std::max<Index>(goal.subtracted, 0)}) {
    require(output >= 0 && output < outputs.cols(), "goal: there is no output ", output, " among ",
            outputs.cols());
  }
  const double level = goal.level;
  if (goal.kind == Goal::Kind::quantile) {
    require(is_finite(level) && level > 0 && level < 1, "q: must be between 0 and 1, got ", level);
  }
  require(!is_nan(level), "goal: its level is NaN");
  if (goal.kind != Goal::Kind::power_mean) return;
  require(is_usable(level) && level > 0, "m: must be positive, got ", level);
  Index node = 0;
  const double least = outputs.col(goal.output).minCoeff(&node);
  require(least >= 0, "a power mean needs outputs of 0 or more, but node ", node, " has ", least);
}

}  // namespace detail
}  // namespace collocus
