// Exact motion under a spring and a constant force, reflecting at a polytope's facets.
//
// It is the dynamics of Pakman and Paninski (2014), without their inverse cosine for each facet.
// With the frequency w, a time t is measured by its span u = 2 tan(w t / 2) / w. The path is then
// rational in u, and a facet is hit at the root of a quadratic. With no spring, u is t.
#pragma once

#include <cmath>
#include <collocus/walks/polytope_walks.hpp>
#include <memory>
#include <utility>

namespace collocus::detail {

/// A point that moves with the acceleration force - stiffness y.
class Orbit {
 public:
  Orbit(std::shared_ptr<const Facets> facets, const Vector& start, const Vector& force)
      : at(std::move(facets), start),
        velocity(start.size()),
        force_(force.cast<float>()),
        push_(at.facets->a * force_) {}

  /// Moves on for a time below half a period, and counts the bounces. It gives up after `most`.
  Index fly(double time, double stiffness, Index most) {
    const Facets& facets = *at.facets;
    const double frequency = std::sqrt(stiffness);
    auto left =
        static_cast<float>(frequency > 0 ? 2 * std::tan(frequency * time / 2) / frequency : time);
    stiffness_ = static_cast<float>(stiffness);
    rate_.noalias() = facets.a * velocity;
    Hit hit = next_hit(Arc(0, 0), 0, rate_.data());
    Index bounces = 0;
    for (; hit.urgency * left > 1 && bounces <= most; ++bounces) {
      const float span = 1 / hit.urgency;
      const Arc arc(span, stiffness_);
      const Index i = hit.facet;
      const float pull = push_[i] + (stiffness_ * (at.slack[i] - facets.b[i]));
      const float kick = -2 * ((arc.cosine * rate_[i]) + (arc.sine * pull));
      if (facets.gram.size() == 0) column_.noalias() = facets.a * facets.normals.col(i);
      move(arc);
      velocity += kick * facets.normals.col(i);
      left = (left - span) / (1 + (stiffness_ * left * span / 4));
      hit = next_hit(arc, kick, facets.gram.size() > 0 ? &facets.gram(0, i) : column_.data());
      if (bounces % 1'024 == 1'023) poll();
    }
    move(Arc(left, stiffness_));
    return bounces;
  }

  /// Works out the slacks, which a flight leaves stale. False if rounding has led outside.
  bool lands() { return at.facets->slacks_at(at.y, at.slack); }

  /// Of a flight and its landing.
  [[nodiscard]] double work(Index bounces) const {
    const Facets& facets = *at.facets;
    const double bounce = (2 * facets.pass_work()) + (real(velocity.size()) / 4) +
                          (facets.gram.size() > 0 ? 0 : facets.product_work());
    return (2 * facets.product_work()) + (real(bounces + 1) * bounce);
  }

  Position at;
  Floats velocity;

 private:
  /// cos(w t), sin(w t) / w and (1 - cos(w t)) / w^2.
  struct Arc {
    float sine;
    float versine;
    float cosine;

    Arc(float span, float stiffness)
        : sine(span / (1 + (stiffness * span * span / 4))),
          versine(sine * span / 2),
          cosine(1 - (stiffness * versine)) {}
  };

  void move(Arc arc) {
    float* const y = at.y.data();
    float* const v = velocity.data();
    const float* const force = force_.data();
    const float stiffness = stiffness_;
    for (Index j = 0, d = velocity.size(); j < d; ++j) {
      const float acceleration = force[j] - (stiffness * y[j]);
      y[j] += (arc.sine * v[j]) + (arc.versine * acceleration);
      v[j] = (arc.cosine * v[j]) + (arc.sine * acceleration);
    }
  }

  /// Moves the slacks along an arc, adds `kick` times `column` to the rates at which they shrink,
  /// and finds the next facet. One over its span is the greater root of slack x^2 - rate x + c.
  Hit next_hit(Arc arc, float kick, const float* column) {
    using P = Pack<float>;
    const P zero = P::all(0);
    const P stiffness = P::all(stiffness_);
    P most = zero;
    P where = zero;
    P lanes = P::lanes();
    float* const slacks = at.slack.data();
    float* const rates = rate_.data();
    const float* const bounds = at.facets->b.data();
    const float* const pushes = push_.data();
    for (Index k = 0, end = rate_.size(); k < end; k += P::size, lanes = lanes + P::all(P::size)) {
      const P bound = P::load(bounds + k);
      const P push = P::load(pushes + k);
      const P old_slack = P::load(slacks + k);
      const P old_rate = P::load(rates + k);
      const P old_pull = multiply_add(stiffness, old_slack - bound, push);
      const P used = multiply_add(P::all(arc.sine), old_rate, P::all(arc.versine) * old_pull);
      const P slack = greater(old_slack - used, P::all(least_slack));
      const P turned = multiply_add(P::all(arc.cosine), old_rate, P::all(arc.sine) * old_pull);
      const P rate = multiply_add(P::all(kick), P::load(column + k), turned);
      slack.store(slacks + k);
      rate.store(rates + k);
      const P twice_c =
          multiply_add(stiffness, multiply_add(P::all(-0.5F), slack, bound), zero - push);
      const P square = (rate * rate) - ((slack + slack) * twice_c);
      const P root = square_root(greater(square, P::all(least_slack)));
      // Of the two forms of the root, each lane takes the one in which nothing cancels.
      const P found = if_less(zero, rate, rate + root, twice_c) /
                      if_less(zero, rate, slack + slack, rate - root);
      const P urgency = if_less(zero, square, found, zero);
      where = if_less(most, urgency, lanes, where);
      most = greater(most, urgency);
    }
    const float urgency = most.largest();
    return {urgency, static_cast<Index>(if_less(most, P::all(urgency), zero, where).largest())};
  }

  Floats force_;
  Floats push_;  ///< The force along each facet's normal.
  Floats rate_;
  Floats column_;
  float stiffness_ = 0;
};

}  // namespace collocus::detail
