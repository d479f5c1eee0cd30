// A polytope as the caller gives it, and as a list of sparse rows.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/core/parallel.hpp>
#include <collocus/regions/errors.hpp>
#include <collocus/regions/sparse.hpp>
#include <utility>
#include <vector>

namespace collocus {

inline constexpr Index max_variables = 15'000;
/// Of the dimensions that the equalities leave, since rounding takes dense matrices of that size.
inline constexpr Index max_dimensions = 5'000;
/// Of the entries of dense matrices, or the nonzeros of sparse ones.
inline constexpr Index max_coefficients = 100'000'000;
/// Of the inequalities times the dimensions: two bounds on each variable, at both limits above.
inline constexpr Index max_reduced_coefficients = 2 * max_variables * max_dimensions;

/// The points x with A x <= b and A_eq x = b_eq. An entry of b may be infinite.
struct Polytope {
  View a;
  View b;
  View a_eq{};
  View b_eq{};
};

/// The same with sparse matrices, which must both have a column for each variable.
struct SparsePolytope {
  SparseRows a;
  View b;
  SparseRows a_eq{};
  View b_eq{};
};

namespace detail {

struct Term {
  Label column;
  double value;
};

inline std::vector<Term> terms_of(const View& a, Index i) {
  std::vector<Term> terms;
  Index count = 0;
  for (Index j = 0; j < a.cols(); ++j) count += a(i, j) != 0 ? 1 : 0;
  terms.reserve(count);
  for (Label j = 0; j < a.cols(); ++j) {
    if (a(i, j) != 0) terms.push_back({j, a(i, j)});
  }
  return terms;
}

inline std::vector<Term> terms_of(const SparseRows& a, Index i) {
  std::vector<Term> terms;
  for (SparseRows::InnerIterator it(a, i); it; ++it) terms.push_back({it.index(), it.value()});
  return terms;
}

inline void require_usable(const SparseRows& a, const char* name) {
  for (Index i = 0; i < a.rows(); ++i) {
    for (const auto& [j, value] : terms_of(a, i)) {
      if (is_usable(value)) continue;
      throw InputError(text(name, ": ", describe_unusable(value), " in row ", i, ", column ", j),
                       j);
    }
  }
}

inline Index stored_entries(const View& a) { return a.rows() * a.cols(); }
inline Index stored_entries(const SparseRows& a) { return a.nonZeros(); }

template <class Given>
void check_polytope(const Given& polytope) {
  const Index n = polytope.a.cols();
  require(n > 0, "A: needs at least one column");
  require(n <= max_variables, "A: ", n, " variables is above the limit of ", max_variables);
  require(stored_entries(polytope.a) + stored_entries(polytope.a_eq) <= max_coefficients,
          "A: rows times columns is above the limit of ", max_coefficients,
          "; use sparse matrices");
  require(polytope.b.rows() == polytope.a.rows() && polytope.b.cols() <= 1,
          "b: expected one value for each of the ", polytope.a.rows(), " rows of A, got ",
          polytope.b.rows() * polytope.b.cols());
  require(polytope.a_eq.rows() == 0 || polytope.a_eq.cols() == n, "A_eq: expected ", n,
          " columns, got ", polytope.a_eq.cols());
  require(polytope.b_eq.rows() == polytope.a_eq.rows() && polytope.b_eq.cols() <= 1,
          "b_eq: expected one value for each of the ", polytope.a_eq.rows(), " rows of A_eq, got ",
          polytope.b_eq.rows() * polytope.b_eq.cols());
  require_usable(polytope.a, "A");
  require_usable(polytope.a_eq, "A_eq");
  require_usable(polytope.b_eq, "b_eq");
  for (Index i = 0; i < polytope.b.rows(); ++i)
    require(!is_nan(polytope.b(i)), "b: NaN in row ", i);
}

/// The sum of the terms is at most `right`, or equal to it.
struct LinearRow {
  std::vector<Term> terms;
  double right = 0;

