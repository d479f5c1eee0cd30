// Adding runs to any rule, and swapping its failed nodes, while keeping every run that was paid
// for.
#pragma once

#include <algorithm>
#include <collocus/data/table.hpp>
#include <collocus/quadrature/kernel_rule.hpp>
#include <utility>
#include <vector>

namespace collocus {
namespace detail {

inline Rule take_nodes(const Rule& rule, const std::vector<Label>& kept) {
  Rule part = rule;
  part.nodes = View(rule.nodes).take(kept);
  part.weights = rule.weights(kept);
  if (rule.rows.size() > 0) part.rows = rule.rows(kept);
  if (rule.strata.size() > 0) part.strata = rule.strata(kept);
  return part;
}

/// A rule being changed stratum by stratum. Each stratum's places keep their order.
class Revision {
 public:
  Revision(const Samples& samples, Rule rule)
      : measure_(measure_for(samples, rule.fingerprint)),
        places_(nodes_by_stratum(rule, samples, measure_)),
        rule_(std::move(rule)),
        vacant_(rule_.nodes.rows(), false) {
    if (rule_.failed.size() == 0) rule_.failed.resize(0, rule_.nodes.cols());
    require(rule_.failed.cols() == rule_.nodes.cols() &&
                rule_.failed_strata.size() == rule_.failed.rows(),
            "rule: its failed nodes need a stratum and a value for each column");
    rule_.labels.resize(0);
    rule_.sum_of_squares = 0;
    rule_.fingerprint = measure_.fingerprint;
  }

  /// Opens places at the end, as far as there are rows to fill them.
  void extend(Index extra) {
    std::vector<Index> counts;
    std::vector<Index> capacity;
    for (Index s = 0; s < length(places_); ++s) {
      counts.push_back(length(places_[s]));
      capacity.push_back(measure_.strata[s].size() - failed_in(s).rows() +
                         (rule_.rows.size() > 0 ? 0 : counts[s]));
    }
    const std::vector<Index> wanted =
        share_nodes(measure_, counts, capacity, std::min(extra, max_nodes));
    for (Index s = 0; s < length(places_); ++s) {
      for (Index i = counts[s]; i < wanted[s]; ++i) {
        places_[s].push_back(static_cast<Label>(vacant_.size()));
        vacant_.push_back(true);
      }
    }
    const Index k = length(vacant_);
    rule_.nodes.conservativeResize(k, Eigen::NoChange);
    rule_.weights.conservativeResize(k);
    if (rule_.rows.size() > 0) rule_.rows.conservativeResize(k);
    if (rule_.strata.size() > 0) rule_.strata.conservativeResize(k);
  }

  /// Opens a node's place, and bars the node for good.
  void fail(Index node) {
    require(node >= 0 && node < length(vacant_), "failed: there is no node ", node, " among ",
            vacant_.size());
    if (vacant_[node]) return;
    vacant_[node] = true;
    const Index count = rule_.failed.rows();
    rule_.failed.conservativeResize(count + 1, Eigen::NoChange);
    rule_.failed.row(count) = rule_.nodes.row(node);
    rule_.failed_strata.conservativeResize(count + 1);
    rule_.failed_strata[count] = stratum_of(rule_.strata, node);
  }

  /// Fills the open places, and returns those that no row was found for.
  std::vector<Label> fill(const KernelOptions& options, bool reweigh_all = false) {
    std::vector<Label> unfilled;
    bool exact = true;
    for (Label s = 0; s < length(places_); ++s) {
      std::vector<Label> places = places_[s];
      const auto is_paid = [&](Label place) { return !vacant_[place]; };
      std::sort(places.begin(), places.end(), [&](Label a, Label b) {
        return std::pair(!is_paid(a), a) < std::pair(!is_paid(b), b);
      });
      const Index paid = std::count_if(places.begin(), places.end(), is_paid);
      if (paid == length(places) && (!reweigh_all || places.empty())) {
        exact = exact && (rule_.exact || places.empty() ||
                          (rule_.rows.size() > 0 && paid == measure_.strata[s].size()));
        continue;
      }
      const Matrix kept = View(rule_.nodes).take(to_labels(places).head(paid).eval());
      const Rule part =
          grow(measure_.strata[s], kept, failed_in(s), length(places) - paid, options);
      store(part, places, s);
      exact = exact && part.exact;
      rule_.missed_means = rule_.missed_means || part.missed_means;
      unfilled.insert(unfilled.end(), places.begin() + part.weights.size(), places.end());
    }
    rule_.exact = exact;
    return unfilled;
  }

  [[nodiscard]] Rule without(const std::vector<Label>& places) const {
    std::vector<Label> kept;
    for (Label i = 0; i < length(vacant_); ++i) {
      if (std::find(places.begin(), places.end(), i) == places.end()) kept.push_back(i);
    }
    return take_nodes(rule_, kept);
  }

