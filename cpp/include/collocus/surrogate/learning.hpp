// Learning a surrogate: the candidate structures race, and the last few are averaged.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/surrogate/race.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace collocus::detail {

/// Normal draws with the precision whose Cholesky factor is given, one to a column.
inline Matrix perturbations(const Matrix& curvature, Index count) {
  Random random(0);
  const Matrix normal =
      Matrix::NullaryExpr(curvature.rows(), count, [&] { return random.normal(); });
  return curvature.triangularView<Eigen::Lower>().transpose().solve(normal);
}

/// How the `runs` of one level depart from what the other levels predict for them.
inline Vector level_departures(const Member& member, const Vector& y,
                               const std::vector<Label>& runs) {
  const Index others = y.size() - length(runs);
  // A trend that bends itself to single runs predicts nothing once they are gone.
  if (member.unchecked(runs).any() && others > 0)
    return y(runs).array() - ((y.sum() - y(runs).sum()) / real(others));
  const Array latent =
      member.runs.latent(runs) - member.model.process.residuals_without(to_labels(runs));
  return y(runs).array() -
         member.model.structure.output.output(latent, member.model.noise_variance());
}

/// An effect for each level with too few runs to fit a plane within it, or whose runs the trend has
/// used up. Its size comes from their departures: from the spread of those, or for a single run,
/// from the departure itself. With no run, it is the spread of the whole output.
inline std::vector<LevelEffect> level_effects(const Design& design, const Member& member,
                                              const Vector& y) {
  const Index enough = std::min<Index>(length(design.scales.embedding().axes()) + 2, 6);
  std::vector<LevelEffect> effects;
  for (const Level& level : design.scales.levels()) {
    const Array has = level.at(design.runs);
    std::vector<Label> runs;
    for (Label i = 0; i < has.size(); ++i) {
      if (has[i] > 0) runs.push_back(i);
    }
    const Index n = length(runs);
    if (n == 0) {
      effects.push_back({level, member.model.structure.output.scale});
      continue;
    }
    if (n >= enough && 2 * member.unchecked(runs).count() < n) continue;
    const Vector departures = level_departures(member, y, runs);
    const double freedom = std::max(real(n - 1), 1.0);
    const Vector spread = departures.array() - (n > 1 ? departures.mean() : 0);
    // A few runs can agree by luck, so a part of the departure itself counts, less with each run.
    const double luck = departures.stableNorm() / std::sqrt(real(n)) * std::pow(0.6, n - 1);
    effects.push_back(
        {level, std::max(spread.stableNorm() / std::sqrt(freedom * real(n)), luck), freedom});
  }
  return effects;
}

/// Makes a cheap model's surrogate an input of the design, unless it is constant.
inline CheapInput add_cheap_input(Design& design, const Surrogate& cheap) {
  const Array at_runs = cheap.predict(design.runs);
  const Array at_probes = cheap.predict(design.probes);
  const Vector values =
      (Vector(at_runs.size() + at_probes.size()) << at_runs, at_probes).finished();
  if (!differ(values.minCoeff(), values.maxCoeff())) return {};
  const CheapInput input{std::make_shared<const Surrogate>(cheap), OutputMap(values, false),
                         OutputMap(values, has_logarithm(values))};
  design.runs = input.appended(design.runs, at_runs);
  design.probes = input.appended(design.probes, at_probes);
  design.has_cheap = true;
  return input;
}

/// The surrogate of the outputs y at the design's runs, with the help of any `cheap` one.
inline Surrogate learn(Design design, const Vector& y, const Limits& limits,
                       const Surrogate* cheap = nullptr) {
  constexpr Index most_predicting = 3;  // Each costs a pass over every row that is predicted.
  constexpr double least_share = 0.04;
  constexpr Index directions = 6;  // Along which the hyperparameters' uncertainty is followed.
  constexpr Index most_perturbed_runs = 400;  // With more, that uncertainty no longer counts.
  Surrogate surrogate{{}, OutputMap(y, false).centre, y.size() >= least_runs};
  if (!surrogate.informed || !differ(y.minCoeff(), y.maxCoeff())) return surrogate;
  if (cheap != nullptr) surrogate.cheap = add_cheap_input(design, *cheap);
  std::vector<Entrant> entrants;
  if (design.runs.plain.cols() > 0) entrants = race(design, y, limits);
  surrogate.informed = !entrants.empty();
  // Every model is wrong, so the evidence is tempered (Grunwald and van Ommen 2017).
  constexpr double trusted_runs = 25;   // More runs than this do not make the evidence any sharper.
  constexpr double draw_tempering = 2;  // Intervals must also hear the less likely members.
  const double temperature = std::max(1.0, real(y.size()) / trusted_runs);
  double weights = 0;
  double shares = 0;
  for (Entrant& entrant : entrants) {
    const double lead = (entrants[0].merit - entrant.merit) / temperature;
    const double share = std::exp(-lead / draw_tempering);
    if (share < least_share || !entrant.member) break;
    Member& member = surrogate.members.emplace_back(std::move(*entrant.member));
    const bool predicts =
        length(surrogate.members) <= most_predicting && std::exp(-lead) > least_share;
    weights += member.weight = predicts ? std::exp(-lead) : 0;
    shares += member.share = share;
    member.perturbations =
        perturbations(entrant.curvature, y.size() > most_perturbed_runs ? 0 : directions);
  }
  for (Member& member : surrogate.members) {
    member.weight /= weights;
    member.share /= shares;
  }
  if (!surrogate.members.empty())
    surrogate.effects = level_effects(design, surrogate.members[0], y);
  return surrogate;
}

}  // namespace collocus::detail
