// The driver that every method runs under: checks, the exact case, and one rule for each stratum.
#pragma once

#include <cmath>
#include <collocus/data/rule.hpp>
#include <collocus/data/samples.hpp>
#include <queue>
#include <utility>
#include <vector>

namespace collocus {

inline constexpr Index max_nodes = 100'000;

namespace detail {

/// Hands out `extra` nodes on top of `counts`, up to each stratum's `capacity`. Shares follow the
/// root of the probability: errors fall fast with k, so rare regimes deserve more than their share.
inline std::vector<Index> share_nodes(const EmpiricalMeasure& measure, std::vector<Index> counts,
                                      const std::vector<Index>& capacity, Index extra) {
  std::priority_queue<std::pair<double, Index>> claims;
  const auto claim = [&](Index s) {
    if (counts[s] >= capacity[s]) return;
    const double worth = std::sqrt(measure.strata[s].probability) / (real(counts[s]) + 0.5);
    claims.emplace(counts[s] == 0 ? largest_value : worth, -s);
  };
  for (Index s = 0; s < length(counts); ++s) claim(s);
  for (; extra > 0 && !claims.empty(); --extra) {
    const Index s = -claims.top().second;
    claims.pop();
    ++counts[s];
    claim(s);
  }
  return counts;
}

inline Rule exact_rule(const Population& population) {
  Rule rule{population.values.take(population.rows), population.mass, population.rows};
  rule.labels = first_labels(population.size());
  rule.exact = true;
  return rule;
}

/// Stacks the strata's rules, each scaled to its stratum's probability. Labels are left out.
inline Rule stack_strata(const Samples& samples, const EmpiricalMeasure& measure,
                         const std::vector<Rule>& parts) {
  Index k = 0;
  bool are_rows = true;
  for (const Rule& part : parts) {
    k += part.weights.size();
    are_rows = are_rows && part.rows.size() == part.weights.size();
  }
  Rule rule{Matrix(k, samples.values.cols()), Vector(k), Labels(are_rows ? k : 0),
            Labels(samples.strata.size() > 0 ? k : 0)};
  rule.exact = true;
  rule.fingerprint = measure.fingerprint;
  Index at = 0;
  for (Index s = 0; s < length(parts); ++s) {
    const Rule& part = parts[s];
    const Index size = part.weights.size();
    if (size == 0) continue;
    rule.nodes.middleRows(at, size) = part.nodes;
    rule.weights.segment(at, size) = part.weights * measure.strata[s].probability;
    if (are_rows) rule.rows.segment(at, size) = part.rows;
    if (rule.strata.size() > 0) rule.strata.segment(at, size).setConstant(static_cast<Label>(s));
    rule.sum_of_squares += part.sum_of_squares;
    rule.exact = rule.exact && part.exact;
    rule.missed_means = rule.missed_means || part.missed_means;
    at += size;
  }
  return rule;
}

/// Each row's node in the stacked rule, or -1 at weight zero. Empty unless every part has labels.
inline Labels stack_labels(const Samples& samples, EmpiricalMeasure measure,
                           const std::vector<Rule>& parts) {
  std::vector<Label> offsets{0};
  for (const Rule& part : parts) {
    if (part.weights.size() > 0 && part.labels.size() == 0) return {};
    offsets.push_back(offsets.back() + static_cast<Label>(part.weights.size()));
  }
  Labels labels = std::move(measure.member);
  for (Index i = 0; i < labels.size(); ++i) {
    const Label s = stratum_of(samples.strata, i);
    if (labels[i] >= 0) labels[i] = offsets[s] + parts[s].labels[labels[i]];
  }
  return labels;
}

/// The measure of the samples that a rule was built from. Other samples are refused.
inline EmpiricalMeasure measure_for(const Samples& samples, std::uint64_t fingerprint) {
  EmpiricalMeasure measure = empirical_measure(samples);
  require(fingerprint == 0 || fingerprint == measure.fingerprint,
          "samples: these are not the samples that the rule was built from, or they have changed");
  return measure;
}

/// Checks a rule that the caller made or loaded, and lists each stratum's nodes.
inline std::vector<std::vector<Label>> nodes_by_stratum(const Rule& rule, const Samples& samples,
                                                        const EmpiricalMeasure& measure) {
  const Index k = rule.nodes.rows();
  require(k > 0 && rule.weights.size() == k && (rule.rows.size() == 0 || rule.rows.size() == k),
          "rule: needs at least one node, and one weight for each");
  require(rule.nodes.cols() == samples.values.cols(), "samples: expected ", rule.nodes.cols(),
          " columns, got ", samples.values.cols());
  require(rule.strata.size() == (samples.strata.size() > 0 ? k : 0),
          "rule: its nodes have strata if and only if the samples do");
  require_usable(rule.nodes, "nodes");
  require_usable(rule.weights, "the rule's weights");
  std::vector<std::vector<Label>> nodes(measure.strata.size());
  for (Label i = 0; i < k; ++i) {
    const Label s = stratum_of(rule.strata, i);
    require(s >= 0 && s < length(nodes) && measure.strata[s].size() > 0, "rule: node ", i,
            " is in a stratum that has no rows");
    nodes[s].push_back(i);
  }
  for (Index s = 0; s < length(nodes); ++s) {
    require(measure.strata[s].size() == 0 || !nodes[s].empty(), "rule: stratum ", s,
            " has no node");
  }
  return nodes;
}

/// Runs method(population, k) on each stratum that has more distinct rows than nodes.
template <class Method>
Rule build_by_stratum(const Samples& samples, const RuleOptions& options, const Method& method) {
  require(options.k >= 1, "k: must be at least 1, got ", options.k);
  const ProgressScope scope(options.progress);
  EmpiricalMeasure measure = empirical_measure(samples);
  std::vector<Index> sizes;
  Index occupied = 0;
  Index distinct = 0;
  for (const Population& population : measure.strata) {
    sizes.push_back(population.size());
    occupied += population.size() > 0 ? 1 : 0;
    distinct += population.size();
  }
  require(options.k >= occupied, "k: each of the ", occupied, " strata needs a node, but k is ",
          options.k);
  require(options.k <= max_nodes || options.k >= distinct, "k: ", options.k,
          " is above the limit of ", max_nodes);
  const std::vector<Index> counts =
      options.k >= distinct
          ? sizes
          : share_nodes(measure, std::vector<Index>(sizes.size()), sizes, options.k);
  std::vector<Rule> parts;
  for (Index s = 0; s < length(sizes); ++s) {
    const Population& population = measure.strata[s];
    parts.push_back(counts[s] == sizes[s] ? exact_rule(population) : method(population, counts[s]));
  }
  Rule rule = stack_strata(samples, measure, parts);
  rule.labels = stack_labels(samples, std::move(measure), parts);
  return rule;
}

}  // namespace detail
}  // namespace collocus
