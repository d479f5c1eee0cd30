// The orders that sort labels and numbers.
#pragma once

#include <algorithm>
#include <collocus/core/types.hpp>
#include <numeric>
#include <vector>

namespace collocus::detail {

/// The stable order that sorts labels of 0 or more, in linear time.
inline Labels order_by_label(const Labels& labels) {
  std::vector<Label> starts(labels.maxCoeff() + 2, 0);
  for (const Label label : labels) ++starts[label + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Labels order(labels.size());
  for (Label i = 0; i < labels.size(); ++i) order[starts[labels[i]]++] = i;
  return order;
}

/// The order that sorts x. Dealing the values into ranges first spares most of the comparisons,
/// whose branches cannot be predicted.
inline Labels ascending(const double* x, Index n) {
  const Eigen::Map<const Eigen::ArrayXd> values(x, n);
  const double low = values.minCoeff();
  const double scale = real(n) / std::max(values.maxCoeff() - low, 1e-100);
  const Labels ranges = ((values - low) * scale).cast<Label>();
  Labels order = order_by_label(ranges);
  for (Index first = 0, end = 0; first < n; first = end) {
    while (end < n && ranges[order[end]] == ranges[order[first]]) ++end;
    if (end - first < 2) continue;
    std::sort(order.begin() + first, order.begin() + end,
              [&](Label a, Label b) { return x[a] < x[b]; });
  }
  return order;
}

}  // namespace collocus::detail
