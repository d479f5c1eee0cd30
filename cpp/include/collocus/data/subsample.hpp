// Drawing distinct rows with unequal chances, weighted to stand for all the rows.
#pragma once

#include <algorithm>
#include <collocus/core/checks.hpp>
#include <collocus/core/progress.hpp>
#include <collocus/core/random.hpp>
#include <collocus/core/types.hpp>
#include <utility>
#include <vector>

namespace collocus::detail {

struct Subsample {
  Labels members;    ///< Ascending.
  Vector mass;       ///< Sums to 1.
  double total = 1;  ///< Times `mass`, the weights that are unbiased (Horvitz and Thompson 1952).
};

/// The factor c for which the chances min(1, c size) add up to `count`.
inline double chance_factor(const Vector& size, Index count) {
  double factor = real(count) / size.sum();
  for (Index certain = 0; certain < count;) {  // Each pass makes at least one more row certain.
    poll();
    Index found = 0;
    double rest = 0;
    for (const double s : size) {
      found += s * factor >= 1 ? 1 : 0;
      rest += s * factor >= 1 ? 0 : s;
    }
    if (found <= certain || found >= count || rest == 0) break;
    certain = found;
    factor = real(count - certain) / rest;
  }
  return factor;
}

/// Draws `count` distinct rows, with chances in proportion to `size`, by Pareto sampling (Rosen
/// 1997). Equal sizes give a simple random sample. A row's fate hangs on its own random number, so
/// rounding in the sizes almost never changes the outcome.
inline Subsample draw_subsample(const Vector& mass, const Vector& size, Index count,
                                Random random) {
  const Index n = mass.size();
  if (count >= n) return {first_labels(n), mass};
  const double factor = chance_factor(size, count);
  std::vector<std::pair<double, Label>> lowest;
  const auto keep_lowest = [&] {
    std::nth_element(lowest.begin(), lowest.begin() + (count - 1), lowest.end());
    lowest.resize(count);
    return lowest.back().first;
  };
  double cutoff = largest_value;
  for (Index i = 0; i < n; ++i) {
    poll_at(i);
    const double chance = std::clamp(size[i] * factor, 1e-200, 1.0);
    const double u = random.uniform();
    if (u * (1 - chance) > cutoff * (1 - u) * chance) continue;
    lowest.emplace_back(u * (1 - chance) / ((1 - u) * chance), static_cast<Label>(i));
    if (length(lowest) == 2 * count) cutoff = keep_lowest();
  }
  keep_lowest();
  Subsample drawn{Labels(count), Vector(count)};
  for (Index s = 0; s < count; ++s) drawn.members[s] = lowest[s].second;
  std::sort(drawn.members.begin(), drawn.members.end());
  for (Index s = 0; s < count; ++s) {
    const Label i = drawn.members[s];
    drawn.mass[s] = mass[i] / std::clamp(size[i] * factor, 1e-200, 1.0);
  }
  drawn.total = drawn.mass.sum();
  drawn.mass /= drawn.total;
  return drawn;
}

/// Sizes that give half of the draws to mass, and half to mass times `remoteness`.
inline Vector favour_tails(const Vector& mass, Vector remoteness) {
  const double typical = std::max(mass.dot(remoteness), 1 / largest_value);
  remoteness = mass.array() * (1 + (remoteness.array() / typical));
  return remoteness;
}

}  // namespace collocus::detail
