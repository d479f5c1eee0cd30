// With many centres, a row need look only at the few that are nearly as close as its own. Rows are
// grouped by cluster, so that each SIMD strip of them can share one list.
#pragma once

#include <collocus/clustering/seeding.hpp>
#include <collocus/core/cloud.hpp>
#include <collocus/core/order.hpp>
#include <collocus/core/parallel.hpp>
#include <limits>
#include <vector>

namespace collocus::detail {

/// Sorts the rows by label, in place. `origins` follows them, and may start empty.
inline void group_rows(WeightedCloud& data, Labels& labels, Labels& origins) {
  if (origins.size() == 0) origins = first_labels(labels.size());
  const Labels order = order_by_label(labels);
  const auto reorder = [&](auto&& column) { column = column(order).eval(); };
  parallel_for(data.cloud.dimensions(), [&](Index j) { reorder(data.cloud.points().col(j)); });
  reorder(data.mass);
  reorder(labels);
  reorder(origins);
}

/// For each strip, the centres that come within a margin of some row's own. These include each
/// row's nearest, and are likely to go on doing so while the centres move a little.
inline Shortlists shortlist_centres(const Cloud<float>& cloud, const Centres<float>& centres,
                                    const Labels& labels) {
  using P = Pack<float>;
  constexpr Index rows = strip_rows<float>;
  constexpr float margin = 1.3F;  // On the squared distance.
  Shortlists lists(ceil_div(cloud.rows(), rows));
  parallel_blocks(cloud.rows(), block_rows, [&](Index first, Index size) {
    std::vector<Label> found(centres.rows() + 1);
    for (Index begin = first; begin < first + size; begin += rows) {
      std::array<float, rows> reach;
      reach.fill(-1);
      for (Index i = begin; i < std::min(begin + rows, first + size); ++i)
        reach[i - begin] = margin * (cloud.points().row(i) - centres.row(labels[i])).squaredNorm();
      Index count = 0;
      visit_distances(cloud, begin, centres, [&](Index c, const Strip<float>& distances) {
        P beyond = distances[0] - P::load(reach.data());
        for (int s = 1; s < 4; ++s)
          beyond = lesser(beyond, distances[s] - P::load(&reach[s * P::size]));
        found[count] = static_cast<Label>(c);
        count += any_less(beyond, P::all(std::numeric_limits<float>::min())) ? 1 : 0;
      });
      lists[begin / rows].assign(found.begin(), found.begin() + count);
    }
  });
  return lists;
}

}  // namespace collocus::detail
