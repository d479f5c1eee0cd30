// Densities on polyhedra that may be unbounded. These are closed by walls that no draw comes near.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/densities/sample_density.hpp>
#include <numeric>
#include <optional>
#include <vector>

namespace collocus {
namespace detail {

/// Bounds of centre +- reach on some variables.
struct Walls {
  std::vector<Index> variables;
  Vector centre;
  Vector reach;
};

inline Interior interior_within(const Polytope& polytope, const Walls& walls) {
  const Index m = polytope.a.rows();
  const Index k = length(walls.variables);
  RowMatrix a = RowMatrix::Zero(m + (2 * k), polytope.a.cols());
  Vector b(a.rows());
  a.topRows(m) = polytope.a.copy();
  for (Index i = 0; i < m; ++i) b[i] = polytope.b(i);
  for (Index i = 0; i < k; ++i) {
    a(m + i, walls.variables[i]) = 1;
    a(m + k + i, walls.variables[i]) = -1;
  }
  b.segment(m, k) = walls.reach + walls.centre;
  b.tail(k) = walls.reach - walls.centre;
  return find_interior({a, b, polytope.a_eq, polytope.b_eq});
}

/// Some point of a polyhedron that is not empty, found by moving the walls out until they hold one.
inline Vector some_point(const Polytope& polytope, Walls walls) {
  constexpr int most_moves = 20;
  constexpr double growth = 30;
  for (int move = 0; move < most_moves; ++move, walls.reach *= growth) {
    try {
      return interior_within(polytope, walls).origin;
    } catch (const EmptyRegionError&) {
      continue;
    }
  }
  throw too_narrow();
}

inline InputError not_normalisable(Index column, const char* reason) {
  return InputError(text("density: it cannot be normalised, since column ", column,
                         " has no limit in the region and ", reason),
                    column);
}

/// In the Gaussian's own metric, the mode is no further from the mean than any point of the region,
/// and all but exp(-t^2 / 2) of the mass is within sqrt(n) + t of the mode. So these walls cut off
/// less than any double can show. A ray that they leave open is one on which the density is flat.
inline Draws sample_unbounded(const Polytope& polytope, const Gaussian& density,
                              const WalkOptions& options) {
  const ProgressScope scope(options.progress);
  const Whitening whitening(density, polytope.a.cols());
  const double margin = std::sqrt(real(polytope.a.cols())) + 40;
  Walls walls{whitening.variables(), whitening.mean(), margin * whitening.deviations()};
  try {
    walls.reach *= 1 + (whitening.scores(some_point(polytope, walls)).norm() / margin);
    return sample(interior_within(polytope, walls), density, options);
  } catch (const UnboundedRegionError& error) {
    throw not_normalisable(error.column(), "the Gaussian does not hold it back");
  }
}

/// Nothing is known of this density's tails, so walls move out until the draws keep well clear.
inline Draws sample_unbounded(const Polytope& polytope, const LogDensity& density,
                              const WalkOptions& options) {
  constexpr double growth = 100;
  constexpr double clear = 0.1;         // The share of the way to a wall that draws may go.
  constexpr double furthest = 1e13;     // Beyond this, doubles could not resolve the first scale.
  constexpr Index pilot_draws = 2'000;  // Enough to see a tail as slight as 1 / x.
  const ProgressScope scope(options.progress);
  const Index n = polytope.a.cols();
  check_density_options(options, n);
  Walls walls{std::vector<Index>(n), Vector::Zero(n), Vector::Ones(n)};
  std::iota(walls.variables.begin(), walls.variables.end(), 0);
  walls.centre = options.start.size() > 0 ? options.start : some_point(polytope, walls);
  const Vector scale = walls.centre.cwiseAbs().cwiseMax(1);
  walls.reach = growth * scale;
  WalkOptions pilot = options;
  pilot.n = pilot_draws;
  pilot.thin = 0;
  pilot.seed = scramble(options.seed);
  // Of two passes in a row one moves a wall, and `furthest` puts an end to that.
  for (bool is_pilot = options.n < pilot_draws;;) {
    Draws draws = sample(interior_within(polytope, walls), density, is_pilot ? pilot : options);
    const Vector gone =
        (draws.points.rowwise() - walls.centre.transpose()).cwiseAbs().colwise().maxCoeff();
    bool moved = false;
    for (Index j = 0; j < n; ++j) {
      if (gone[j] < clear * walls.reach[j]) continue;
      walls.reach[j] *= growth;
      moved = true;
      if (walls.reach[j] > furthest * scale[j])
        throw not_normalisable(j, "the draws keep spreading along it");
    }
    if (!moved && !is_pilot) return draws;
    is_pilot = moved;
  }
}

}  // namespace detail

/// Draws from a Gaussian or a LogDensity on a polyhedron, which need not be bounded. Throws
/// InputError if the density cannot be normalised there. Check `converged` before using the result.
template <class Density>
Draws sample(const Polytope& polytope, const Density& density, const WalkOptions& options) {
  std::optional<Interior> region;
  try {
    region = find_interior(polytope, options.progress);
  } catch (const UnboundedRegionError&) {
    return detail::sample_unbounded(polytope, density, options);
  }
  return sample(*region, density, options);
}

}  // namespace collocus
