// The search that builds, refines and repairs a kernel rule: add the best candidate, then swap.
#pragma once

#include <algorithm>
#include <collocus/quadrature/active_set.hpp>
#include <utility>
#include <vector>

namespace collocus::detail {

/// The first `paid` candidates are runs that were already made. They may carry weight or not, and
/// do not count toward the `budget` of new nodes. Weights stay positive after every step.
class Greedy {
 public:
  Greedy(const Objective& objective, Eigen::ArrayXd open, Index paid, Index budget)
      : objective_(&objective),
        set_(objective, paid + budget),
        paid_(paid),
        budget_(budget),
        open_(std::move(open)) {}

  /// Adds nodes until the budget is spent, or no candidate lowers the discrepancy.
  void fill() {
    const Index most_steps = 30 * (paid_ + budget_ + 10);  // Steps that drop nodes are repeated.
    for (Index step = 0; step < most_steps; ++step) {
      report("choosing nodes", set_.size(), paid_ + budget_);
      Eigen::ArrayXd gain = gains(set_.residual(), set_.schur());
      Index best = 0;
      const bool is_free = paid_ > 0 && gain.head(paid_).maxCoeff(&best) > 0;
      if (!is_free && (spent() >= budget_ || gain.maxCoeff(&best) <= 0)) return;
      add_and_drop(best);
    }
  }

  /// Offers each new node's place to a better candidate, until none improves or `trials` are used.
  void improve(Index trials) {
    std::vector<Label> order;
    bool improved = true;
    for (Index trial = 0; trial < trials; ++trial) {
      report("swapping nodes", trial, trials);
      if (order.empty()) {
        if (!std::exchange(improved, false) || spent() == 0) return;
        std::copy_if(nodes().begin(), nodes().end(), std::back_inserter(order),
                     [&](Label c) { return c >= paid_; });
      }
      const Index position =
          std::find(nodes().begin(), nodes().end(), order.back()) - nodes().begin();
      order.pop_back();
      if (position < set_.size() && try_swap(position)) improved = true;
    }
  }

  [[nodiscard]] const std::vector<Label>& nodes() const { return set_.nodes(); }
  [[nodiscard]] const Vector& weights() const { return weights_; }

  [[nodiscard]] Index spent() const {
    return std::count_if(nodes().begin(), nodes().end(), [&](Label c) { return c >= paid_; });
  }

 private:
  /// How far each candidate would lower the objective, or 0 if it would get no positive weight.
  template <class Residual, class Schur>
  [[nodiscard]] Eigen::ArrayXd gains(const Residual& residual, const Schur& schur) const {
    return open_ * residual.array().max(0.0).square() /
           schur.array().max(objective_->nugget.array());
  }

  void add(Index c) {
    set_.add(c);
    open_[c] = 0;
  }

  void remove(const ActiveSet::Removal& removal) {
    open_[nodes()[removal.position]] = 1;
    set_.remove(removal);
  }

  /// Lawson and Hanson's step: walks from the old weights toward the new best ones, and drops each
  /// node whose weight reaches zero on the way.
  void add_and_drop(Index c) {
    if (set_.schur()[c] < objective_->nugget[c] / 2) {  // Only rounding takes it below the nugget.
      open_[c] = 0;
      return;
    }
    add(c);
    weights_.conservativeResizeLike(Vector::Zero(set_.size()));
    while (set_.size() > 0) {
      const Vector best = set_.weights();
      if (best.minCoeff() > 0) {
        weights_ = best;
        return;
      }
      Index first = 0;
      const double step =
          (best.array() <= 0)
              .select(weights_.array() / (weights_ - best).array().max(1 / largest_value), 2)
              .minCoeff(&first);
      weights_ += step * (best - weights_);
      const bool is_newcomer = nodes()[first] == c;
      remove(set_.consider_removing(first));
      if (is_newcomer) open_[c] = 0;  // Rounding again; trying it twice would cycle.
      weights_[first] = weights_[set_.size()];
      weights_.conservativeResize(set_.size());
    }
  }

  bool try_swap(Index position) {
    constexpr int attempts = 64;  // At finding a candidate that keeps every weight positive.
    constexpr double worthwhile = 1.01;
    const ActiveSet::Removal removal = set_.consider_removing(position);
    const Vector residual = set_.residual() + removal.coefficient * removal.overlap;
    const Vector schur = set_.schur() + removal.overlap.cwiseAbs2();
    Eigen::ArrayXd gain = gains(residual, schur);
    for (int attempt = 0; attempt < attempts; ++attempt) {
      Index c = 0;
      if (gain.maxCoeff(&c) <= worthwhile * removal.coefficient * removal.coefficient) return false;
      gain[c] = 0;
      if (schur[c] < objective_->nugget[c] / 2) continue;
      const double weight = residual[c] / schur[c];
      Vector after = weights_ - (weight * set_.displaced_by(c)) +
                     ((weight * removal.overlap[c]) - removal.coefficient) * removal.displaced;
      after[position] = weight;
      if (after.minCoeff() <= 0) continue;
      remove(removal);
      after[position] = after[set_.size()];
      weights_ = after.head(set_.size());
      add_and_drop(c);
      return true;
    }
    return false;
  }

  const Objective* objective_;
  ActiveSet set_;
  Index paid_;
  Index budget_;
  Eigen::ArrayXd open_;  ///< 1 for candidates that may be added, else 0.
  Vector weights_;
};

}  // namespace collocus::detail
