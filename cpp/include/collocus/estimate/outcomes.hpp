// The value of a goal under draws of a surrogate.
//
// A draw over every row would cost too much. So the prediction stands at every row, and a draw
// departs from it only at a sample of the rows that matter to the goal, each weighted to stand for
// others: the difference estimator of survey sampling (Sarndal, Swensson and Wretman 1992).
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/core/order.hpp>
#include <collocus/estimate/goals.hpp>
#include <collocus/surrogate/candidates.hpp>
#include <utility>
#include <vector>

namespace collocus::detail {

/// Values in ascending order, with the mass up to and including each.
struct Cumulative {
  std::vector<double> values;
  std::vector<double> below;

  Cumulative() = default;

  Cumulative(const Vector& x, const Vector& mass) {
    long double sum = 0;  // A probability of 1e-5 must survive ten million additions.
    for (const Label i : ascending(x.data(), x.size())) {
      values.push_back(x[i]);
      below.push_back(static_cast<double>(sum += mass[i]));
    }
  }

  [[nodiscard]] double up_to(double x) const {
    const Index count = std::upper_bound(values.begin(), values.end(), x) - values.begin();
    return count == 0 ? 0 : below[count - 1];
  }

  /// The least value with at least the mass q at or below it, or else the greatest value.
  [[nodiscard]] double quantile(double q) const {
    return values[std::lower_bound(below.begin(), below.end() - 1, q - rounding) - below.begin()];
  }

  static constexpr double rounding = 1e-12;  // So that a level reached exactly is not missed.
};

/// One output's prediction at every row.
struct Prediction {
  Vector values;
  const Vector* mass;
  double mean;
  double unit;  ///< The largest distance from the mean, in which squares cannot overflow.
  double deviation;
  Cumulative sorted{};  ///< Only if quantiles are wanted.

  Prediction(Vector predicted, const Vector& masses, bool with_quantiles)
      : values(std::move(predicted)),
        mass(&masses),
        mean(values[0] + masses.dot((values.array() - values[0]).matrix())),
        unit(std::max((values.array() - mean).abs().maxCoeff(),
                      (1e-16 * std::abs(mean)) + (1 / largest_value))),
        deviation(unit *
                  std::sqrt(masses.dot(((values.array() - mean) / unit).square().matrix()))) {
    if (with_quantiles) sorted = Cumulative(values, masses);
  }

  /// Outputs as shares of the largest prediction, to the power m. Any below zero count as zero.
  [[nodiscard]] Array powers(const Array& y, double m) const {
    constexpr double largest_log = 600;
    return (m * (y / (std::abs(mean) + unit)).max(1e-300).log())
        .min(largest_log)
        .max(-largest_log)
        .exp();
  }

  /// For a moment, how much it moves with the output at rows that have these values, up to a
  /// factor.
  [[nodiscard]] Array sensitivity(const Goal& goal, const Array& y) const {
    if (goal.kind == Goal::Kind::deviation) return (y - mean) / unit;
    if (goal.kind == Goal::Kind::power_mean && goal.level > 1) return powers(y, goal.level - 1);
    return Array::Ones(y.size());
  }

  /// For the other goals, the value that it matters which side of a row is on.
  [[nodiscard]] double threshold(const Goal& goal) const {
    if (goal.kind == Goal::Kind::quantile) return sorted.quantile(goal.level);
    if (goal.kind == Goal::Kind::exceedance)
      return std::clamp(goal.level, -largest_value, largest_value);
    return goal.kind == Goal::Kind::maximum ? values.maxCoeff() : values.minCoeff();
  }

  /// How likely rows are to be on the wrong side of a threshold, up to a factor. Its tails are
  /// heavier than a normal law's, like those of the draws.
  static Array closeness(const Array& y, const Array& deviations, double threshold, double reach) {
    const Array z = ((y - threshold).abs() / (reach * deviations).max(1 / largest_value)).min(1e30);
    return (deviations > 0).select((1 + z.square()).square().square().inverse(), 0.0);
  }

  /// How much each row adds to the doubt about a goal, with a mean of about 1 over the mass.
  [[nodiscard]] Array relevance(const Goal& goal, const Array& deviations) const {
    constexpr double reach = 6;  // The widest draws stray about this many standard deviations.
    Array result = goal.is_moment()
                       ? ((sensitivity(goal, values).abs() +
                           (goal.kind == Goal::Kind::deviation ? deviation / unit : 0)) *
                          (deviations / unit).min(1e100))
                             .eval()
                       : closeness(values, deviations, threshold(goal), reach);
    // An extreme hangs on single rows, however light they are.
    if (goal.is_extreme()) result /= mass->array().max(1e-100);
    return (result / std::max(mass->dot(result.matrix()), 1 / largest_value)).max(1e-100);
  }
};

/// A share of the mass of which the runs say nothing, all put at one of the output's limits.
struct Unknown {
  double share = 0;
  double limit = 0;
  bool above = false;
};

class Outcomes {
 public:
  /// `draws` has a column for each draw, at the `sampled` positions with their `weights`.
  Outcomes(const Prediction& prediction, const Labels& sampled, const Vector& weights, Matrix draws)
      : prediction_(&prediction),
        sampled_(&sampled),
        weights_(&weights),
        predicted_(prediction.values(sampled)),
        draws_(std::move(draws)) {}

