// A feasible set: the points of the prior box at which every model lies within its bounds.
#pragma once

#include <algorithm>
#include <collocus/regions/errors.hpp>
#include <collocus/regions/model.hpp>
#include <vector>

namespace collocus {

inline constexpr Index max_parameters = 1'000;

struct Constraint {
  Model model;  ///< A denominator must be positive over the prior.
  double lower = -detail::largest_value;
  double upper = detail::largest_value;
  /// How far each bound moves inward for a unit of margin. Zero holds it still.
  double lower_width = 1;
  double upper_width = 1;

  [[nodiscard]] bool has_lower() const { return lower > -detail::largest_value; }
  [[nodiscard]] bool has_upper() const { return upper < detail::largest_value; }
};

/// The prior is scaled to [-1, 1] in every variable.
struct FeasibleSet {
  Index dimensions = 0;
  std::vector<Constraint> constraints;

  void check() const {
    using detail::require;
    require(dimensions >= 1 && dimensions <= max_parameters, "prior: expected from 1 to ",
            max_parameters, " variables, got ", dimensions);
    for (const Constraint& c : constraints) {
      c.model.check(dimensions);
      require(detail::is_usable(c.lower) && detail::is_usable(c.upper) && c.lower <= c.upper,
              "constraint: expected lower <= upper, got ", c.lower, " and ", c.upper);
      require(detail::is_usable(c.lower_width + c.upper_width) &&
                  std::min(c.lower_width, c.upper_width) >= 0,
              "constraint: its widths must be 0 or more");
    }
  }

  /// A copy that is quicker to test points against.
  [[nodiscard]] FeasibleSet prepared() const {
    FeasibleSet copy = *this;
    for (Constraint& c : copy.constraints) c.model.known_linear = c.model.is_linear();
    return copy;
  }

  [[nodiscard]] bool contains(const Vector& x) const {
    return detail::is_finite(x.sum()) && x.cwiseAbs().maxCoeff() <= 1 &&
           std::all_of(constraints.begin(), constraints.end(), [&](const Constraint& c) {
             const double value = c.model(x);
             return value >= c.lower && value <= c.upper;
           });
  }

  /// The work of evaluating every model once, in about nanoseconds.
  [[nodiscard]] double work() const {
    double sum = detail::real(dimensions);
    for (const Constraint& c : constraints)
      sum += 5 + (c.model.known_linear
                      ? detail::real(c.model.variables.size())
                      : detail::real(c.model.numerator.size() + c.model.denominator.size()) / 4);
    return sum;
  }
};

}  // namespace collocus