 private:
  [[nodiscard]] Matrix failed_in(Index s) const {
    std::vector<Label> rows;
    for (Label i = 0; i < rule_.failed.rows(); ++i) {
      if (rule_.failed_strata[i] == s) rows.push_back(i);
    }
    return View(rule_.failed).take(rows);
  }

  void store(const Rule& part, const std::vector<Label>& places, Label s) {
    for (Index i = 0; i < part.weights.size(); ++i) {
      const Label place = places[i];
      rule_.weights[place] = part.weights[i] * measure_.strata[s].probability;
      if (!vacant_[place]) continue;
      rule_.nodes.row(place) = part.nodes.row(i);
      if (rule_.rows.size() > 0) rule_.rows[place] = part.rows[i];
      if (rule_.strata.size() > 0) rule_.strata[place] = s;
    }
  }

  EmpiricalMeasure measure_;
  std::vector<std::vector<Label>> places_;
  Rule rule_;
  std::vector<bool> vacant_;
};

}  // namespace detail

/// The old nodes in their order, then `options.k` new rows, or as many as are left. All are weighed
/// afresh, and an old node's weight may fall to zero.
inline Rule refine(const Samples& samples, const Rule& rule, const KernelOptions& options) {
  using namespace detail;
  require(options.k >= 0, "extra: must be 0 or more, got ", options.k);
  const ProgressScope scope(options.progress);
  Revision revision(samples, rule);
  revision.extend(options.k);
  return revision.without(revision.fill(options));
}

/// The rule with the `failed` nodes swapped for other rows, and the rest in place.
inline Rule replace(const Samples& samples, const Rule& rule, const std::vector<Index>& failed,
                    const KernelOptions& options = {}) {
  using namespace detail;
  const ProgressScope scope(options.progress);
  Revision revision(samples, rule);
  for (const Index node : failed) revision.fail(node);
  const std::vector<Label> unfilled = revision.fill(options);
  if (!unfilled.empty()) {
    throw InputError(
        text("failed: no other row of the samples can stand in for node ", unfilled[0]));
  }
  return revision.without({});
}

/// The `kept` nodes alone, weighed afresh to stand for all the samples.
inline Rule subset(const Samples& samples, const Rule& rule, const std::vector<Label>& kept,
                   const KernelOptions& options = {}) {
  using namespace detail;
  const ProgressScope scope(options.progress);
  nodes_by_stratum(rule, samples, measure_for(samples, rule.fingerprint));
  for (const Label node : kept) {
    require(node >= 0 && node < rule.nodes.rows(), "positions: there is no node ", node, " among ",
            rule.nodes.rows());
  }
  Revision revision(samples, take_nodes(rule, kept));
  return revision.without(revision.fill(options, true));
}

/// The row of the samples that each of a rule's nodes is, or -1 for one that is none.
inline Labels source_rows(const Samples& samples, const Rule& rule) {
  using namespace detail;
  require(rule.nodes.cols() == samples.values.cols(), "samples: expected ", rule.nodes.cols(),
          " columns, got ", samples.values.cols());
  const Table table = distinct_rows(samples, empirical_measure(samples));
  return find_points(table, rule.nodes, rule.strata).unaryExpr([&](Label at) {
    return at < 0 ? at : table.rows[at];
  });
}

/// The rule's nodes and then `points`, which may lie anywhere, all weighed afresh for the samples.
/// The rule may be empty, or made for other samples. The points need `strata` if the samples have
/// any.
inline Rule with_runs(const Samples& samples, Rule rule, const View& points,
                      const Labels& strata = {}, const KernelOptions& options = {}) {
  using namespace detail;
  const ProgressScope scope(options.progress);
  const Index p = samples.values.cols();
  const Index count = points.rows();
  const Index k = rule.nodes.rows() + count;
  require((points.cols() == p || count == 0) && (rule.nodes.cols() == p || k == count),
          "points: expected ", p, " columns, got ", points.cols());
  require(strata.size() == (samples.strata.size() > 0 ? count : 0),
          "strata: each point needs one if and only if the samples have them");
  require_usable(points, "points");
  rule.nodes.conservativeResize(k, p);
  if (count > 0) rule.nodes.bottomRows(count) = points.copy();
  rule.weights.setZero(k);
  rule.strata.conservativeResize(rule.strata.size() + strata.size());
  rule.strata.tail(strata.size()) = strata;
  require(rule.strata.size() == (samples.strata.size() > 0 ? k : 0),
          "rule: its nodes have strata if and only if the samples do");
  rule.rows = source_rows(samples, rule);
  if ((rule.rows.array() < 0).any()) rule.rows.resize(0);
  rule.fingerprint = 0;
  rule.exact = false;
  Revision revision(samples, std::move(rule));
  return revision.without(revision.fill(options, true));
}

}  // namespace collocus
