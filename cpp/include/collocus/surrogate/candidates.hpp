// The structures that are tried for one output.
#pragma once

#include <algorithm>
#include <array>
#include <collocus/surrogate/design.hpp>
#include <collocus/surrogate/model.hpp>
#include <limits>
#include <utility>
#include <vector>

namespace collocus {

/// Values that an output cannot pass.
struct Limits {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

namespace detail {

/// The most coordinates that get a length of their own. Tuning takes their cube in time.
inline constexpr Index most_coordinates = 128;

/// All the coordinates, or if there are too many: those that forward selection finds significant,
/// and then those that best span the rest (Fan and Lv 2008 screen in the same spirit).
inline Labels screen(const Matrix& standard, const Vector& values) {
  if (standard.cols() <= most_coordinates) return first_labels(standard.cols());
  Matrix rest = standard.rowwise() - standard.colwise().mean();
  Vector target = values.array() - values.mean();
  const double spent = 1e-12 * rest.colwise().squaredNorm().maxCoeff();
  std::vector<Label> kept;
  while (length(kept) < most_coordinates) {
    poll();
    const Array sizes = rest.colwise().squaredNorm();
    const Array gains =
        (sizes > spent).select((rest.transpose() * target).array().square() / sizes, 0.0);
    Index j = 0;
    // What the best of so many unrelated columns would gain by chance, with a margin.
    const double by_chance = 3 * std::log(real(rest.cols())) / real(rest.rows() - length(kept));
    if (gains.maxCoeff(&j) <= std::min(by_chance, 0.9) * target.squaredNorm()) sizes.maxCoeff(&j);
    if (sizes[j] <= spent && !kept.empty()) break;
    kept.push_back(static_cast<Label>(j));
    const Vector unit = rest.col(j).stableNormalized();
    target -= unit * unit.dot(target);
    rest -= unit * (unit.transpose() * rest);
  }
  return to_labels(kept);
}

inline bool has_logarithm(const Vector& y) {
  // Beyond these ratios the logarithm is a straight line to rounding, or overflows on its way back.
  const double ratio = y.cwiseAbs().maxCoeff() / y.cwiseAbs().minCoeff();
  return (y.minCoeff() > 0 || y.maxCoeff() < 0) && ratio > 1 + 1e-4 && ratio < 1e100;
}

/// The output as given; its logarithm, if it has one sign; and clipped, if its extremes repeat.
inline std::vector<OutputMap> output_maps(const Vector& y, const Limits& limits) {
  std::vector<OutputMap> maps{OutputMap(y, false)};
  const double lowest = y.minCoeff();
  const double highest = y.maxCoeff();
  if (has_logarithm(y)) maps.emplace_back(y, true);
  for (OutputMap& map : maps) {
    map.low = std::max(limits.low, map.low);
    map.high = std::min(limits.high, map.high);
  }
  OutputMap clipped = maps[0];
  if ((y.array() == lowest).count() > 1) clipped.low = lowest;
  if ((y.array() == highest).count() > 1) clipped.high = highest;
  if (clipped.low > maps[0].low || clipped.high < maps[0].high) maps.push_back(clipped);
  return maps;
}

/// A structure with its own trend and with none. With a cheap model, it is also tried with that as
/// its trend, and without that model at all, in case it only misleads.
inline std::vector<Structure> trend_variants(Structure structure, const Design& design,
                                             const Vector& y) {
  std::vector<Structure> variants;
  if (!structure.trend.terms.empty()) variants.push_back(structure);
  structure.trend = {};
  variants.push_back(structure);
  const Index last = structure.columns.size() - 1;
  if (!design.has_cheap || last == 0 || structure.columns[last] != design.runs.plain.cols() - 1)
    return variants;
  const Array cheap = structure.standard(design.runs).col(last);
  const Vector centred = (cheap - cheap.mean()).matrix().stableNormalized();
  const Vector latent = structure.output.latent(y);
  const double left = (latent - centred * centred.dot(latent)).squaredNorm() / real(y.size());
  variants.push_back(structure);
  variants.back().trend = {{{static_cast<Label>(last)}}, {1.0}, 0, left + 1e-12};
  structure.columns.conservativeResize(last);
  variants.push_back(structure);
  return variants;
}

/// Every scale of the inputs and the output, with and without a trend, under each covariance.
/// `some` are the runs on which trends are chosen.
inline std::vector<Structure> candidates(const Design& design, const Vector& y, const Labels& some,
                                         const Limits& limits) {
  constexpr std::array<std::pair<Shape, Smoothness>, 6> covariances{{
      {Shape::distance, Smoothness::matern_5_2},
      {Shape::distance, Smoothness::gaussian},
      {Shape::ridge, Smoothness::gaussian},
      {Shape::ridge, Smoothness::matern_3_2},
      {Shape::anova, Smoothness::gaussian},
      {Shape::anova, Smoothness::matern_3_2},
  }};
  const Coordinates& points = design.runs;
  std::vector<Structure> scalings;
  for (const OutputMap& map : output_maps(y, limits)) {
    for (const bool logged : {false, true}) {
      if (logged && points.logged.size() == 0) continue;
      scalings.push_back({{}, {}, logged, {}, map});
    }
  }
  parallel_for(length(scalings), [&](Index s) {
    Structure& scaling = scalings[s];
    const Vector latent = scaling.output.latent(y);
    scaling.columns = screen(points.in_scale(scaling.logged_inputs), latent);
    // The trend of a clipped output is that of the runs between its plateaus.
    std::vector<Label> free;
    std::copy_if(some.begin(), some.end(), std::back_inserter(free),
                 [&](Label i) { return y[i] > scaling.output.low && y[i] < scaling.output.high; });
    if (free.size() < 2) return;
    const Matrix standard = scaling.standard(points.take(to_labels(free)));
    scaling.trend = TrendSearch(standard, latent(free)).best();
  });
  std::vector<Structure> list;
  for (const Structure& scaling : scalings) {
    for (Structure structure : trend_variants(scaling, design, y)) {
      for (const auto& [shape, smoothness] : covariances) {
        // On one coordinate, a ridge adds nothing.
        if (shape == Shape::ridge && structure.columns.size() == 1) continue;
        structure.shape = shape;
        structure.smoothness = smoothness;
        list.push_back(structure);
      }
    }
  }
  return list;
}

}  // namespace detail
}  // namespace collocus
