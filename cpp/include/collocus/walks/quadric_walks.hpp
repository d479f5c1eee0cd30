// The walks on a feasible set. Both keep the uniform law whether or not the set is convex.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/walks/billiard.hpp>
#include <collocus/walks/quadrics.hpp>
#include <limits>
#include <memory>
#include <utility>
#include <vector>

namespace collocus::detail {

/// Velocities are drawn from N(0, C) and reflect in C's metric, which keeps their law. The walk
/// never leaves the piece of the set in which it starts.
template <class T>
class QuadricBilliard final : public Billiard {
 public:
  using Table = BilliardTable<T>;
  using Values = typename Table::Values;

  QuadricBilliard(std::shared_ptr<const Table> table, const Vector& start, Flight flight)
      : Billiard(start, flight),
        table_(std::move(table)),
        pencil_(*table_),
        noise_(start.size()),
        x_(Values::Zero(table_->covariance.rows())),
        v_(x_),
        urgency_(table_->lower.size() + x_.size()) {}

  void advance(Index steps, Random& random) override {
    x_.head(point.size()) = point.cast<T>();
    for (Index step = 0; step < steps; ++step) {
      before_ = x_;
      const Index bounces = fly(static_cast<T>(draw_time(random)), random);
      if (bounces > most_bounces()) x_ = before_;
      adapt(bounces);
      work += table_->pass_work() + (real(table_->axes.size()) / 16);
      if (bounces > 100) poll();
    }
    end_ = x_.head(point.size()).template cast<double>();
    if (table_->set.contains(end_)) point = end_;  // Rounding can carry a path just outside.
    work += table_->set.work();
  }

 private:
  Index fly(T left, Random& random) {
    normals().fill(noise_, random);
    v_.head(point.size()).noalias() = table_->axes * noise_;
    pencil_.place(x_);
    pencil_.turn(0, v_);
    Index bounces = 0;
    for (; bounces <= most_bounces(); ++bounces) {
      Index wall = 0;
      const T urgency = next_wall(wall);
      if (urgency * left <= 1) break;
      const T time = 1 / urgency;
      left -= time;
      x_ += time * v_;
      if (const Index j = wall - table_->lower.size(); j >= 0) {
        const T amount = -2 * v_[j] / table_->covariance(j, j);
        v_ += amount * table_->covariance.col(j);
        if (table_->nudges.size() > 0) {
          pencil_.nudge(time, amount, table_->nudges.col(j).data());
          work += table_->nudge_work();
          continue;
        }
      } else {
        reflect(wall);
      }
      pencil_.turn(time, v_);
      work += table_->pass_work();
    }
    x_ += left * v_;
    return bounces;
  }

  /// Walls are numbered by quadric, and then by variable for the sides of the prior.
  T next_wall(Index& wall) {
    using P = Pack<T>;
    const P zero = P::all(0);
    const Index quadrics = table_->lower.size();
    for (Index e = 0; e < quadrics; e += P::size) {
      const P value = P::load(&pencil_.value[e]);
      const P slope = P::load(&pencil_.slope[e]);
      const P bend = P::load(&pencil_.bend[e]);
      greater(exit_urgency(P::load(&table_->upper[e]) - value, slope, bend),
              exit_urgency(value - P::load(&table_->lower[e]), zero - slope, zero - bend))
          .store(&urgency_[e]);
    }
    const P one = P::all(1);
    for (Index j = 0; j < x_.size(); j += P::size) {
      const P x = P::load(&x_[j]);
      const P v = P::load(&v_[j]);
      const P slack = if_less(v, zero, one + x, one - x);
      (greater(v, zero - v) / greater(slack, P::all(static_cast<T>(1e-18))))
          .store(&urgency_[quadrics + j]);
    }
    const T most = urgency_.maxCoeff();
    const Index last = quadrics + point.size() - 1;
    const P nearly = P::all(most * (1 - std::numeric_limits<T>::epsilon()));
    for (wall = 0; wall + P::size <= last && !any_less(nearly, P::load(&urgency_[wall]));)
      wall += P::size;
    while (wall < last && urgency_[wall] != most) ++wall;
    return most;
  }

  void reflect(Index wall) {
    const auto& covariance = table_->covariance;
    const Quadric& quadric = table_->quadrics[wall];
    const Labels& at = quadric.variables;
    const Index curved = table_->groups[wall / Pack<T>::size].curved ? at.size() : 0;
    push_.setZero(x_.size());
    T speed = 0;
    T size = 0;
    for (Index i = 0; i < at.size(); ++i) {
      const double* column = quadric.form.col(i + 1).data();
      double half_gradient = column[0];
      for (Index j = 0; j < curved; ++j) half_gradient += column[j + 1] * x_[at[j]];
      noise_[i] = static_cast<T>(half_gradient);
      push_ += noise_[i] * covariance.col(at[i]);
      speed += noise_[i] * v_[at[i]];
    }
    for (Index i = 0; i < at.size(); ++i) size += noise_[i] * push_[at[i]];
    if (size > 0) v_ -= (2 * speed / size) * push_;
  }

