// The race in which candidate structures are tuned and judged, and most are dropped.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <collocus/core/order.hpp>
#include <collocus/surrogate/candidates.hpp>
#include <collocus/surrogate/censoring.hpp>
#include <collocus/surrogate/surrogate.hpp>
#include <optional>
#include <utility>
#include <vector>

namespace collocus::detail {

/// A structure in the race.
struct Entrant {
  Structure structure;
  Vector parameters{};
  std::optional<Member> member{};
  Matrix curvature{};
  bool settled = false;
  double merit = -largest_value;
};

/// The evidence judges a model by relative errors at the runs, but the user bears absolute errors
/// over the rows. So a model also pays for its leave-one-out error, for the error that it expects
/// over the rows, and for predicting a wider spread there than the runs have.
inline double merit_of(const Member& member, double evidence, const Design& design,
                       const Vector& y) {
  // The evidence grows with the runs, so these do too. They were set on the tuning half of the
  // published models, as was the spread that goes free: twice the runs' variance.
  const double error_weight = 0.1 * real(y.size());
  const double spread_weight = 0.6 * real(y.size());
  constexpr double free_spread = 2;
  constexpr double deviations = 1.5;  // How far from its prediction that spread is looked for.
  constexpr double rounding = 1e-30;
  const OutputMap& map = member.model.structure.output;
  const LatentLaw law = member.at(design.probes);
  const auto over_rows = [&](const Array& x) {
    return design.probe_mass.dot((x / map.scale).square().matrix()) + rounding;
  };
  const double left_out = ((member.left_out - y.array()) / map.scale).square().mean() + rounding;
  const double expected = over_rows(member.deviation(law));
  const Array reach = deviations * member.latent_deviation(law);
  const double spread = (over_rows(map.output(law.mean + reach) - y.mean()) +
                         over_rows(map.output(law.mean - reach) - y.mean())) /
                        2;
  const double merit = evidence - (error_weight * std::log(left_out * expected)) -
                       (spread_weight * std::log(std::max(spread / free_spread, 1.0)));
  return is_finite(merit) ? merit : -largest_value;
}

/// Gives an entrant some more steps on the runs `some`, and judges it afresh.
inline void advance(Entrant& entrant, const Design& design, const Vector& outputs,
                    const Labels& some, Index steps) {
  if (entrant.settled && entrant.member && entrant.member->runs.latent.size() == some.size())
    return;
  const Vector y = outputs(some);
  Observations runs(entrant.structure, design.runs.take(some), y);
  if (entrant.parameters.size() == 0) {
    entrant.parameters = first_parameters(entrant.structure, runs, design.noise);
  }
  std::optional<Tuned> tuned =
      tune_to_outputs(entrant.structure, HyperPrior(entrant.structure, design.noise),
                      entrant.parameters, y, runs, steps);
  entrant.member.reset();
  entrant.merit = -largest_value;
  if (!tuned) return;
  entrant.parameters = tuned->model.parameters;
  entrant.curvature = std::move(tuned->curvature);
  entrant.settled = tuned->settled;
  entrant.member.emplace(std::move(tuned->model), std::move(runs));
  entrant.member->fitted = tuned->fitted;
  entrant.merit = merit_of(*entrant.member, tuned->evidence, design, y);
}

/// Successive halving (Jamieson and Talwalkar 2016): each heat gives fewer entrants more steps, on
/// more of the runs. Returns the survivors, the best first, conditioned on every run.
inline std::vector<Entrant> race(const Design& design, const Vector& y, const Limits& limits) {
  struct Heat {
    Index entrants, runs, steps;
  };
  const Index k = y.size();
  const Index d = std::min(design.runs.plain.cols(), most_coordinates);
  const Index first_runs = std::max<Index>(128, 2 * d);
  // Twice the entrants or the steps gain nothing on the published models. The last two heats bring
  // in the runs that the others had no time for, and are left out (-1) where there are none.
  const std::array<Heat, 5> heats{
      {{1'000, first_runs, 8},
       {12, 200 + d, 16},
       {5, 400, 50},
       {k > 400 ? 3 : 100, 1'000, k > 400 ? 10 : -1},
       {k > 2'000 ? 1 : 100, most_conditioned_runs, k > 1'000 ? 0 : -1}}};
  std::vector<Entrant> entrants;
  for (Structure& structure : candidates(design, y, design.some(first_runs), limits)) {
    entrants.push_back({std::move(structure)});
  }
  for (const Heat& heat : heats) {
    if (heat.steps < 0) continue;
    entrants.resize(std::min(heat.entrants, length(entrants)));
    const Labels some = design.some(heat.runs);
    const auto run = [&](Index e) { advance(entrants[e], design, y, some, heat.steps); };
    // Large processes use the threads themselves.
    parallel_for(length(entrants), run, some.size() <= 4 * panel);
    const Vector lags =
        Vector::NullaryExpr(length(entrants), [&](Index e) { return -entrants[e].merit; });
    std::vector<Entrant> ranked;
    for (const Label e : ascending(lags.data(), lags.size()))
      ranked.push_back(std::move(entrants[e]));
    entrants = std::move(ranked);
    while (!entrants.empty() && entrants.back().merit == -largest_value) entrants.pop_back();
  }
  return entrants;
}

}  // namespace collocus::detail
