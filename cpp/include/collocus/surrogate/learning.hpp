// Learning a surrogate: the candidate structures race, and the last few are averaged.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <collocus/surrogate/candidates.hpp>
#include <collocus/surrogate/censoring.hpp>
#include <collocus/surrogate/surrogate.hpp>
#include <optional>
#include <utility>
#include <vector>

namespace collocus::detail {

/// Conditioning takes the cube of the runs in time, which is a few seconds here.
inline constexpr Index most_conditioned_runs = 5'000;

/// Fewer runs cannot show both how an output varies and how well that is known.
inline constexpr Index least_runs = 3;

/// Outputs that differ only by the rounding of a few dozen operations are the same output.
inline bool differ(double lowest, double highest) {
  return highest - lowest > 64 * std::numeric_limits<double>::epsilon() * std::max(highest, -lowest);
}

/// What the outputs of one stratum share.
struct Design {
  InputScales scales;
  Coordinates runs;
  Labels order;        ///< Of the runs, shuffled, so that any leading part is a fair sample.
  Coordinates probes;  ///< A few rows that stand for the population, its tails too.
  Vector probe_mass;
  double noise = 0;    ///< As declared: a share of the output's standard deviation.

  Design() = default;

  Design(const Population& population, const Matrix& nodes, double declared_noise)
      : scales(population),
        runs(scales(nodes, first_labels(nodes.rows()))),
        order(first_labels(nodes.rows())),
        noise(declared_noise) {
    constexpr Index pool = 4'096;
    constexpr Index count = 256;
    Random(0).shuffle(order);
    const Subsample many = draw_subsample(population.mass, population.mass, pool, Random(0));
    probes = scales(population.values, population.rows(many.members));
    const Vector remoteness = probes.plain.rowwise().squaredNorm().cwiseAbs2();
    const Subsample few = draw_subsample(many.mass, favour_tails(many.mass, remoteness), count, Random(1));
    probes = probes.take(few.members);
    probe_mass = few.mass;
  }

  /// The first runs of the shuffled order, in their own order.
  [[nodiscard]] Labels some(Index count) const {
    Labels chosen = order.head(std::min(count, order.size()));
    std::sort(chosen.begin(), chosen.end());
    return chosen;
  }
};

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
inline double merit_of(const Member& member, double evidence, const Design& design, const Vector& y) {
  const double error_weight = knobs[1] * real(y.size());
  const double spread_weight = knobs[18] * real(y.size());
  constexpr double rounding = 1e-30;
  const OutputMap& map = member.model.structure.output;
  const LatentLaw law = member.at(design.probes);
  const auto over_rows = [&](const Array& x) {
    return design.probe_mass.dot((x / map.scale).square().matrix()) + rounding;
  };
  const double left_out = ((member.left_out - y.array()) / map.scale).square().mean() + rounding;
  const double expected = over_rows(member.deviation(law)) + (knobs[2] * left_out);
  const Array reach = knobs[17] * member.latent_deviation(law);
  const double spread = (over_rows(map.output(law.mean + reach) - y.mean()) + over_rows(map.output(law.mean - reach) - y.mean())) / 2;
  const double merit = evidence - (error_weight * std::log(left_out * expected)) -
                       (spread_weight * std::log(std::max(spread / knobs[19], 1.0)));
  return is_finite(merit) ? merit : -largest_value;
}

/// Gives an entrant some more steps on the runs `some`, and judges it afresh.
inline void advance(Entrant& entrant, const Design& design, const Vector& outputs,
                    const Labels& some, Index steps) {
  if (entrant.settled && entrant.member && entrant.member->runs.latent.size() == some.size()) return;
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
  const std::array<Heat, 5> heats{{{100, first_runs, Index(knobs[3])},
                                   {Index(knobs[4]), 200 + d, Index(knobs[5])},
                                   {Index(knobs[6]), 400, Index(knobs[7])},
                                   {k > 400 ? 3 : 100, 1'000, k > 400 ? 10 : -1},
                                   {k > 2'000 ? 1 : 100, most_conditioned_runs, k > 1'000 ? 0 : -1}}};
  std::vector<Entrant> entrants;
  for (Structure& structure : candidates(design.runs, y, design.some(first_runs), limits)) {
    entrants.push_back({std::move(structure)});
  }
  for (const Heat& heat : heats) {
    if (heat.steps < 0) continue;
    entrants.resize(std::min(heat.entrants, length(entrants)));
    const Labels some = design.some(heat.runs);
    const auto run = [&](Index e) { advance(entrants[e], design, y, some, heat.steps); };
    // Large processes use the threads themselves.
    parallel_for(length(entrants), run, some.size() <= 4 * panel);
    std::stable_sort(entrants.begin(), entrants.end(),
                     [](const Entrant& a, const Entrant& b) { return a.merit > b.merit; });
    while (!entrants.empty() && entrants.back().merit == -largest_value) entrants.pop_back();
  }
  return entrants;
}

/// Normal draws with the precision whose Cholesky factor is given, one to a column.
inline Matrix perturbations(const Matrix& curvature, Index count) {
  Random random(0);
  const Matrix normal = Matrix::NullaryExpr(curvature.rows(), count, [&] { return random.normal(); });
  return curvature.triangularView<Eigen::Lower>().transpose().solve(normal);
}

/// The surrogate of the outputs y at the design's runs.
inline Surrogate learn(const Design& design, const Vector& y, const Limits& limits) {
  constexpr Index most_predicting = 3;  // Each costs a pass over every row that is predicted.
  constexpr double least_share = 0.04;
  constexpr Index directions = 8;       // Along which the hyperparameters' uncertainty is followed.
  constexpr Index most_perturbed_runs = 400;  // With more, that uncertainty no longer counts.
  Surrogate surrogate{{}, OutputMap(y, false).centre, y.size() >= least_runs};
  if (!surrogate.informed || !differ(y.minCoeff(), y.maxCoeff())) return surrogate;
  std::vector<Entrant> entrants;
  if (design.runs.plain.cols() > 0) entrants = race(design, y, limits);
  surrogate.informed = !entrants.empty();
  // Every model is wrong, so the evidence is tempered (Grunwald and van Ommen 2017).
  const double temperature = std::max(1.0, knobs[8] * real(y.size()));
  double weights = 0;
  double shares = 0;
  for (Entrant& entrant : entrants) {
    const double lead = (entrants[0].merit - entrant.merit) / temperature;
    const double share = std::exp(-lead / knobs[9]);
    if (share < least_share || !entrant.member) break;
    Member& member = surrogate.members.emplace_back(std::move(*entrant.member));
    const bool predicts = length(surrogate.members) <= most_predicting && std::exp(-lead) > least_share;
    weights += member.weight = predicts ? std::exp(-lead) : 0;
    shares += member.share = share;
    member.perturbations = perturbations(entrant.curvature, y.size() > most_perturbed_runs ? 0 : Index(knobs[20]));
  }
  for (Member& member : surrogate.members) {
    member.weight /= weights;
    member.share /= shares;
  }
  return surrogate;
}

}  // namespace collocus::detail
