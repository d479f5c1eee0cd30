// The distinct rows of every stratum as one list, and finding points among them.
#pragma once

#include <algorithm>
#include <collocus/data/samples.hpp>
#include <unordered_map>
#include <utility>
#include <vector>

namespace collocus::detail {

/// Weighted rows, stratum by stratum.
struct Table {
  View values;
  Labels rows;
  Vector mass;
  std::vector<Index> starts{0};                ///< Of each stratum, and then the end.
  std::vector<std::pair<Label, Label>> run{};  ///< The positions that were run, with their nodes.

  [[nodiscard]] Index size() const { return rows.size(); }
  [[nodiscard]] Index strata() const { return length(starts) - 1; }

  [[nodiscard]] Label stratum(Index position) const {
    return static_cast<Label>(std::upper_bound(starts.begin(), starts.end(), position) -
                              starts.begin() - 1);
  }

  /// The rows at some ascending positions, with new masses.
  [[nodiscard]] Table take(const Labels& positions, Vector masses) const {
    const auto find = [&](Index position) {
      return std::lower_bound(positions.begin(), positions.end(), position) - positions.begin();
    };
    Table part{values, rows(positions), std::move(masses)};
    for (Index s = 0; s < strata(); ++s) part.starts.push_back(find(starts[s + 1]));
    for (const auto& [position, node] : run) {
      const Index at = find(position);
      if (at < positions.size() && positions[at] == position) part.run.emplace_back(at, node);
    }
    return part;
  }
};

inline Table distinct_rows(const Samples& samples, const EmpiricalMeasure& measure) {
  Table table{samples.values, {}, {}};
  for (const Population& population : measure.strata)
    table.starts.push_back(table.starts.back() + population.size());
  table.rows.resize(table.starts.back());
  table.mass.resize(table.starts.back());
  for (Index s = 0; s < table.strata(); ++s) {
    const Population& population = measure.strata[s];
    table.rows.segment(table.starts[s], population.size()) = population.rows;
    table.mass.segment(table.starts[s], population.size()) =
        population.mass * population.probability;
  }
  return table;
}

/// Each point's position in the table, within its own stratum, or -1 if it is no row of it.
inline Labels find_points(const Table& table, const Matrix& points, const Labels& strata) {
  const auto hash_of = [](const View& values, Index row) {
    std::uint64_t hash = 0;
    for (Index j = 0; j < values.cols(); ++j) hash = mix_value(hash, values(row, j));
    return hash;
  };
  std::unordered_multimap<std::uint64_t, Label> known;
  for (Label i = 0; i < points.rows(); ++i) known.emplace(hash_of(points, i), i);
  Labels positions = Labels::Constant(points.rows(), -1);
  // The rows are distinct, so no two threads find the same point.
  parallel_blocks(known.empty() ? 0 : table.size(), 16 * block_rows, [&](Index begin, Index size) {
    for (Index at = begin; at < begin + size; ++at) {
      for (auto [match, end] = known.equal_range(hash_of(table.values, table.rows[at]));
           match != end; ++match) {
        const Label i = match->second;
        const bool same = points.row(i) == table.values.take(table.rows.segment(at, 1));
        if (same && stratum_of(strata, i) == table.stratum(at))
          positions[i] = static_cast<Label>(at);
      }
    }
  });
  return positions;
}

}  // namespace collocus::detail
