// Numbers of about 32 digits, each the unevaluated sum of two doubles (Dekker 1971).
//
// Under -ffast-math they may keep only the digits of one double, so no verdict may rest on them.
#pragma once

#include <cmath>
#include <utility>

namespace collocus::detail {

class Extended {
 public:
  static constexpr double epsilon = 0x1p-104;

  Extended(double value = 0) : high_(value) {}  // NOLINT(misc-explicit-constructor)

  [[nodiscard]] double value() const { return high_; }

  Extended operator-() const { return {-high_, -low_}; }
  Extended& operator+=(Extended other) { return *this = *this + other; }
  Extended& operator-=(Extended other) { return *this = *this + -other; }

  /// The error is below epsilon times the terms, though not always times their sum.
  friend Extended operator+(Extended a, Extended b) {
    const double sum = a.high_ + b.high_;
    const double from_b = sum - a.high_;
    return normalised(sum, ((a.high_ - (sum - from_b)) + (b.high_ - from_b)) + (a.low_ + b.low_));
  }

  friend Extended operator*(Extended a, Extended b) {
    const double product = a.high_ * b.high_;
    return normalised(product, product_error(a.high_, b.high_, product) +
                                   ((a.high_ * b.low_) + (a.low_ * b.high_)));
  }

  /// By one Newton step from the inverse in double precision.
  [[nodiscard]] Extended inverse() const {
    const Extended first = 1 / high_;
    return first + (first * (Extended(1) + -(first * *this)));
  }

 private:
  Extended(double high, double low) : high_(high), low_(low) {}

  static Extended normalised(double large, double small) {
    const double sum = large + small;
    return {sum, small - (sum - large)};
  }

  static double product_error(double a, double b, double product) {
#if defined(FP_FAST_FMA) || defined(__FMA__) || defined(__aarch64__)
    return std::fma(a, b, -product);
#else
    const auto halves = [](double x) {
      const double spread = (0x1p27 + 1) * x;
      const double high = spread - (spread - x);
      return std::pair(high, x - high);
    };
    const auto [a_high, a_low] = halves(a);
    const auto [b_high, b_low] = halves(b);
    return (((a_high * b_high) - product) + (a_high * b_low) + (a_low * b_high)) + (a_low * b_low);
#endif
  }

  double high_;
  double low_ = 0;
};

}  // namespace collocus::detail
