// A sparse polynomial trend, chosen from the runs, as in polynomial-chaos kriging (Schobi, Sudret
// and Wiart 2015). Terms are added and then pruned by least squares (Friedman 1991), and judged by
// a prior that charges for each choice made, so that a large pool of terms earns no credit by luck.
#pragma once

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <collocus/core/triangular.hpp>
#include <set>
#include <utility>
#include <vector>

namespace collocus::detail {

/// The coordinates that a term multiplies together, in ascending order.
using Monomial = std::vector<Label>;

inline Vector monomial_at(const Monomial& term, const Matrix& coordinates) {
  Vector values = Vector::Ones(coordinates.rows());
  for (const Label j : term) values.array() *= coordinates.col(j).array();
  return values;
}

/// log C(n, r). Unlike std::lgamma, it is safe on several threads.
inline double log_choose(double n, Index r) {
  double sum = 0;
  for (Index i = 0; i < r; ++i) sum += std::log((n - real(i)) / real(i + 1));
  return sum;
}

/// Minus the log prior of a set of terms in d coordinates: which coordinates it uses, and then
/// which of their terms of each degree (Scott and Berger 2010).
inline double selection_cost(const std::vector<Monomial>& terms, Index d) {
  constexpr double term_cost = 0.3;  // A geometric prior on each count, with a mean of about 3.
  std::set<Label> used;
  std::vector<Index> counts;
  for (const Monomial& term : terms) {
    used.insert(term.begin(), term.end());
    counts.resize(std::max(counts.size(), term.size() + 1));
    ++counts[term.size()];
  }
  double cost = log_choose(real(d), length(used)) + (term_cost * real(length(terms)));
  double possible = 1;
  for (Index degree = 1; degree < length(counts); ++degree) {
    possible *= real(length(used) + degree - 1) / real(degree);
    cost += 1 + log_choose(possible, counts[degree]);
  }
  return cost;
}

struct Trend {
  std::vector<Monomial> terms;  ///< Beside the constant.
  std::vector<double> scales;   ///< Give each term a mean square of 1 on the runs.
  double cost = 0;              ///< See selection_cost.
  double residual = 1;          ///< The mean square that least squares left, for each freedom.

  [[nodiscard]] Matrix at(const Matrix& coordinates) const {
    Matrix values(coordinates.rows(), 1 + length(terms));
    values.col(0).setOnes();
    for (Index t = 0; t < length(terms); ++t) {
      values.col(1 + t) = monomial_at(terms[t], coordinates) * scales[t];
    }
    return values;
  }

  /// The log evidence for the trend plus white noise on k runs of variance 1, roughly.
  [[nodiscard]] double score(Index k) const {
    const double q = real(length(terms));
    return (-0.5 * (real(k - 1) - q) * std::log(residual)) - (0.5 * q * std::log(real(k))) - cost;
  }
};

class TrendSearch {
 public:
  /// `values` have variance 1.
  TrendSearch(const Matrix& coordinates, const Vector& values)
      : z_(&coordinates),
        values_(values.array() - values.mean()),
        basis_(Vector::Constant(values.size(), 1 / std::sqrt(real(values.size())))) {
    constexpr Index first_pool = 300;
    // Every term of the lowest degrees, then only the children of chosen terms.
    offer_children({});
    const Index d = coordinates.cols();
    for (Index degree = 2, begin = 0; degree <= most_degree; ++degree) {
      const Index end = length(pool_);
      if (log_choose(real(d + degree), degree) > std::log(first_pool)) break;
      for (; begin < end; ++begin) offer_children(Monomial(pool_[begin].term));
    }
    for (Label j = 0; j < d; ++j) offer({j, j});
  }

  [[nodiscard]] Trend best() { return prune(grow()); }

 private:
  static constexpr Index most_degree = 8;
  static constexpr Index most_terms = 60;
  static constexpr double rounding = 1e-28;  // The least mean square that a fit can be known to.

  struct Candidate {
    Monomial term;
    Vector rest;  ///< What the chosen terms leave of it, scaled by its own length.
  };

