// The runs of one stratum, as every output's surrogate reads them.
#pragma once

#include <algorithm>
#include <collocus/surrogate/input_scales.hpp>
#include <limits>

namespace collocus::detail {

/// Conditioning takes the cube of the runs in time, which is a few seconds here.
inline constexpr Index most_conditioned_runs = 5'000;

/// Fewer runs cannot show both how an output varies and how well that is known.
inline constexpr Index least_runs = 3;

/// Outputs that differ only by the rounding of a few dozen operations are the same output.
inline bool differ(double lowest, double highest) {
  return highest - lowest >
         64 * std::numeric_limits<double>::epsilon() * std::max(highest, -lowest);
}

/// What the outputs of one stratum share.
struct Design {
  InputScales scales;
  Coordinates runs;
  Labels order;        ///< Of the runs, shuffled, so that any leading part is a fair sample.
  Coordinates probes;  ///< A few rows that stand for the population, its tails too.
  Vector probe_mass;
  bool has_cheap = false;  ///< The last coordinate is a cheap model's output.
  double noise = 0;        ///< As declared: a share of the output's standard deviation.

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
    const Subsample few =
        draw_subsample(many.mass, favour_tails(many.mass, remoteness), count, Random(1));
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

}  // namespace collocus::detail
