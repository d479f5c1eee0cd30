// A polytope in the variables that its equalities leave free.
//
// Equalities are removed by substitution rather than by an orthogonal basis, so that the free
// variables stay the user's own and sparse constraints stay sparse.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/core/dense.hpp>
#include <collocus/regions/certificate.hpp>
#include <collocus/regions/tracked.hpp>
#include <numeric>
#include <utility>
#include <vector>

namespace collocus::detail {

/// The inequalities a z <= b that remain, on the free variables.
struct Inequalities {
  std::vector<Label> rows;  ///< Where each is in the caller's system.
  Matrix a;
  Vector b;
  Vector b_sizes;  ///< What the rounding in each entry of b is proportional to.
};

/// An inequality and its weight in a sum.
using Weighted = std::pair<Label, Tracked>;

class FlatSet {
 public:
  /// The `scales` are the variables' rough sizes. `tight` are inequalities proven to be equalities.
  FlatSet(const LinearSystem& system, Vector scales, const std::vector<Label>& tight = {})
      : system_(&system),
        scales_(std::move(scales)),
        solved_(system.variables),
        solved_by_(system.variables, -1),
        free_(system.variables) {
    std::iota(free_.begin(), free_.end(), 0);
    std::vector<Label> equalities(length(system.rows) - system.inequalities);
    std::iota(equalities.begin(), equalities.end(), static_cast<Label>(system.inequalities));
    equalities.insert(equalities.end(), tight.begin(), tight.end());
    impose(std::move(equalities));
  }

  [[nodiscard]] const LinearSystem& system() const { return *system_; }
  [[nodiscard]] const Vector& scales() const { return scales_; }
  [[nodiscard]] const std::vector<Label>& free() const { return free_; }

  /// x = origin + basis * (the free variables).
  [[nodiscard]] Vector origin() const {
    return Vector::NullaryExpr(
        length(solved_), [&](Index v) { return is_solved(v) ? solved_[v].constant.value() : 0.0; });
  }
  [[nodiscard]] Matrix basis() const {
    Matrix result = Matrix::Zero(length(solved_), length(free_));
    std::vector<Index> place(solved_.size());
    for (Index k = 0; k < length(free_); ++k) {
      place[free_[k]] = k;
      result(free_[k], k) = 1;
    }
    for (const Label v : solved_columns_) {
      if (v % 64 == 0) poll();
      const SparseTrackedRow& value = solved_[v];
      for (Index k = 0; k < length(value.columns); ++k) {
        if (!is_solved(value.columns[k]))
          result(v, place[value.columns[k]]) = value.values[k].value();
      }
    }
    return result;
  }

  /// Makes these rows equalities. Short rows go first, which keeps the others short.
  void impose(std::vector<Label> rows) {
    std::sort(rows.begin(), rows.end(), [&](Label i, Label k) {
      return std::pair(system_->rows[i].terms.size(), i) <
             std::pair(system_->rows[k].terms.size(), k);
    });
    for (Index k = 0; k < length(rows); ++k) {
      report("solving the equalities", k, length(rows));
      substitute(rows[k]);
    }
    require(origin().unaryExpr(&is_usable).all(),
            "the equalities put a variable beyond 1e300; check their scale");
  }

  /// A row's slack b - a x, with a coefficient for each free variable.
  [[nodiscard]] TrackedRow slack(Label row) const {
    TrackedRow whole = slack_of(row);
    if (length(free_) == system_->variables) return whole;
    eliminate(whole, [&](Label j) { return !is_solved(j); });
    TrackedRow compact(free_.size() + 1, whole.back());
    for (Index k = 0; k < length(free_); ++k) compact[k] = whole[free_[k]];
    return compact;
  }

  /// Adds the equalities that cancel the solved variables in a sum of rows.
  [[nodiscard]] Certificate certificate(const std::vector<Weighted>& sum,
                                        const std::vector<bool>& is_tight) const {
    TrackedRow whole(system_->variables + 1);
    std::vector<Multiplier> multipliers;
    for (const auto& [row, weight] : sum) {
      multipliers.push_back({row, weight.value(), is_tight[row]});
      for (const Term& term : system_->rows[row].terms)
        whole[term.column].add_product(weight, Tracked(-term.value), coefficient_rounding);
    }
    eliminate(whole, [&](Label j) { return is_solved(j); });
    return with_equalities(std::move(multipliers), whole, 1);
  }