  void offer(Monomial term) {
    if (length(term) > most_degree || !offered_.insert(term).second) return;
    Vector column = monomial_at(term, *z_).stableNormalized();
    column -= basis_ * (basis_.transpose() * column);
    pool_.push_back({std::move(term), std::move(column)});
  }

  void offer_children(const Monomial& parent) {
    for (Label j = 0; j < z_->cols(); ++j) {
      Monomial child = parent;
      child.insert(std::upper_bound(child.begin(), child.end(), j), j);
      offer(std::move(child));
    }
  }

  /// Forward selection, past the best fit, since a later term may be what makes the earlier pay.
  std::vector<Monomial> grow() {
    constexpr double independent = 1e-10;  // The least share of a term that is worth fitting.
    constexpr double degree_cost = 0.5;    // Settles near ties in favour of the simpler term.
    const Index k = values_.size();
    std::vector<Monomial> chosen;
    Vector rest = values_;
    while (length(chosen) < std::min({most_terms, 3 * k / 5, k - 4}) &&
           rest.squaredNorm() > rounding * real(k)) {
      const Candidate* best = nullptr;
      double best_gain = -largest_value;
      const double total = rest.squaredNorm();
      for (const Candidate& candidate : pool_) {
        const double size = candidate.rest.squaredNorm();
        if (size < independent) continue;
        const double along = candidate.rest.dot(rest);
        const double left = std::max(1 - (along * along / (size * total)), independent);
        const double gain =
            (-0.5 * real(k - length(chosen)) * std::log(left)) -
            (degree_cost * std::log(2 + real(z_->cols())) * real(length(candidate.term)));
        if (gain > best_gain) best = &candidate;
        best_gain = std::max(best_gain, gain);
      }
      if (best == nullptr) break;
      chosen.push_back(best->term);
      const Vector unit = (best->rest - basis_ * (basis_.transpose() * best->rest)).normalized();
      basis_.conservativeResize(Eigen::NoChange, basis_.cols() + 1);
      basis_.rightCols(1) = unit;
      rest -= unit * unit.dot(rest);
      for (Candidate& candidate : pool_) candidate.rest -= unit * unit.dot(candidate.rest);
      offer_children(chosen.back());
    }
    return chosen;
  }

  /// Backward elimination, which keeps the best set that it passes.
  [[nodiscard]] Trend prune(const std::vector<Monomial>& terms) const {
    const Index k = values_.size();
    Trend trend{terms, {}};
    for (const Monomial& term : terms) {
      trend.scales.push_back(std::sqrt(real(k)) / monomial_at(term, *z_).stableNorm());
    }
    const Matrix all = trend.at(*z_);
    const Matrix products = all.transpose() * all;
    const Labels every_column = first_labels(all.cols());
    std::vector<Label> kept(every_column.begin(), every_column.end());
    Trend best{{}, {}, 0, (values_.squaredNorm() / real(k - 1)) + rounding};
    while (length(kept) > 1) {
      Matrix factor = products(kept, kept);
      Index weakest = length(kept) - 1;
      if (factor_in_place(factor)) {
        const Matrix columns = all(every, kept);
        Vector rest = values_;
        Vector coefficients = Vector::Zero(length(kept));
        for (int pass = 0; pass < 2; ++pass) {
          Vector step = columns.transpose() * rest;
          solve_factored(factor, step);
          coefficients += step;
          rest.noalias() -= columns * step;
        }
        trend.residual = (rest.squaredNorm() / real(k - length(kept))) + rounding;
        trend.cost = selection_cost(trend.terms, z_->cols());
        if (trend.score(k) > best.score(k)) best = trend;
        const Vector loss = coefficients.cwiseAbs2().cwiseQuotient(
            lower_inverse(factor).colwise().squaredNorm().transpose());
        loss.tail(weakest).minCoeff(&weakest);
        ++weakest;
      }
      kept.erase(kept.begin() + weakest);
      trend.terms.erase(trend.terms.begin() + weakest - 1);
      trend.scales.erase(trend.scales.begin() + weakest - 1);
    }
    return best;
  }

  const Matrix* z_;
  Vector values_;
  Matrix basis_;  ///< Orthonormal, spanning the constant and the chosen terms.
  std::set<Monomial> offered_;
  std::vector<Candidate> pool_;
};

}  // namespace collocus::detail