  std::shared_ptr<const Table> table_;
  Pencil<T> pencil_;
  Values noise_;  ///< Also holds a wall's normal.
  Values x_;      ///< Padded with zeros to whole registers, like v_.
  Values v_;
  Values urgency_;
  Values before_;
  Values push_;
  Vector end_;
};

/// The random walk of Li, Hegde, Oreluk, Packard and Frenklach: each move is to a uniform point on
/// all the pieces of a chord. A step is d moves, in random directions or along each axis of the
/// frame.
class QuadricChords final : public Walk {
 public:
  using Table = QuadricTable<double>;

  QuadricChords(std::shared_ptr<const Table> table, const Vector& start, bool along_axes)
      : Walk(start),
        table_(std::move(table)),
        pencil_(*table_),
        along_axes_(along_axes),
        noise_(start.size()) {}

  void advance(Index steps, Random& random) override {
    const Index d = point.size();
    Vector x = point;
    for (Index step = 0; step < steps; ++step) {
      pencil_.place(x);
      double time = 0;
      for (Index j = 0; j < d; ++j) {
        if (along_axes_) {
          v_ = table_->axes.col(j);
        } else {
          normals_.fill(noise_, random);
          v_.noalias() = table_->axes * noise_;
        }
        pencil_.turn(time, v_);
        time = draw_on_chord(x, random.uniform());
        x += time * v_;
      }
    }
    if (table_->set.contains(x)) point = x;
    work += table_->set.work() +
            (real(steps * d) * (table_->pass_work() + (8 * real(table_->lower.size())) +
                                (along_axes_ ? 0 : real(d * d) / 8)));
  }

 private:
  /// Notes the times at which slope t + bend t^2 is above `slack`.
  void forbid(double slack, double slope, double bend) {
    if (std::max((slope + (bend * low_)) * low_, (slope + (bend * high_)) * high_) < slack &&
        bend >= 0)
      return;
    slack = std::max(slack, 0.0);
    const double square = (slope * slope) + (4 * bend * slack);
    if (square <= 0) return;
    const double half = (slope + std::copysign(std::sqrt(square), slope)) / 2;
    const double near = slack / half;
    const double other = bend == 0 ? std::copysign(largest_value, slope) : -half / bend;
    if (bend > 0) {
      low_ = std::max(low_, std::min(near, other));
      high_ = std::min(high_, std::max(near, other));
    } else if (std::min(near, other) < high_ && std::max(near, other) > low_) {
      gaps_.emplace_back(std::min(near, other), std::max(near, other));
    }
  }

  double draw_on_chord(const Vector& x, double u) {
    const auto up = v_.array() / (1 - x.array()).max(1e-18);
    const auto down = -v_.array() / (1 + x.array()).max(1e-18);
    high_ = 1 / up.max(down).maxCoeff();
    low_ = 1 / up.min(down).minCoeff();
    gaps_.clear();
    for (Index e = 0; e < table_->lower.size(); ++e) {
      forbid(table_->upper[e] - pencil_.value[e], pencil_.slope[e], pencil_.bend[e]);
      forbid(pencil_.value[e] - table_->lower[e], -pencil_.slope[e], -pencil_.bend[e]);
    }
    gaps_.emplace_back(high_, largest_value);
    std::sort(gaps_.begin(), gaps_.end());
    // Each gap gives way to the piece of the chord before it.
    double total = 0;
    double reached = low_;
    for (auto& gap : gaps_) {
      const double end = std::max(reached, gap.first);
      total += end - reached;
      const double next = std::max(reached, gap.second);
      gap = {total, end};
      reached = next;
    }
    const double target = u * total;
    const auto piece = std::find_if(gaps_.begin(), gaps_.end() - 1,
                                    [&](const auto& gap) { return gap.first >= target; });
    return piece->second - (piece->first - target);
  }

  std::shared_ptr<const Table> table_;
  Pencil<double> pencil_;
  bool along_axes_;
  Normals normals_;
  Vector noise_;
  Vector v_;
  double low_ = 0;
  double high_ = 0;
  std::vector<std::pair<double, double>> gaps_;
};

/// A billiard in the frame's metric. It runs in single precision, at twice the speed, unless the
/// set is anywhere too thin for that to resolve. It reflects only off `walls`, if they are given.
inline Plan quadric_billiard(const FeasibleSet& set, const Frame& frame, Flight flight,
                             const FeasibleSet* walls = nullptr) {
  constexpr double resolved = 1e-3;
  const Frame same = Frame::identity(set.dimensions);
  if (flight.time > 0.5 && frame.inverse().axes.rowwise().norm().maxCoeff() < 1 / resolved) {
    const auto coarse = std::make_shared<const BilliardTable<float>>(set, frame.axes, walls);
    if ((coarse->upper.array() - coarse->lower.array() > static_cast<float>(resolved)).all())
      return plan_for<QuadricBilliard<float>>("billiard", same, coarse, flight);
  }
  return plan_for<QuadricBilliard<double>>(
      "billiard", same, std::make_shared<const BilliardTable<double>>(set, frame.axes, walls),
      flight);
}

}  // namespace collocus::detail
