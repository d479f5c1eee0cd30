// From clusters to nodes and weights, and from nodes to clusters.
#pragma once

#include <collocus/core/cloud.hpp>
#include <collocus/data/embedding.hpp>
#include <collocus/data/strata.hpp>
#include <vector>

namespace collocus {

struct ClusterOptions : RuleOptions {
  /// Weigh each centre by the rows nearest to it (section 3.4) rather than by its own cluster
  /// (equation 15). Linear functions are then no longer exact.
  bool nearest_weights = false;
};

namespace detail {

/// Each cluster's mean and mass (equations 14 and 15). Empty clusters are dropped.
inline Rule cluster_centres(const Population& population, const Embedding& embedding,
                            Labels labels) {
  // Sums are taken about each cluster's first row, so a value that a cluster shares stays exact.
  std::vector<Label> renumbered(labels.maxCoeff() + 1, -1);
  std::vector<Label> anchors;
  for (Index i = 0; i < labels.size(); ++i) {
    Label& number = renumbered[labels[i]];
    if (number < 0) {
      number = static_cast<Label>(anchors.size());
      anchors.push_back(population.rows[i]);
    }
    labels[i] = number;
  }
  const Index d = embedding.dimensions();
  const Index k = length(anchors);
  const Matrix origins = embedding.map(population.values, anchors.data(), k).points().transpose();
  // For each cluster: the first moments, then the sum of squares, then the mass.
  const Matrix sums = embedding.sum_over(population, Matrix::Zero(d + 2, k).eval(),
                                         [&](Matrix& sum, const Cloud<double>& block, Index begin) {
                                           for (Index i = 0; i < block.rows(); ++i) {
                                             const double mass = population.mass[begin + i];
                                             const double* origin =
                                                 origins.col(labels[begin + i]).data();
                                             double* into = sum.col(labels[begin + i]).data();
                                             double square = 0;
                                             for (Index c = 0; c < d; ++c) {
                                               const double gap = block.column(c)[i] - origin[c];
                                               into[c] += mass * gap;
                                               square += gap * gap;
                                             }
                                             into[d] += mass * square;
                                             into[d + 1] += mass;
                                           }
                                         });
  Rule rule{population.values.take(anchors), sums.row(d + 1).transpose()};
  const Matrix steps = sums.topRows(d).transpose().array().colwise() / rule.weights.array();
  embedding.shift(rule.nodes, steps);
  const double within = sums.row(d).sum() - steps.rowwise().squaredNorm().dot(rule.weights);
  rule.sum_of_squares = std::max(within, 0.0) * population.total_weight;
  rule.weights /= rule.weights.sum();
  rule.labels = std::move(labels);
  return rule;
}

/// Gives each row of the population to its nearest node, and returns the mass that each node gets.
inline Vector assign_nearest(const Population& population, const Embedding& embedding, Rule& rule) {
  const Centres<double> centres = embedding.map(rule.nodes).points();
  const Index k = centres.rows();
  rule.labels.resize(population.size());
  const Vector sums =
      embedding.sum_over(population, Vector::Zero(k + 1).eval(),
                         [&](Vector& sum, const Cloud<double>& block, Index begin) {
                           const NearestBlock<double> nearest(block, 0, block.rows(), centres);
                           for (Index i = 0; i < block.rows(); ++i) {
                             const auto label = static_cast<Label>(nearest.centre[i]);
                             rule.labels[begin + i] = label;
                             sum[label] += population.mass[begin + i];
                             sum[k] += population.mass[begin + i] * nearest.distance[i];
                           }
                         });
  rule.sum_of_squares = sums[k] * population.total_weight;
  return sums.head(k) / sums.head(k).sum();
}

/// Section 3.4: weighs each node by the rows nearest to it, and drops nodes that get none.
inline void weigh_by_nearest(const Population& population, const Embedding& embedding, Rule& rule) {
  const Vector mass = assign_nearest(population, embedding, rule);
  std::vector<Label> kept;
  Labels renumbered(mass.size());
  for (Index c = 0; c < mass.size(); ++c) {
    renumbered[c] = static_cast<Label>(kept.size());
    if (mass[c] > 0) kept.push_back(static_cast<Label>(c));
  }
  rule.nodes = View(rule.nodes).take(kept);
  rule.weights = View(mass).take(kept);
  for (Label& label : rule.labels) label = renumbered[label];
}

/// Builds a rule in each stratum, where cluster(population, embedding, k) labels each row.
template <class Clustering>
Rule build_from_clusters(const Samples& samples, const ClusterOptions& options,
                         const Clustering& cluster) {
  return build_by_stratum(samples, options, [&](const Population& population, Index k) {
    const Embedding embedding = Embedding::by_range(population);
    Rule rule = cluster_centres(population, embedding,
                                k == 1 || embedding.dimensions() == 0
                                    ? Labels::Zero(population.size()).eval()
                                    : cluster(population, embedding, k));
    if (options.nearest_weights) weigh_by_nearest(population, embedding, rule);
    return rule;
  });
}

}  // namespace detail
}  // namespace collocus
