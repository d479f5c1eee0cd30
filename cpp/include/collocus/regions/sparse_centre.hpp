// A quick guess at a sparse polytope's analytic centre, in the caller's own variables.
//
// This is the infeasible primal-dual interior-point method (Kojima, Megiddo and Mizuno 1993) with
// no objective. It certifies nothing. It says where the centre is, how wide each variable is there,
// and which rows seem to leave no room, so that the certified steps have little left to search.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/regions/normal_equations.hpp>
#include <utility>
#include <vector>

namespace collocus::detail {

struct RoughCentre {
  Vector point;                 ///< Empty unless the centre was reached.
  Vector widths;                ///< How far each variable could move alone there, by the barrier.
  std::vector<Label> squeezed;  ///< Inequalities that seem to leave no room, in order.

  [[nodiscard]] bool is_reached() const { return point.size() > 0; }
};

/// Whether the dense search would be slow, and E E' has few enough entries to be worth forming.
inline bool is_large_and_sparse(const LinearSystem& system) {
  constexpr Index least_variables = 200;  // The dense search takes some 20 ms there.
  if (system.variables < least_variables) return false;
  Array counts = Array::Zero(system.variables);
  for (const LinearRow& row : system.rows) {
    if (row.terms.size() < 2) continue;
    for (const Term& term : row.terms) ++counts[term.column];
  }
  return counts.square().sum() < real(system.variables * system.variables);
}

class SparseCentreSearch {
 public:
  /// `tight` are inequalities proven to be equalities.
  SparseCentreSearch(const LinearSystem& system, const std::vector<Label>& tight)
      : variables_(system.variables),
        guessed_(guessed_scales(system)),
        point_(system.variables),
        scales_(system.variables) {
    std::vector<bool> is_equality(system.rows.size());
    std::fill(is_equality.begin() + system.inequalities, is_equality.end(), true);
    for (const Label row : tight) is_equality[row] = true;
    start_within_bounds(system, is_equality);
    for (Label i = 0; i < length(system.rows); ++i) {
      if (system.rows[i].terms.size() < 2) continue;
      rows_.push_back(system.rows[i]);
      if (!is_equality[i]) add_slack_variable(i);
    }
  }

  RoughCentre run() {
    constexpr int most_steps = 300;           // Genome-scale networks take under 100.
    constexpr double least_residual = 1e-16;  // Of the first. The data's own rounding is no less.
    constexpr double stalled = 1e-4;          // A share of the Newton move.
    constexpr double near_centre = 0.02;      // The share of a slack that a step may still change.
    NormalEquations equations(rows_, length(point_));
    // The dense search takes a hundred steps of over n^3 products, though each is far quicker.
    if (equations.work() > std::pow(real(variables_), 3) / 100) return {};
    double residual = 1;
    double marked = 1;
    // Once the equalities hold, centring takes a few steps. Beyond that, rounding is shaking some
    // slack, and the point is as good a start as it will become.
    constexpr int most_centring = 20;
    int centring = 0;
    for (int step = 0; step < most_steps && (residual == 0 || residual > least_residual); ++step) {
      report("finding the centre", step, step + 20);
      const ExtendedVector move = newton_move(equations);
      double change = 0;
      for (Bound& bound : bounds_) {
        bound.loss = -bound.sign * move[bound.variable].value() / bound.slack;
        if (!is_finite(bound.loss)) return {};
        change = std::max({change, std::abs(bound.loss), std::abs((bound.slack * bound.dual) - 1)});
      }
      const double share = take(move);
      if (change < near_centre || (residual == 0 && ++centring > most_centring)) return centre();
      if (share < stalled) break;
      residual *= 1 - share;
      if (residual >= marked / window) continue;
      marked = residual;
      for (Bound& bound : bounds_) bound.older = std::exchange(bound.old, bound.slack);
    }
    return {{}, {}, squeezed()};
  }

 private:
  /// Slacks are noted each time that the residual has fallen by this factor.
  static constexpr double window = 1e2;

  /// sign * (the variable - its limit) = slack > 0.
  struct Bound {
    Label row;
    Label variable;
    double sign;
    double slack;
    double dual = 1 / slack;
    double loss = 0;  ///< The share of the slack that the last Newton move would use up.
    double old = slack;
    double older = slack;
  };

  void start_within_bounds(const LinearSystem& system, const std::vector<bool>& is_equality) {
    struct Limit {
      double value;
      Label row = -1;
    };
    std::vector<Limit> lows(variables_, {-largest_value});
    std::vector<Limit> highs(variables_, {largest_value});
    for (Label i = 0; i < length(system.rows); ++i) {
      if (system.rows[i].terms.size() != 1) continue;
      const auto [j, coefficient] = system.rows[i].terms[0];
      const double limit = system.rows[i].right / coefficient;
      if ((is_equality[i] || coefficient < 0) && limit > lows[j].value) lows[j] = {limit, i};
      if ((is_equality[i] || coefficient > 0) && limit < highs[j].value) highs[j] = {limit, i};
    }
    for (Label j = 0; j < variables_; ++j) {
      const double low = lows[j].value;
      const double high = highs[j].value;
      scales_[j] = std::clamp((high - low) / 2, 0.0, guessed_[j]);
      const double place = std::min(std::max(0.0, low + scales_[j]), high - scales_[j]);
      point_[j] = place;
      const auto add = [&](Label row, double sign, double slack) {
        if (row < 0) return;
        if (scales_[j] > 0) {
          bounds_.push_back({row, j, sign, std::max(slack, scales_[j])});
        } else if (!is_equality[row]) {
          pinched_.push_back(row);
        }
      };
      add(lows[j].row, 1, place - low);
      add(highs[j].row, -1, high - place);
    }
  }

