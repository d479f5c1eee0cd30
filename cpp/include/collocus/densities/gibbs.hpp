// Gibbs sampling of a Gaussian within a polytope: an exact draw along each axis in turn.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/densities/gaussian.hpp>
#include <collocus/walks/polytope_walks.hpp>
#include <memory>
#include <utility>

namespace collocus::detail {

/// A draw from the density exp(-slope t - precision t^2 / 2) on [low, high], which holds 0. The
/// precision may be zero. It is by rejection from a uniform, a normal or an exponential law (Robert
/// 1995), chosen so that a third of the candidates or more pass.
inline double truncated_normal(double slope, double precision, double low, double high,
                               Random& random) {
  constexpr int most_tries = 200;  // So many fail only if a number is NaN.
  constexpr double gentle = 2;     // A fall of the log-density over the interval.
  constexpr double tail = 0.25;    // In standard deviations.
  const auto energy = [&](double t) { return t * (slope + (precision * t / 2)); };
  const auto passes = [&](double excess) {
    const double u = random.uniform();
    return u < 1 - excess || u < std::exp(-excess);
  };
  const double rise_at_low = slope + (precision * low);
  const double rise_at_high = -slope - (precision * high);
  const double rise = std::max(rise_at_low, rise_at_high);  // Inward, from the likelier end.
  const double end = rise_at_low > rise_at_high ? low : high;
  const double least = energy(rise >= 0 ? end : -slope / precision);
  const double width = high - low;
  const bool flat = std::max(energy(low), energy(high)) - least < gentle;
  const double root = flat ? 0 : std::sqrt(precision);
  for (int tries = 0; tries < most_tries; ++tries) {
    if (flat) {
      const double t = low + (width * random.uniform());
      if (passes(energy(t) - least)) return t;
    } else if (rise < tail * root) {
      const double t = (random.normal() - (slope / root)) / root;
      if (low < t && t < high) return t;
    } else {
      const double touch = 2 / (rise + std::sqrt((rise * rise) + (4 * precision)));
      const double depth = -std::log(random.uniform()) * touch;
      if (depth < width && passes(precision * (depth - touch) * (depth - touch) / 2))
        return rise_at_low > rise_at_high ? low + depth : high - depth;
    }
  }
  return 0;
}

/// A step is one sweep over the axes of the frame.
class GibbsWalk final : public Walk {
 public:
  GibbsWalk(const std::shared_ptr<const Facets>& facets, const Vector& start,
            std::shared_ptr<const QuadraticForm> form)
      : Walk(start), at_(facets, start), form_(std::move(form)) {}

  void advance(Index steps, Random& random) override {
    const Facets& facets = *at_.facets;
    const Index d = point.size();
    const float* last = facets.a.data();
    float time = 0;
    y_ = at_.y.cast<double>();
    for (Index step = 0; step < steps; ++step) {
      for (Index j = 0; j < d; ++j) {
        const float* next = &facets.a(0, j);
        const Chord chord = chord_ends(at_.slack, time, std::exchange(last, next), next);
        time = static_cast<float>(
            truncated_normal(form_->slope[j] + form_->precision.col(j).dot(y_),
                             form_->precision(j, j), 1 / chord.behind, 1 / chord.ahead, random));
        y_[j] += time;
      }
    }
    at_.y = y_.cast<float>();
    work += real(steps * d) * (facets.pass_work() + 30 + (real(d) / 8));
    at_.settle(*this);
  }

 private:
  Position at_;
  std::shared_ptr<const QuadraticForm> form_;
  Vector y_;
};

}  // namespace collocus::detail
