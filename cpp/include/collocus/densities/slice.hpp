// Slice sampling (Neal 2003) along the chords of a polytope. It needs no gradient and no tuning.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/densities/density.hpp>
#include <collocus/walks/facets.hpp>
#include <memory>
#include <utility>

namespace collocus::detail {

/// Shrinks [low, high] toward 0 until height(t) is within a slice through `height_now`, and gives
/// that t. The last call was then for it. If the interval shrinks to nothing, it gives 0.
template <class Height>
double shrink_to_slice(double low, double high, double height_now, const Height& height,
                       Random& random) {
  constexpr int most_tries = 200;
  const double level = height_now - std::log(random.uniform());
  for (int tries = 0; tries < most_tries; ++tries) {
    const double t = low + ((high - low) * random.uniform());
    if (height(t) <= level) return t;
    (t < 0 ? low : high) = t;
  }
  return 0;
}

/// A slice move in the logarithm of the distance from the frame's centre, whose Jacobian is that
/// distance to the power d. It comes back from a heavy tail at once, where local moves would
/// linger. `height` is the potential at the walk's point, and follows it.
inline void rescale(Walk& walk, double& height, const Facets& facets, const Potential& potential,
                    Random& random) {
  constexpr double window = 4;
  if (facets.exact_b.minCoeff() <= 0) return;
  const double gauge = (facets.exact_a * walk.point).cwiseQuotient(facets.exact_b).maxCoeff();
  if (gauge <= 0 || gauge >= 1) return;
  const double ahead = window * random.uniform();
  double found = 0;
  const double logarithm = shrink_to_slice(
      ahead - window, std::min(ahead, -std::log(gauge)), height,
      [&](double t) {
        walk.work += potential.work;
        found = potential.at(std::exp(t) * walk.point, nullptr);
        return found - (real(walk.point.size()) * t);
      },
      random);
  if (logarithm == 0) return;
  walk.point *= std::exp(logarithm);
  height = found;
}

struct Slicing {
  bool along_axes = true;  ///< Or else in random directions.
  /// The share of moves that search the whole chord. Those cost more calls, but they cope with any
  /// scale, reach far into heavy tails, and can cross to another mode.
  double whole_chords = 0.125;
};

/// A step is as many moves as there are dimensions. It works in double precision, since its first
/// frame may be far wider than the density. Where the density is zero it moves freely.
class SliceWalk final : public Walk {
 public:
  SliceWalk(std::shared_ptr<const Facets> facets, Vector start,
            std::shared_ptr<const Potential> potential, Slicing slicing)
      : Walk(std::move(start)),
        facets_(std::move(facets)),
        potential_(std::move(potential)),
        slicing_(slicing),
        height_(potential_->at(point, nullptr)) {}

  void advance(Index steps, Random& random) override {
    const RowMatrix& a = facets_->exact_a;
    const Index d = point.size();
    for (Index step = 0; step < steps; ++step) {
      slack_ = facets_->exact_b - a * point;
      for (Index j = 0; j < d; ++j) {
        if (slicing_.along_axes) {
          direction_ = Vector::Unit(d, j);
          rate_ = a.col(j);
        } else {
          direction_ = Vector::NullaryExpr(d, [&] { return random.normal(); }).normalized();
          rate_.noalias() = a * direction_;
        }
        slack_ -= move(random) * rate_;
      }
      if (potential_->unknown_tails) rescale(*this, height_, *facets_, *potential_, random);
      work += real(a.size()) * (slicing_.along_axes ? 2 : 2 + (real(d) / 6));
      poll();
    }
  }

 private:
  /// One move along the direction. Gives how far it went.
  double move(Random& random) {
    constexpr double window = 8;  // Holds most slices of a law with variance 1.
    const auto urgency = rate_.array() / slack_.array().max(1 / largest_value);
    double low = 1 / std::min(urgency.minCoeff(), -1 / largest_value);
    double high = 1 / std::max(urgency.maxCoeff(), 1 / largest_value);
    if (random.uniform() > slicing_.whole_chords) {
      const double ahead = window * random.uniform();
      low = std::max(low, ahead - window);
      high = std::min(high, ahead);
    }
    double found = 0;
    const double time = shrink_to_slice(
        low, high, height_,
        [&](double t) {
          work += potential_->work;
          candidate_ = point + (t * direction_);
          return found = potential_->at(candidate_, nullptr);
        },
        random);
    if (time == 0) return 0;
    point.swap(candidate_);
    height_ = found;
    return time;
  }

  std::shared_ptr<const Facets> facets_;
  std::shared_ptr<const Potential> potential_;
  Slicing slicing_;
  double height_;  ///< The potential at the point.
  Vector slack_;
  Vector direction_;
  Vector rate_;
  Vector candidate_;
};

}  // namespace collocus::detail