  /// Scaled by a power of two, which rounds nothing, so that its largest term is near 1.
  static LinearRow scaled(std::vector<Term> terms, double right) {
    constexpr int least_exponent = -1'000;  // Its negative is still the exponent of a double.
    double largest = 0;
    for (const Term& term : terms) largest = std::max(largest, std::abs(term.value));
    const double factor =
        largest > 0 ? std::ldexp(1.0, -std::max(std::ilogb(largest), least_exponent)) : 1;
    for (Term& term : terms) term.value *= factor;
    const auto is_zero = [](const Term& term) { return term.value == 0; };
    terms.erase(std::remove_if(terms.begin(), terms.end(), is_zero), terms.end());
    return {std::move(terms), factor * right};
  }
};

/// The rows of A and then those of A_eq. They never change, and every verdict is checked on them.
struct LinearSystem {
  Index variables = 0;
  Index inequalities = 0;
  std::vector<LinearRow> rows;

  explicit LinearSystem(const Polytope& polytope) { read(polytope); }
  explicit LinearSystem(const SparsePolytope& polytope) { read(polytope); }

  /// The directions in which the polytope goes on for ever.
  [[nodiscard]] LinearSystem recession_cone() const {
    LinearSystem cone = *this;
    for (LinearRow& row : cone.rows) row.right = 0;
    return cone;
  }

 private:
  template <class Given>
  void read(const Given& polytope) {
    check_polytope(polytope);
    variables = polytope.a.cols();
    inequalities = polytope.a.rows();
    rows.resize(inequalities + polytope.a_eq.rows());
    parallel_for(
        length(rows),
        [&](Index i) {
          rows[i] = i < inequalities ? LinearRow::scaled(terms_of(polytope.a, i), polytope.b(i))
                                     : LinearRow::scaled(terms_of(polytope.a_eq, i - inequalities),
                                                         polytope.b_eq(i - inequalities));
        },
        length(rows) * variables > 100'000);
    for (Label i = 0; i < length(rows); ++i) {
      if (i >= inequalities || is_usable(polytope.b(i))) {
        require(is_usable(rows[i].right) || (i < inequalities && rows[i].right > 0),
                "the constraints put a variable beyond 1e300; check their scale");
      } else if (polytope.b(i) < 0) {
        throw EmptyRegionError({i}, inequalities);
      }
      if (!is_usable(rows[i].right)) rows[i] = {};  // No bound at all is written as 0 <= 0.
    }
  }
};

/// One variable's rough place and scale, from the rows that bound it alone or else from the others.
class Guess {
 public:
  /// Takes in a row with this coefficient, in which the variable may be `alone`.
  void add(double coefficient, double right, bool alone) {
    const double reach = right / coefficient;
    if (alone && coefficient > 0) high_ = std::min(high_, reach);
    if (alone && coefficient < 0) low_ = std::max(low_, reach);
    if (reach != 0 && is_usable(reach)) reaches_.push_back(std::abs(reach));
  }

  /// The lower quartile of how far the rows let it go, within half of its own range.
  double scale() {
    const auto quartile = reaches_.begin() + (length(reaches_) / 4);
    std::nth_element(reaches_.begin(), quartile, reaches_.end());
    const double usual = reaches_.empty() ? 1 : *quartile;
    return high_ > low_ ? std::min(usual, (high_ - low_) / 2) : usual;
  }

  /// The place nearest to zero that is `scale` inside its own bounds.
  [[nodiscard]] double place(double scale) const {
    return std::min(std::max(0.0, low_ + scale), high_ - scale);
  }

 private:
  double low_ = -largest_value;
  double high_ = largest_value;
  std::vector<double> reaches_;
};

inline Vector guessed_scales(const LinearSystem& system) {
  constexpr Index enough_terms = 2'000'000;  // A sample of a larger system's rows guesses as well.
  Index terms = 0;
  for (const LinearRow& row : system.rows) terms += length(row.terms);
  std::vector<Guess> guesses(system.variables);
  for (Index i = 0; i < length(system.rows); ++i) {
    const LinearRow& row = system.rows[i];
    const bool alone = row.terms.size() == 1;
    if (!alone && i % (1 + (terms / enough_terms)) != 0) continue;
    for (const Term& term : row.terms) guesses[term.column].add(term.value, row.right, alone);
  }
  Vector scales(system.variables);
  for (Index j = 0; j < scales.size(); ++j) scales[j] = guesses[j].scale();
  return scales;
}

}  // namespace detail
}  // namespace collocus
