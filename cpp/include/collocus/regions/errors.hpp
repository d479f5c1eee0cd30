// What can be wrong with a region.
#pragma once

#include <collocus/core/checks.hpp>
#include <memory>
#include <string>
#include <vector>

namespace collocus {

/// rows() are constraints that no point satisfies together: rows of A, and after those of A_eq.
class EmptyRegionError : public InputError {
 public:
  EmptyRegionError(const std::vector<Label>& rows, Index inequalities)
      : InputError(message(rows, inequalities)),
        rows_(std::make_shared<const std::vector<Label>>(rows)) {}

  [[nodiscard]] const std::vector<Label>& rows() const { return *rows_; }

 private:
  static std::string message(const std::vector<Label>& rows, Index inequalities) {
    constexpr Index most_named = 8;
    std::string named = "the region is empty: no point satisfies ";
    for (Index k = 0; k < detail::length(rows); ++k) {
      if (k == most_named) return detail::text(named, " and ", detail::length(rows) - k, " more");
      const bool equality = rows[k] >= inequalities;
      named += detail::text(k > 0 ? ", " : "", "row ", rows[k] - (equality ? inequalities : 0),
                            equality ? " of A_eq" : " of A");
    }
    return named;
  }

  std::shared_ptr<const std::vector<Label>> rows_;  ///< Shared, so that copying cannot throw.
};

/// column() is a variable that can grow without limit.
class UnboundedRegionError : public InputError {
 public:
  explicit UnboundedRegionError(Index column)
      : InputError(
            detail::text("the region is unbounded: column ", column, " can grow without limit"),
            column) {}
};

namespace detail {

/// The refusal that stands in for a verdict which could not be certified.
class IllConditionedError : public InputError {
 public:
  using InputError::InputError;
};

inline IllConditionedError ill_conditioned() {
  IllConditionedError error(
      "the polytope is too badly scaled, or its constraints are too nearly dependent, for its "
      "dimension to be certified. Rescale the variables, remove bounds that stand for infinity, "
      "and give the coefficients to full precision");
  return error;
}

}  // namespace detail
}  // namespace collocus
