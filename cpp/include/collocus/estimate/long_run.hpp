// The variance of the mean of a series whose successive values are dependent: its spectral density
// at frequency zero (Heidelberger and Welch 1981). A cycle, such as the day or the year, is a line
// in the spectrum. It repeats and so is not chance, and it is taken out first.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <collocus/core/checks.hpp>
#include <collocus/core/triangular.hpp>
#include <utility>

namespace collocus::detail {

/// The power of a series at some number of cycles over its length. For independent values, its mean
/// is the variance of their mean.
inline double power_at(const Vector& series, double cycles) {
  const double n = real(series.size());
  const double twice_cosine = 2 * std::cos(2 * pi * cycles / n);
  double last = 0;  // Goertzel's recurrence.
  double before = 0;
  for (const double x : series) before = std::exchange(last, x + (twice_cosine * last) - before);
  return std::max((last * last) + (before * before) - (twice_cosine * last * before), 0.0) /
         (n * n);
}

/// White noise plus a first-order autoregression, fitted by Whittle's (1953) likelihood.
struct Spectrum {
  Array density;  ///< At 1, 2, ... cycles.
  double at_zero = 0;
  double likelihood = -largest_value;

  /// `counted` is 1 at the frequencies to fit, and 0 at the others.
  Spectrum(const Array& powers, const Array& counted) {
    const Index m = powers.size();
    const double count = counted.sum();
    const auto folded = [&](double cycles) {
      return std::sin(pi * std::min(cycles / real(2 * m), 0.5));
    };
    const Array squares =
        Array::NullaryExpr(m, [&](Index j) { return std::pow(folded(real(j + 1)), 2); });
    consider(powers, counted, Array::Ones(m), 1, 0);
    // A slow part must earn its two parameters (Akaike's criterion). A table cannot show a memory
    // longer than itself, so the corner lies at one cycle or more.
    for (Index square = 1; square < m * m; square *= 2) {
      const double corner = std::sqrt(real(square));
      const Array slow = (1 + (squares / std::pow(folded(corner), 2))).inverse();
      for (int halvings = 0; std::ldexp(slow[m - 1], halvings) < 100; ++halvings) {
        const double white = std::ldexp(1.0, -halvings);
        consider(powers, counted, slow + white, 1 + white, std::min(2.0, count));
      }
    }
  }

 private:
  void consider(const Array& powers, const Array& counted, const Array& shape, double peak,
                double cost) {
    const double level = ((counted * powers / shape).sum() / counted.sum()) + 1e-200;
    const double fit = -(counted * (level * shape).log()).sum() - cost;
    if (fit <= likelihood) return;
    likelihood = fit;
    density = level * shape;
    at_zero = level * peak;
  }
};

/// Removes the sinusoid, near the given whole number of cycles, that fits the series best.
inline void remove_cycle(Vector& series, Index whole_cycles) {
  const Index n = series.size();
  const auto without = [&](double cycles) {
    const Array angles = Array::LinSpaced(n, 0, 2 * pi * cycles * real(n - 1) / real(n));
    Matrix waves(n, 3);
    waves << Vector::Ones(n), angles.cos(), angles.sin();
    Matrix factor = waves.transpose() * waves + (1e-9 * Matrix::Identity(3, 3));
    Vector coefficients = waves.transpose() * series;
    if (!factor_in_place(factor)) return series;
    solve_factored(factor, coefficients);
    return Vector(series - waves * coefficients);
  };
  // Less than a whole cycle cannot be told from a drift.
  double low = std::max(real(whole_cycles) - 0.6, 1.0);
  double high = real(whole_cycles) + 0.6;
  for (int step = 0; step < 20; ++step) {  // Narrows the frequency to a thousandth of a cycle.
    const double third = (high - low) / 3;
    if (without(low + third).squaredNorm() < without(high - third).squaredNorm())
      high -= third;
    else
      low += third;
  }
  series = without((low + high) / 2);
}

/// The standard error of the mean of two or more independent values.
inline double independent_error(const Vector& values) {
  const Index n = values.size();
  return (values.array() - values.mean()).matrix().stableNorm() / std::sqrt(real(n * (n - 1)));
}

/// The standard error of the mean of a series of two values or more.
inline double long_run_error(Vector series) {
  constexpr int most_cycles = 12;  // A day and a year, with their harmonics and side bands.
  constexpr Index shortest = 32;   // With fewer values, dependence cannot be measured.
  const Index n = series.size();
  series.array() -= series[0];
  series.array() -= series.mean();
  const double size = series.stableNorm();
  if (size == 0) return 0;
  if (n < shortest) return independent_error(series);
  series /= size;
  const Index m = n / 2;
  const auto powers_of = [&](const Vector& x) {
    return Array(Array::NullaryExpr(m, [&](Index j) { return power_at(x, real(j + 1)); }));
  };
  Array counted = Array::Ones(m);
  Array powers = powers_of(series);
  Spectrum spectrum(powers, counted);
  // By chance, a sinusoid gains this much log likelihood at some frequency about 1 time in 100.
  const double by_chance = std::log(100 * real(m));
  for (int cycle = 0; cycle < most_cycles; ++cycle) {
    // A line stands out from the spectrum. A strong one bends the spectrum toward itself, though,
    // so the greatest power is tried too.
    std::array<Index, 2> lines{};
    (counted * powers / spectrum.density).maxCoeff(lines.data());
    (counted * powers).maxCoeff(&lines[1]);
    const bool found = std::any_of(lines.begin(), lines.end(), [&](Index line) {
      Vector rest = series;
      remove_cycle(rest, line + 1);
      Array others = counted;
      others[line] = 0;
      const Array left = powers_of(rest);
      const Spectrum after(left, others);
      if (after.likelihood - std::log(after.density[line]) < spectrum.likelihood + by_chance)
        return false;
      series = rest;
      counted = others;
      powers = left;
      spectrum = after;
      return true;
    });
    if (!found) break;
  }
  return size * std::sqrt(spectrum.at_zero);
}

/// The standard error of the mean of value(0), ..., value(n - 1), where n is 2 or more. They are a
/// time series, unless they come in two or more independent `blocks`.
template <class Value>
double series_error(Index n, Index blocks, const Value& value) {
  constexpr Index most_batches = 1'024;  // Their means keep every slow change.
  const Index batches = std::min(n, blocks > 0 ? blocks : most_batches);
  const double first = value(0);
  // A value that two batches share is split between them, so that each is exactly as long.
  Vector means = Vector::Zero(batches + 1);
  for (Index i = 0; i < n; ++i) {
    const double x = value(i) - first;
    const Index batch = i * batches / n;
    const Index inside = std::min(batches, ((batch + 1) * n) - (i * batches));
    means[batch] += x * (real(inside) / real(n));
    means[batch + 1] += x * (real(batches - inside) / real(n));
  }
  return blocks > 0 ? independent_error(means.head(batches)) : long_run_error(means.head(batches));
}

}  // namespace collocus::detail