  /// Makes the last row an equality, with a new variable that is positive.
  void add_slack_variable(Label source) {
    double size = std::abs(shortfall(rows_.back()).value());
    for (const Term& term : rows_.back().terms)
      size = std::max(size, std::abs(term.value) * scales_[term.column]);
    if (size == 0) size = 1;  // Its variables are all fixed, so any start will do.
    const auto variable = static_cast<Label>(point_.size());
    rows_.back().terms.push_back({variable, 1});
    bounds_.push_back({source, variable, 1, size});
    point_.emplace_back(size);
    scales_.push_back(size);
  }

  [[nodiscard]] Extended shortfall(const LinearRow& row) const {
    Extended left = row.right;
    for (const Term& term : row.terms) left -= term.value * point_[term.column];
    return left;
  }

  /// Towards the point that meets the equalities, and at which each slack times its dual is 1.
  ExtendedVector newton_move(NormalEquations& equations) const {
    constexpr double unbounded = 1e4;  // The width of a variable with no bound, in its scales.
    Vector weights = Vector::Zero(length(point_));
    ExtendedVector move(point_.size());
    for (const Bound& bound : bounds_) {
      weights[bound.variable] += bound.dual / bound.slack;
      move[bound.variable] += bound.sign / bound.slack;
    }
    for (Index j = 0; j < length(point_); ++j) {
      weights[j] = weights[j] > 0 ? 1 / weights[j] : std::pow(unbounded * scales_[j], 2);
      move[j] = move[j] * weights[j];
    }
    equations.factorise(weights);
    for (int pass = 0; pass < 2; ++pass) {  // The second is iterative refinement.
      ExtendedVector missing(rows_.size());
      for (Index i = 0; i < length(rows_); ++i) {
        missing[i] = shortfall(rows_[i]);
        for (const Term& term : rows_[i].terms) missing[i] -= term.value * move[term.column];
      }
      const ExtendedVector y = equations.solve(std::move(missing));
      for (Index i = 0; i < length(rows_); ++i) {
        for (const Term& term : rows_[i].terms)
          move[term.column] += y[i] * term.value * weights[term.column];
      }
    }
    return move;
  }

  /// Goes as far along the move as keeps slacks and duals well above zero, and returns that share.
  double take(const ExtendedVector& move) {
    constexpr double most_used = 0.9;
    const auto dual_gain = [](const Bound& b) { return (1 / (b.slack * b.dual)) - 1 + b.loss; };
    double primal = most_used;
    double dual = most_used;
    for (const Bound& bound : bounds_) {
      primal = std::max(primal, bound.loss);
      dual = std::max(dual, -dual_gain(bound));
    }
    const double share = most_used / primal;
    for (Bound& bound : bounds_) {
      bound.dual *= 1 + (most_used / dual * dual_gain(bound));
      bound.slack *= 1 - (share * bound.loss);
    }
    for (Index j = 0; j < length(point_); ++j) point_[j] += share * move[j];
    return share;
  }

  /// A hidden equality's slack falls as fast as the residual, and any other slack settles.
  [[nodiscard]] std::vector<Label> squeezed() const {
    std::vector<Label> rows = pinched_;
    for (const Bound& bound : bounds_) {
      if (bound.slack * std::sqrt(window) < bound.older) rows.push_back(bound.row);
    }
    std::sort(rows.begin(), rows.end());
    return rows;
  }

  [[nodiscard]] RoughCentre centre() {
    Vector curvatures = Vector::Zero(length(point_));
    for (const Bound& bound : bounds_) curvatures[bound.variable] += std::pow(bound.slack, -2);
    for (const LinearRow& row : rows_) {
      const Label slack = row.terms.back().column;
      if (slack < variables_) continue;
      for (Index k = 0; k + 1 < length(row.terms); ++k)
        curvatures[row.terms[k].column] += curvatures[slack] * std::pow(row.terms[k].value, 2);
    }
    std::sort(pinched_.begin(), pinched_.end());
    RoughCentre found{Vector(variables_), Vector(variables_), pinched_};
    for (Index j = 0; j < variables_; ++j) {
      found.point[j] = point_[j].value();
      found.widths[j] = curvatures[j] > 0 ? 1 / std::sqrt(curvatures[j]) : guessed_[j];
    }
    const bool usable = is_usable(found.point.cwiseAbs().sum() + found.widths.sum());
    return usable && found.widths.minCoeff() > 0 ? found : RoughCentre{};
  }

  Index variables_;
  Vector guessed_;
  std::vector<LinearRow> rows_;  ///< Equalities, on the variables and then the slack variables.
  std::vector<Bound> bounds_;
  std::vector<Label> pinched_;  ///< Bounds that meet or cross.
  ExtendedVector point_;
  std::vector<double> scales_;  ///< Zero for a fixed variable.
};

}  // namespace collocus::detail