  /// Without rows that say nothing, and with only the tightest of parallel rows. Throws if a row
  /// that the equalities decide is broken.
  [[nodiscard]] Inequalities inequalities() const {
    const Index m = system_->inequalities;
    const Index d = length(free_);
    require(d <= max_dimensions, "the equalities leave ", d, " dimensions, above the limit of ",
            max_dimensions);
    check_size(m);
    RowMatrix a(m, d);
    Vector b(m);
    Vector b_sizes(m);
    parallel_for(
        m,
        [&](Index i) {
          const TrackedRow row = slack(static_cast<Label>(i));
          for (Index k = 0; k < d; ++k) a(i, k) = -row[k].value();
          b[i] = row.back().value();
          b_sizes[i] = std::max(std::abs(b[i]), is_own_bound(i) ? 0 : row.back().drift());
        },
        m * system_->variables > 100'000);
    std::vector<Label> rows;
    for (Label i = 0; i < m; ++i) {
      if (!is_finite(b_sizes[i] + a.row(i).cwiseAbs().sum())) throw ill_conditioned();
      if ((a.row(i).array() != 0).any()) {
        rows.push_back(i);
      } else if (b[i] < 0) {
        check_decided(i, in_all_columns(i));
      }
    }
    rows = tightest(a, b, std::move(rows));
    Matrix kept(length(rows), d);
    parallel_blocks(
        length(rows), 64,
        [&](Index begin, Index size) {
          for (Index i = begin; i < begin + size; ++i) kept.row(i) = a.row(rows[i]);
        },
        kept.size() > 100'000);
    return {rows, std::move(kept), b(rows), b_sizes(rows)};
  }

  /// Throws if this many rows on the free variables are too many to hold as a dense matrix.
  void check_size(Index rows) const {
    require(rows * length(free_) <= max_reduced_coefficients, "A: ", rows, " inequalities times ",
            free_.size(), " dimensions is above the limit of ", max_reduced_coefficients);
  }

  /// Whether the equalities leave a row's slack at exactly zero.
  [[nodiscard]] bool implies_tight(Label row) const {
    const TrackedRow entries = slack(row);
    return std::all_of(entries.begin(), entries.end(),
                       [](const Tracked& t) { return t.is_zero(); });
  }

  /// Whether a row bounds one free variable, so that no elimination has touched it.
  [[nodiscard]] bool is_own_bound(Index row) const {
    const std::vector<Term>& terms = system_->rows[row].terms;
    return terms.size() == 1 && !is_solved(terms[0].column);
  }

 private:
  [[nodiscard]] bool is_solved(Index variable) const { return solved_by_[variable] >= 0; }

  [[nodiscard]] TrackedRow slack_of(Label row) const {
    TrackedRow whole(system_->variables + 1);
    for (const Term& term : system_->rows[row].terms) whole[term.column] = Tracked(-term.value);
    whole.back() = Tracked(system_->rows[row].right);
    return whole;
  }

  /// Substitutes for the solved variables in `row`, working out its constant and some columns.
  template <class Wanted>
  void eliminate(TrackedRow& row, const Wanted& wanted) const {
    std::vector<Weighted> factors;
    for (const Label v : solved_columns_) {
      if (!row[v].is_zero()) factors.emplace_back(v, std::exchange(row[v], {}));
    }
    for (const auto& [v, factor] : factors) {
      const SparseTrackedRow& value = solved_[v];
      for (Index k = 0; k < length(value.columns); ++k) {
        const Label j = value.columns[k];
        if (wanted(j) && !value.values[k].is_zero())
          row[j].add_product(factor, value.values[k], coefficient_rounding);
      }
      if (!value.constant.is_zero())
        row.back().add_product(factor, value.constant, constant_rounding);
    }
  }

  [[nodiscard]] TrackedRow in_all_columns(Label row) const {
    TrackedRow whole = slack_of(row);
    eliminate(whole, [](Label) { return true; });
    return whole;
  }

  /// `sign` times `sum` is the slack of the rows that have multipliers.
  [[nodiscard]] Certificate with_equalities(std::vector<Multiplier> multipliers,
                                            const TrackedRow& sum, double sign) const {
    for (const Label v : solved_columns_) {
      if (!sum[v].is_zero()) multipliers.push_back({solved_by_[v], -sign * sum[v].value(), true});
    }
    return {*system_, std::move(multipliers)};
  }

  /// For a row that the equalities decide, and that they miss by the constant of its `slack`.
  void check_decided(Label row, const TrackedRow& slack) const {
    const double sign = slack.back().value() < 0 ? 1 : -1;
    const Certificate proof = with_equalities({{row, sign, true}}, slack, sign);
    if (proof.verdict() == Verdict::empty) throw proof.conflict();
    if (proof.verdict() == Verdict::unproven) throw ill_conditioned();
  }

  /// The variable that an equality is certified to fix, or -1. Solving for the widest variable
  /// keeps the narrow ones from drowning in its rounding.
  [[nodiscard]] Label choose_pivot(Label row, const TrackedRow& slack) const {
    const Certificate proof = with_equalities({{row, 1, true}}, slack, 1);
    Label pivot = -1;
    double widest = -1;
    for (const Label j : free_) {
      const double width = std::abs(slack[j].value()) * scales_[j];
      if (slack[j].is_zero() || width <= widest) continue;
      if (!proof.leaves(j, -slack[j].value(), [&](Index v) { return is_solved(v); })) continue;
      pivot = j;
      widest = width;
    }
    const bool has_terms =
        std::any_of(free_.begin(), free_.end(), [&](Label j) { return !slack[j].is_zero(); });
    if (pivot < 0 && has_terms && proof.verdict() == Verdict::unproven) throw ill_conditioned();
    return pivot;
  }

  void substitute(Label row) {
    TrackedRow slack = in_all_columns(row);
    const Label pivot = choose_pivot(row, slack);
    if (pivot < 0) {
      const double miss = slack.back().value();
      if (row < system_->inequalities ? miss < 0 : miss != 0) check_decided(row, slack);
      return;
    }
    const Exchange exchange(std::move(slack), pivot);
    std::vector<Label> touched;
    for (const Label v : solved_columns_) {
      if (solved_[v].find(pivot) >= 0) touched.push_back(v);
    }
    parallel_for(
        length(touched), [&](Index k) { exchange.apply(solved_[touched[k]]); },
        length(touched) * exchange.terms() > 20'000);
    solved_[pivot] = exchange.sparse_solved();
    solved_by_[pivot] = row;
    solved_columns_.insert(std::upper_bound(solved_columns_.begin(), solved_columns_.end(), pivot),
                           pivot);
    free_.erase(std::find(free_.begin(), free_.end(), pivot));
  }

  /// The listed rows, less any that is parallel to a tighter one.
  static std::vector<Label> tightest(const RowMatrix& a, const Vector& b, std::vector<Label> rows) {
    if (rows.empty()) return rows;
    Random random(0);
    const Vector probe = Vector::NullaryExpr(a.cols(), [&] { return random.uniform() - 0.5; });
    const Vector norms =
        by_rows(a, [](const auto& some) { return some.cwiseAbs().rowwise().maxCoeff().eval(); });
    const Vector keys = (a * probe).cwiseQuotient(norms.cwiseMax(1 / largest_value));
    std::sort(rows.begin(), rows.end(),
              [&](Label i, Label j) { return std::pair(keys[i], i) < std::pair(keys[j], j); });
    const auto parallel = [&](Label i, Label j) {
      if (keys[i] - keys[j] > 1e-13) return false;
      const RowVector first = a.row(i) / norms[i];
      return ((first - a.row(j) / norms[j]).array().abs() <= 1e-15 * first.array().abs()).all();
    };
    std::vector<Label> kept;
    for (const Label i : rows) {
      if (kept.empty() || !parallel(i, kept.back())) {
        kept.push_back(i);
      } else if (b[i] / norms[i] < b[kept.back()] / norms[kept.back()]) {
        kept.back() = i;
      }
    }
    std::sort(kept.begin(), kept.end());
    return kept;
  }

  const LinearSystem* system_;
  Vector scales_;
  /// Each solved variable as a function of the free ones. A solved variable's own column stands for
  /// the slack of the equality that fixed it, which is zero, and so records that row's multiplier.
  std::vector<SparseTrackedRow> solved_;
  std::vector<Label> solved_by_;
  std::vector<Label> solved_columns_;
  std::vector<Label> free_;
};

}  // namespace collocus::detail
