// Solving E W E' y = r for one sparse matrix E and many diagonal weights W.
//
// This is the up-looking LDL' factorisation (Davis 2005) in minimum degree order. Eigen's own
// cannot be cancelled, and cannot skip the pivots of dependent rows (Wright 1999).
#pragma once

#include <Eigen/OrderingMethods>
#include <algorithm>
#include <collocus/core/extended.hpp>
#include <collocus/regions/polytope.hpp>
#include <utility>
#include <vector>

namespace collocus::detail {

/// The weights are squared widths, and a network's widths span twelve orders of magnitude.
using ExtendedVector = std::vector<Extended>;

class NormalEquations {
 public:
  NormalEquations(const std::vector<LinearRow>& rows, Index variables)
      : order_(minimum_degree_order(rows, variables)),
        columns_(variables),
        patterns_(rows.size()),
        factor_(rows.size()),
        inverse_pivots_(rows.size()) {
    for (Label k = 0; k < order_.size(); ++k) {
      rows_.push_back(rows[order_[k]].terms);
      for (const Term& term : rows_.back()) columns_[term.column].push_back({k, term.value});
    }
    find_patterns();
  }

  /// The products that one factorisation takes.
  [[nodiscard]] double work() const { return work_; }

  void factorise(const Vector& weights) {
    // A pivot this small beside its diagonal entry is rounding, so its row depends on others.
    constexpr double least_pivot = 100 * Extended::epsilon;
    ExtendedVector row(rows_.size());
    for (Label k = 0; k < length(rows_); ++k) {
      if (k % 16 == 0) poll();
      for_products(k, [&](Label i, const Term& own, double other) {
        row[i] += Extended(weights[own.column]) * own.value * other;
      });
      const Extended diagonal = std::exchange(row[k], 0);
      Extended pivot = diagonal;
      factor_[k].clear();
      for (const Label i : patterns_[k]) {
        const Extended entry = std::exchange(row[i], 0);
        for (const Entry& below : factor_[i]) row[below.row] -= below.value * entry;
        factor_[i].push_back({k, entry * inverse_pivots_[i]});
        pivot -= entry * factor_[i].back().value;
      }
      inverse_pivots_[k] = pivot.value() > least_pivot * diagonal.value() ? pivot.inverse() : 0;
    }
  }

  /// The entries for dependent rows are zero.
  [[nodiscard]] ExtendedVector solve(ExtendedVector right) const {
    ExtendedVector y(right.size());
    for (Index k = 0; k < length(y); ++k) y[k] = right[order_[k]];
    for (Index k = 0; k < length(y); ++k) {
      for (const Entry& below : factor_[k]) y[below.row] -= below.value * y[k];
    }
    for (Index k = length(y) - 1; k >= 0; --k) {
      Extended sum = y[k] * inverse_pivots_[k];
      for (const Entry& below : factor_[k]) sum -= below.value * y[below.row];
      right[order_[k]] = y[k] = sum;
    }
    return right;
  }

 private:
  struct Entry {
    Label row;
    Extended value;
  };

  static Labels minimum_degree_order(const std::vector<LinearRow>& rows, Index variables) {
    if (rows.empty()) return {};
    std::vector<Eigen::Triplet<double>> cells;
    for (Label i = 0; i < length(rows); ++i) {
      for (const Term& term : rows[i].terms) cells.emplace_back(i, term.column, 1);
    }
    Eigen::SparseMatrix<double> pattern(length(rows), variables);
    pattern.setFromTriplets(cells.begin(), cells.end());
    const Eigen::SparseMatrix<double> square = pattern * pattern.transpose();
    Eigen::AMDOrdering<Label>::PermutationType permutation;
    Eigen::AMDOrdering<Label>()(square, permutation);
    return permutation.indices();
  }

  /// Visits each term of row k with each coefficient of its variable in rows i <= k.
  template <class Visit>
  void for_products(Label k, const Visit& visit) const {
    for (const Term& own : rows_[k]) {
      for (const auto& [i, value] : columns_[own.column]) {
        if (i > k) break;
        visit(i, own, value);
      }
    }
  }

  /// The nonzeros of a row of L are the paths up the elimination tree from those of E E'.
  void find_patterns() {
    std::vector<Label> parent(rows_.size(), -1);
    std::vector<Label> seen_by(rows_.size(), -1);
    std::vector<Index> heights(rows_.size());
    for (Label k = 0; k < length(rows_); ++k) {
      poll();
      seen_by[k] = k;
      for_products(k, [&](Label i, const Term& /*own*/, double /*other*/) {
        for (; std::exchange(seen_by[i], k) != k; i = parent[i]) {
          if (parent[i] < 0) parent[i] = k;
          patterns_[k].push_back(i);
          work_ += real(++heights[i]);
        }
      });
      std::sort(patterns_[k].begin(), patterns_[k].end());
    }
  }

  Labels order_;
  std::vector<std::vector<Term>> rows_;     ///< Of E, in that order.
  std::vector<std::vector<Term>> columns_;  ///< Of E; each term names its row.
  std::vector<std::vector<Label>> patterns_;
  std::vector<std::vector<Entry>> factor_;  ///< The columns of L, below the diagonal.
  ExtendedVector inverse_pivots_;
  double work_ = 0;
};

}  // namespace collocus::detail
