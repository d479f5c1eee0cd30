// A fit's surrogates, run over the rows of a table.
#pragma once

#include <algorithm>
#include <collocus/core/order.hpp>
#include <collocus/estimate/fit.hpp>
#include <collocus/surrogate/posterior.hpp>
#include <map>
#include <numeric>
#include <unordered_map>
#include <utility>
#include <vector>

namespace collocus {
namespace detail {

/// Weighted rows, stratum by stratum.
struct Table {
  View values;
  Labels rows;
  Vector mass;
  std::vector<Index> starts{0};  ///< Of each stratum, and then the end.
  std::vector<std::pair<Label, Label>> run{};  ///< The positions that were run, with their nodes.

  [[nodiscard]] Index size() const { return rows.size(); }
  [[nodiscard]] Index strata() const { return length(starts) - 1; }

  [[nodiscard]] Label stratum(Index position) const {
    return static_cast<Label>(std::upper_bound(starts.begin(), starts.end(), position) - starts.begin() - 1);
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

/// The positions of the table that equal one of the points, each with the last such point.
inline std::vector<std::pair<Label, Label>> find_points(const Table& table, const Matrix& points,
                                                        const Labels& strata) {
  const auto hash_of = [](const View& values, Index row) {
    std::uint64_t hash = 0;
    for (Index j = 0; j < values.cols(); ++j) hash = mix_value(hash, values(row, j));
    return hash;
  };
  std::unordered_multimap<std::uint64_t, Label> known;
  for (Label i = 0; i < points.rows(); ++i) known.emplace(hash_of(points, i), i);
  using Found = std::vector<std::pair<Label, Label>>;
  return parallel_fold(
      points.rows() > 0 ? table.size() : 0, 16 * block_rows, Found{},
      [&](Found& found, Index begin, Index size) {
        for (Index at = begin; at < begin + size; ++at) {
          Label last = -1;
          for (auto [match, end] = known.equal_range(hash_of(table.values, table.rows[at])); match != end; ++match) {
            const Label i = match->second;
            if (stratum_of(strata, i) == table.stratum(at) &&
                points.row(i) == table.values.take(table.rows.segment(at, 1))) last = std::max(last, i);
          }
          if (last >= 0) found.emplace_back(at, last);
        }
      },
      [](Found& total, const Found& part) { total.insert(total.end(), part.begin(), part.end()); });
}

/// The distinct rows of some samples, which need not be those that the runs were chosen from.
inline Table table_of(const Runs& runs, const Samples& samples, const EmpiricalMeasure& measure) {
  require(samples.values.cols() == runs.rule.nodes.cols(), "samples: expected ", runs.rule.nodes.cols(),
          " columns, got ", samples.values.cols());
  require((samples.strata.size() > 0) == (runs.rule.strata.size() > 0),
          "strata: these samples need them if and only if the runs have them");
  Table table{samples.values, {}, {}};
  for (Index s = 0; s < length(measure.strata); ++s) {
    const Index size = measure.strata[s].size();
    require(size == 0 || (s < length(runs.strata) && runs.strata[s].fitted.size() > 0), "strata: stratum ", s, " has rows but no runs");
    table.starts.push_back(table.starts.back() + size);
  }
  table.rows.resize(table.starts.back());
  table.mass.resize(table.starts.back());
  for (Index s = 0; s < table.strata(); ++s) {
    const Population& population = measure.strata[s];
    table.rows.segment(table.starts[s], population.size()) = population.rows;
    table.mass.segment(table.starts[s], population.size()) = population.mass * population.probability;
  }
  table.run = find_points(table, runs.rule.nodes, runs.rule.strata);
  return table;
}

/// Runs task(stratum, coordinates, first position) over blocks of the table's rows.
template <class Task>
void for_row_blocks(const Runs& runs, const Table& table, const Task& task) {
  for (Index s = 0; s < table.strata(); ++s) {
    const Index start = table.starts[s];
    parallel_blocks(table.starts[s + 1] - start, block_rows, [&](Index begin, Index size) {
      task(s, runs.strata[s].design.scales(table.values, &table.rows[start + begin], size), start + begin);
    });
  }
}

/// The prediction of each of a block's components (across) at each row (down).
inline Matrix forecast(const Runs& runs, const Block& block, const Table& table) {
  Matrix values(table.size(), length(block.parts));
  for_row_blocks(runs, table, [&](Index s, const Coordinates& points, Index first) {
    for (Index c = 0; c < values.cols(); ++c) {
      values.col(c).segment(first, points.size()) = block.parts[c][s].predict(points);
    }
  });
  return values;
}

/// Roughly the standard deviations about those predictions.
inline Matrix forecast_deviations(const Runs& runs, const Block& block, const Table& table, const Matrix& values) {
  Matrix deviations(values.rows(), values.cols());
  for_row_blocks(runs, table, [&](Index s, const Coordinates& points, Index first) {
    for (Index c = 0; c < values.cols(); ++c) {
      deviations.col(c).segment(first, points.size()) =
          block.parts[c][s].deviation(points, values.col(c).segment(first, points.size()));
    }
  });
  return deviations;
}

/// For each component (across), its draws at the rows, one draw after another (down).
inline Matrix forecast_draws(const Runs& runs, const Block& block, const Table& table, DrawOptions options) {
  Matrix draws(table.size() * 2 * options.pairs, length(block.parts));
  for (Index s = 0; s < table.strata(); ++s) {
    const Index start = table.starts[s];
    const Index size = table.starts[s + 1] - start;
    if (size == 0) continue;
    const Coordinates points = runs.strata[s].design.scales(table.values, &table.rows[start], size);
    for (Index c = 0; c < draws.cols(); ++c) {
      ++options.stream;
      Eigen::Map<Matrix>(draws.col(c).data(), table.size(), 2 * options.pairs).middleRows(start, size) =
          draw(block.parts[c][s], points, table.mass.segment(start, size), options);
    }
  }
  return draws;
}

/// One output's values, from those of its block's components.
inline Vector output_from(const Fit& fit, Index output, const Matrix& parts) {
  const Block& block = fit.blocks[fit.block_of(output)];
  if (block.alone()) return parts;
  const Index j = output - block.first;
  return ((parts * block.components.loadings.col(j)).array() + block.components.centre[j])
      .max(fit.limits[output].low).min(fit.limits[output].high);
}

/// Puts the exact output at the rows that were run, unless a run is only one seed's.
inline void pin_runs(const Runs& runs, const Vector& y, const Table& table, Panel values) {
  if (runs.noise > 0) return;
  for (const auto& [position, node] : table.run) values.row(position).setConstant(y[node]);
}

/// Points of no mass as a table, and the order in which it holds them.
inline Table table_of_points(const Runs& runs, const View& points, const Labels& strata) {
  require(points.cols() == runs.rule.nodes.cols(), "x: expected ", runs.rule.nodes.cols(), " columns, got ", points.cols());
  require_usable(points, "x");
  require(strata.size() == points.rows() || (strata.size() == 0 && runs.strata.size() == 1),
          "strata: each stratum has its own surrogate, so each of the ", points.rows(),
          " points needs one; got ", strata.size());
  for (Index i = 0; i < strata.size(); ++i) {
    if (strata[i] >= 0 && strata[i] < length(runs.strata) && runs.strata[strata[i]].fitted.size() > 0) continue;
    throw InputError(text("strata: point ", i, " is in a stratum that has no runs"));
  }
  Table table{points, strata.size() > 0 ? order_by_label(strata) : first_labels(points.rows()), {}};
  for (Label s = 0; s < length(runs.strata); ++s) {
    table.starts.push_back(strata.size() > 0 ? (strata.array() <= s).count() : points.rows());
  }
  return table;
}

/// The listed outputs, or all if none is listed.
inline std::vector<Index> chosen_outputs(const Fit& fit, std::vector<Index> outputs) {
  for (const Index output : outputs) {
    require(output >= 0 && output < fit.outputs.cols(), "there is no output ", output, " among ", fit.outputs.cols());
  }
  if (!outputs.empty()) return outputs;
  outputs.resize(fit.outputs.cols());
  std::iota(outputs.begin(), outputs.end(), 0);
  return outputs;
}

/// Runs task(block, positions), with the positions in `outputs` of each block's own.
template <class Task>
void for_each_block(const char* stage, const Fit& fit, const std::vector<Index>& outputs, const Task& task) {
  std::map<Index, std::vector<Index>> by_block;
  for (Index i = 0; i < length(outputs); ++i) by_block[fit.block_of(outputs[i])].push_back(i);
  const std::vector<std::pair<Index, std::vector<Index>>> groups(by_block.begin(), by_block.end());
  for_each_output(stage, length(groups), [&](Index g) { task(fit.blocks[groups[g].first], groups[g].second); });
}

}  // namespace detail

/// The surrogate at some points (down), for the listed outputs or else all (across). The points'
/// strata are needed if the samples have any.
inline Matrix predict(const Fit& fit, const View& points, const Labels& strata = {},
                      const Progress& progress = {}, const std::vector<Index>& listed = {}) {
  using namespace detail;
  const ProgressScope scope(progress);
  const Table table = table_of_points(*fit.runs, points, strata);
  const std::vector<Index> outputs = chosen_outputs(fit, listed);
  Matrix result(points.rows(), length(outputs));
  for_each_block("running the surrogate", fit, outputs, [&](const Block& block, const std::vector<Index>& own) {
    const Matrix parts = forecast(*fit.runs, block, table);
    parallel_for(length(own), [&](Index i) { result(table.rows, own[i]) = output_from(fit, outputs[own[i]], parts); });
  });
  return result;
}

}  // namespace collocus
