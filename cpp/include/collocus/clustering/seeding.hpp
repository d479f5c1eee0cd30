// Greedy k-means++ (Arthur and Vassilvitskii 2007): the first centres of a k-means run.
#pragma once

#include <algorithm>
#include <collocus/core/cloud.hpp>
#include <collocus/core/progress.hpp>
#include <collocus/core/random.hpp>
#include <vector>

namespace collocus::detail {

/// Searches run in single precision, which doubles the SIMD width. Sums stay in double.
struct WeightedCloud {
  Cloud<float> cloud;
  Vector mass;
};

/// Fills `drawn` with rows, in proportion to `chance`, which is padded with zeros.
inline void draw_rows(const Cloud<float>& cloud, const Eigen::ArrayXf& chance, Random& random,
                      Centres<float>& drawn) {
  Vector running(chance.size() / row_padding);
  double total = 0;
  for (Index b = 0; b < running.size(); ++b)
    running[b] = total += chance.segment<row_padding>(b * row_padding).sum();
  for (auto point : drawn.rowwise()) {
    double target = random.uniform() * total;
    const Index b = std::lower_bound(running.begin(), running.end() - 1, target) - running.begin();
    if (b > 0) target -= running[b - 1];
    Index i = b * row_padding;
    while (i + 1 < cloud.rows() && (target -= chance[i]) > 0) ++i;
    point = cloud.points().row(i);
  }
}

/// The one of the points that leaves the least sum of squares, if it joins centres whose squared
/// distances are `nearest`.
inline Index best_addition(const Cloud<float>& cloud, const Eigen::ArrayXf& mass,
                           const Eigen::ArrayXf& nearest, const Centres<float>& points) {
  using P = Pack<float>;
  std::vector<P> sums(points.rows(), P::all(0));
  for (Index begin = 0; begin < cloud.rows(); begin += strip_rows<float>) {
    visit_distances(cloud, begin, points, [&](Index c, const Strip<float>& distances) {
      P sum = P::all(0);
      for (Index s = 0, i = begin; s < 4; ++s, i += P::size)
        sum = multiply_add(lesser(distances[s], P::load(&nearest[i])), P::load(&mass[i]), sum);
      sums[c] = sums[c] + sum;
    });
  }
  return std::min_element(sums.begin(), sums.end(), [](P a, P b) { return a.sum() < b.sum(); }) -
         sums.begin();
}

/// Each step draws `trials` rows by mass times squared distance, and keeps the best.
inline Centres<float> seed_centres(const WeightedCloud& data, Index k, Index trials,
                                   Random& random) {
  const Index n = data.cloud.rows();
  const Index d = data.cloud.dimensions();
  Eigen::ArrayXf mass = Eigen::ArrayXf::Zero(padded(n));
  mass.head(n) = data.mass.cast<float>();
  Eigen::ArrayXf nearest = Eigen::ArrayXf::Constant(padded(n), 1e30F);
  Eigen::ArrayXf newest = nearest;
  Centres<float> centres(k, d);
  for (Index c = 0; c < k; ++c) {
    poll();
    Centres<float> tried(c == 0 ? 1 : trials, d);
    draw_rows(data.cloud, mass * nearest, random, tried);
    centres.row(c) =
        tried.row(tried.rows() == 1 ? 0 : best_addition(data.cloud, mass, nearest, tried));
    squared_distances(data.cloud, 0, n, centres.row(c).data(), newest.data());
    nearest = nearest.min(newest);
  }
  return centres;
}

}  // namespace collocus::detail
