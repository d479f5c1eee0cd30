// Uniform draws from a polytope.
#pragma once

#include <collocus/regions/interior.hpp>
#include <collocus/walks/driver.hpp>
#include <collocus/walks/polytope_walks.hpp>
#include <collocus/walks/rounding.hpp>
#include <memory>
#include <vector>

namespace collocus {
namespace detail {

/// The frame that the options ask for, and chains that have been spread over the region.
inline Frame warm_up(const Interior& region, Chains& chains, const WalkOptions& options) {
  const Index d = region.shape.cols();
  Frame rounded = round_region(chains, {Vector::Zero(d), region.shape}, [&](const Frame& frame) {
    // The cache pays only if the warm-up has more bounces than there are facets.
    const auto facets = std::make_shared<const Facets>(region.a, region.b, frame,
                                                       region.a.rows() < 1'000 + (10 * d));
    return plan_for<PolytopeBilliard>("billiard", frame, facets, Flight{2, true});
  });
  if (options.round) return rounded;
  Vector units = options.scales;
  if (units.size() == 0) units = region.units.cwiseInverse();
  require(units.size() == d && units.unaryExpr(&is_usable).all() && units.minCoeff() > 0,
          "scales: expected a positive value for each of ", d, " free variables");
  const double size =
      (units.cwiseInverse().asDiagonal() * rounded.axes).rowwise().norm().minCoeff();
  return {rounded.centre, (units * size).asDiagonal()};
}

inline std::vector<Plan> polytope_plans(const Interior& region, const Frame& frame,
                                        const WalkOptions& options) {
  const auto wants = [&](WalkKind kind) {
    return options.walk == kind || options.walk == WalkKind::automatic;
  };
  const auto facets =
      std::make_shared<const Facets>(region.a, region.b, frame, wants(WalkKind::billiard));
  std::vector<Plan> plans;
  if (wants(WalkKind::billiard)) {
    for (const double time : {2.0, 1.0})
      plans.push_back(plan_for<PolytopeBilliard>("billiard", frame, facets, Flight{time}));
  }
  if (wants(WalkKind::coordinate)) {
    plans.push_back(plan_for<CoordinateWalk>("coordinate", frame, facets));
    const Index nonzeros = (region.a.array() != 0).count();
    if (nonzeros < 64 || 4 * nonzeros < region.a.size()) {
      plans.push_back(
          plan_for<SparseCoordinateWalk>("sparse coordinate", Frame::identity(region.a.cols()),
                                         std::make_shared<const SparseFacets>(region.a, region.b)));
    } else if (options.round) {
      const Frame upright{frame.centre, frame.axes.rowwise().norm().asDiagonal()};
      plans.push_back(plan_for<CoordinateWalk>(
          "upright coordinate", upright,
          std::make_shared<const Facets>(region.a, region.b, upright, false)));
    }
  }
  if (options.walk == WalkKind::hit_and_run)
    plans.push_back(plan_for<HitAndRun>("hit-and-run", frame, facets));
  return plans;
}

}  // namespace detail

/// Check `converged` before using the result.
inline Draws sample(const Interior& region, const WalkOptions& options) {
  using namespace detail;
  check_walk_options(options, region.origin.size());
  const Index d = region.basis.cols();
  if (d == 0)
    return {region.origin.transpose().replicate(options.n, 1), 1, "single point", 1, true, 1};
  const ProgressScope scope(options.progress);
  Chains chains(Matrix::Zero(d, options.chains), options.seed);
  const Frame frame = warm_up(region, chains, options);
  return draw_by_walking(std::move(chains), polytope_plans(region, frame, options),
                         {region.origin, region.basis}, options);
}

inline Draws sample(const Polytope& polytope, const WalkOptions& options) {
  return sample(find_interior(polytope, options.progress), options);
}

}  // namespace collocus