  /// The goal's value under each draw.
  [[nodiscard]] Array of(const Goal& goal, const Unknown& unknown = {}) {
    const double share = unknown.share;
    const auto blend = [&](const Array& known, double other) {
      return share > 0 ? ((1 - share) * known + (share * other)).eval() : known;
    };
    const Prediction& p = *prediction_;
    switch (goal.kind) {
      case Goal::Kind::mean:
        return blend(p.mean + total([&](const Array& y) -> Array { return y - p.mean; }),
                     unknown.limit);
      case Goal::Kind::deviation: {
        const Array shift = total([&](const Array& y) -> Array { return (y - p.mean) / p.unit; });
        const Array squares = total(
            [&](const Array& y) -> Array { return ((y - p.mean) / p.unit).square().min(1e200); });
        const Array known = p.unit * (squares - shift.square()).max(0.0).sqrt();
        if (share == 0 || !unknown.above) return known * std::sqrt(1 - share);
        return known + (std::sqrt(share) * std::abs(unknown.limit - p.mean));
      }
      case Goal::Kind::power_mean: {
        const double m = goal.level;
        const double top = std::abs(p.mean) + p.unit;
        const Array known = total([&](const Array& y) { return p.powers(y, m); });
        return blend(known, std::pow(std::max(unknown.limit, 0.0) / top, m))
            .unaryExpr([&](double x) { return top * std::pow(std::max(x, 0.0), 1 / m); });
      }
      case Goal::Kind::exceedance: {
        const Array known =
            total([&](const Array& y) -> Array { return (y > goal.level).cast<double>(); });
        // The masses sum to 1 only up to rounding, and a certainty must be exact.
        const double all = p.mass->dot(Array::Ones(p.values.size()).matrix().eval());
        return blend((known / all).max(0.0).min(1.0), unknown.limit > goal.level ? 1 : 0);
      }
      case Goal::Kind::quantile: {
        const double q = (goal.level - (unknown.above ? 0 : share)) / (1 - share);
        return q > 0 && q < 1 ? quantiles(q) : Array::Constant(draws_.cols(), unknown.limit);
      }
      default:
        return extremes(goal.kind == Goal::Kind::maximum, unknown);
    }
  }

 private:
  /// The mean of f(output) under each draw.
  template <class Function>
  [[nodiscard]] Array total(const Function& f) const {
    const double whole = prediction_->mass->dot(f(prediction_->values).matrix());
    const Array before = f(predicted_);
    return Array::NullaryExpr(draws_.cols(), [&](Index d) {
      return whole + weights_->dot((f(draws_.col(d)) - before).matrix());
    });
  }

  [[nodiscard]] Array extremes(bool greatest, const Unknown& unknown) const {
    if (unknown.share > 0 && unknown.above == greatest)
      return Array::Constant(draws_.cols(), unknown.limit);
    const double sign = greatest ? 1 : -1;
    Vector others = sign * prediction_->values;
    others(*sampled_).setConstant(-largest_value);
    return sign * (sign * draws_).colwise().maxCoeff().array().max(others.maxCoeff());
  }

  /// Each draw's distribution function is the prediction's, less the sampled rows' predictions,
  /// plus their draws.
  [[nodiscard]] Array quantiles(double q) {
    if (moved_.empty()) {
      const Vector mass = (Vector(2 * weights_->size()) << -*weights_, *weights_).finished();
      for (Index d = 0; d < draws_.cols(); ++d) {
        moved_.emplace_back((Vector(mass.size()) << predicted_, draws_.col(d)).finished(), mass);
      }
    }
    const Cumulative& whole = prediction_->sorted;
    return Array::NullaryExpr(draws_.cols(), [&](Index d) {
      const Cumulative& moved = moved_[d];
      // The first step at which the level is reached, unless an unsampled row reaches it before.
      Index low = 0;
      for (Index high = length(moved.values); low < high;) {
        const Index middle = (low + high) / 2;
        const double x = moved.values[middle];
        if (whole.up_to(x) + moved.up_to(x) < q - Cumulative::rounding)
          low = middle + 1;
        else
          high = middle;
      }
      double x = whole.quantile(q - (low > 0 ? moved.below[low - 1] : 0));
      if (low < length(moved.values) &&
          (x > moved.values[low] || (low > 0 && x <= moved.values[low - 1]) ||
           q - (low > 0 ? moved.below[low - 1] : 0) > 1))
        x = moved.values[low];
      return x;
    });
  }

  const Prediction* prediction_;
  const Labels* sampled_;
  const Vector* weights_;
  Vector predicted_;
  Matrix draws_;
  std::vector<Cumulative> moved_;
};

}  // namespace collocus::detail
