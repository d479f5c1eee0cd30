// Checking a verdict on the caller's own rows, with no trust in the steps that suggested it.
//
// A certificate is a weighted sum of rows whose left sides cancel, with positive weights on
// inequalities (Farkas's lemma). If the right sides sum to less than zero, no point satisfies those
// rows. If they sum to zero, each of its inequalities holds with equality. Every sum is judged
// beside the size of its own terms, so a verdict is exact for data that differ from the caller's by
// a tiny share of each number (Oettli and Prager 1964), whatever the units.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/regions/polytope.hpp>
#include <cstdint>
#include <utility>
#include <vector>

namespace collocus::detail {

struct Multiplier {
  Label row;
  double weight;
  bool is_equality;  ///< As given, or by an earlier certificate. Its weight may be negative.
};

/// How thin a polytope must be, as a share of the terms that meet there, to count as flat.
struct Thinness {
  double general = 1e-13;
  double own_bounds = 1e-15;  ///< Between two bounds on one variable, which nothing has rounded.
  Vector magnitudes{};        ///< If given, the terms include the variables at these sizes.
};

enum class Verdict : std::uint8_t { unproven, has_room, flat, empty };

class Certificate {
 public:
  Certificate(const LinearSystem& system, std::vector<Multiplier> multipliers)
      : system_(&system),
        multipliers_(std::move(multipliers)),
        sums_(Vector::Zero(system.variables)),
        sizes_(Vector::Zero(system.variables)) {
    for (const Multiplier& m : multipliers_) {
      for (const Term& term : system.rows[m.row].terms) {
        sums_[term.column] += m.weight * term.value;
        sizes_[term.column] += std::abs(m.weight * term.value);
      }
      gap_ += m.weight * system.rows[m.row].right;
      gap_size_ += std::abs(m.weight * system.rows[m.row].right);
    }
  }

  [[nodiscard]] Verdict verdict(const Thinness& thin = {}) const {
    constexpr double conflict = 1e-10;  // Data printed to twelve digits disagree by less.
    const double error = imbalance([](Index) { return true; });
    const bool signs_hold =
        std::all_of(multipliers_.begin(), multipliers_.end(),
                    [](const Multiplier& m) { return m.is_equality || m.weight > 0; });
    if (!signs_hold || error > most_imbalance || !is_finite(gap_size_)) return Verdict::unproven;
    if (gap_ < -(conflict + (margin * error)) * gap_size_) return Verdict::empty;
    const double size =
        gap_size_ + (thin.magnitudes.size() > 0 ? sizes_.dot(thin.magnitudes) : 0.0);
    const bool one_variable = (sizes_.array() > 0).count() == 1 && multipliers_.size() == 2;
    const double share = one_variable ? thin.own_bounds : thin.general + (margin * error);
    return gap_ <= share * size ? Verdict::flat : Verdict::has_room;
  }

  /// The inequalities that a flat verdict proves tight. One whose terms would be lost in the
  /// imbalance has no part in the proof.
  [[nodiscard]] std::vector<Label> tight_rows() const {
    const double least = least_share(imbalance([](Index) { return true; }));
    std::vector<Label> tight;
    for (const Multiplier& m : multipliers_) {
      const std::vector<Term>& terms = system_->rows[m.row].terms;
      const auto counts = [&](const Term& term) {
        return std::abs(m.weight * term.value) > least * sizes_[term.column];
      };
      if (!m.is_equality && std::any_of(terms.begin(), terms.end(), counts)) tight.push_back(m.row);
    }
    return tight;
  }

  /// Whether the sum cancels in the columns that are `solved`, yet leaves this coefficient in
  /// `column`. That proves an equality to be independent of earlier ones, so it fixes a variable.
  template <class Solved>
  [[nodiscard]] bool leaves(Index column, double coefficient, const Solved& solved) const {
    const double error = imbalance(solved);
    return error <= most_imbalance &&
           std::abs(sums_[column]) > least_share(error) * sizes_[column] &&
           margin * std::abs(sums_[column] - coefficient) < std::abs(coefficient);
  }

  [[nodiscard]] EmptyRegionError conflict() const {
    std::vector<Label> rows;
    rows.reserve(multipliers_.size());
    for (const Multiplier& m : multipliers_) rows.push_back(m.row);
    std::sort(rows.begin(), rows.end());
    return {rows, system_->inequalities};
  }

 private:
  /// The share of its terms that a sum may keep, and still count as cancelled.
  static constexpr double most_imbalance = 1e-9;
  /// How far a figure must stand above the imbalance to be believed.
  static constexpr double margin = 100;

  static double least_share(double error) { return margin * (error + 1e-15); }

  /// The largest share of its terms that is left in any of the chosen columns.
  template <class Chosen>
  [[nodiscard]] double imbalance(const Chosen& chosen) const {
    double worst = 0;
    for (Index j = 0; j < sums_.size(); ++j) {
      if (!is_finite(sizes_[j])) return 1;
      if (sizes_[j] > 0 && chosen(j)) worst = std::max(worst, std::abs(sums_[j]) / sizes_[j]);
    }
    return worst;
  }

  const LinearSystem* system_;
  std::vector<Multiplier> multipliers_;
  Vector sums_;
  Vector sizes_;
  double gap_ = 0;
  double gap_size_ = 0;
};

/// Whether x satisfies every row, beside the terms that variables of these magnitudes give it.
inline bool satisfies(const LinearSystem& system, const Vector& x, const Vector& magnitudes) {
  constexpr double allowed = 1e-8;  // Above all that a certificate forgives.
  for (Index i = 0; i < length(system.rows); ++i) {
    double excess = -system.rows[i].right;
    double size = std::abs(excess);
    for (const Term& term : system.rows[i].terms) {
      excess += term.value * x[term.column];
      size += std::abs(term.value) * magnitudes[term.column];
    }
    if (is_nan(excess) || (i < system.inequalities ? excess : std::abs(excess)) > allowed * size)
      return false;
  }
  return true;
}

}  // namespace collocus::detail
