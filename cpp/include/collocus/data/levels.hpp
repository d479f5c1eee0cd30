// The levels of inputs that are categories, or that have so few values that they may be switches.
#pragma once

#include <algorithm>
#include <collocus/data/embedding.hpp>
#include <utility>
#include <vector>

namespace collocus::detail {

/// An input with no more values than this may be a switch, even if it was not declared a category.
inline constexpr Index few_values = 6;

/// The runs that a level should have. With three, they often agree by luck.
inline constexpr Index level_runs = 4;

/// The rows at which one input has one value.
struct LevelRows {
  Index column;
  double value;
  Population rows;

  /// Those of some points that have it.
  [[nodiscard]] Matrix among(const Matrix& points) const {
    std::vector<Label> own;
    for (Label i = 0; i < points.rows(); ++i) {
      if (points(i, column) == value) own.push_back(i);
    }
    return View(points).take(own);
  }
};

inline LevelRows level_rows(const Population& population, Index column, double value) {
  std::vector<Label> own;
  for (Label i = 0; i < population.size(); ++i) {
    poll_at(i);
    if (population.values(population.rows[i], column) == value) own.push_back(i);
  }
  const double share = population.mass(own).sum();
  return {
      column,
      value,
      {population.values, population.periods, population.rows(own), population.mass(own) / share,
       share * population.total_weight, share * population.probability, population.categorical}};
}

/// The levels at which fewer than `level_runs` of the nodes lie, though they have more rows. The
/// search ends once it has more than `most`.
inline std::vector<LevelRows> starved_levels(const Population& population, const Matrix& nodes,
                                             Index most) {
  std::vector<LevelRows> levels;
  const std::vector<Index>& declared = population.categorical;
  for (Index j = 0; j < nodes.cols(); ++j) {
    const bool is_declared = std::find(declared.begin(), declared.end(), j) != declared.end();
    for (const auto& [value, mass] :
         distinct_values(population, j, is_declared ? max_categories : few_values)) {
      const Index count = (nodes.col(j).array() == value).count();
      if (count >= level_runs || length(levels) > most) continue;
      LevelRows level = level_rows(population, j, value);
      if (level.rows.size() > count) levels.push_back(std::move(level));
    }
  }
  return levels;
}

}  // namespace collocus::detail
