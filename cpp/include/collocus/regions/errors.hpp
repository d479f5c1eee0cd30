// What can be wrong with a region.
#pragma once

#include <collocus/core/checks.hpp>

namespace collocus {

class EmptyRegionError : public InputError {
 public:
  using InputError::InputError;
};

/// column() is a variable that can grow without limit.
class UnboundedRegionError : public InputError {
 public:
  explicit UnboundedRegionError(Index column)
      : InputError(
            detail::text("the region is unbounded: column ", column, " can grow without limit"),
            column) {}
};

}  // namespace collocus
