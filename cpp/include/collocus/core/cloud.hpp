// Points stored for SIMD, and the tuned kernels that read them.
#pragma once

#include <algorithm>
#include <array>
#include <collocus/core/simd.hpp>
#include <collocus/core/types.hpp>
#include <limits>
#include <vector>

namespace collocus::detail {

/// Rows in one unit of threaded work: small enough to stay in cache, and a whole number of pads.
inline constexpr Index block_rows = 8 * row_padding;

template <class T>
using Centres = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// One point a row, stored by column, with zero rows after the last so that kernels need no tail.
template <class T>
class Cloud {
 public:
  Cloud() = default;

  /// The extra cache line keeps columns from falling on the same cache sets.
  Cloud(Index rows, Index dimensions)
      : storage_(padded(rows) + (64 / sizeof(T)), dimensions), rows_(rows) {
    storage_.bottomRows(storage_.rows() - rows).setZero();
  }

  template <class Derived>
  explicit Cloud(const Eigen::MatrixBase<Derived>& points) : Cloud(points.rows(), points.cols()) {
    this->points() = points.template cast<T>();
  }

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index dimensions() const { return storage_.cols(); }
  [[nodiscard]] auto points() { return storage_.topRows(rows_); }
  [[nodiscard]] auto points() const { return storage_.topRows(rows_); }
  [[nodiscard]] const T* column(Index j) const { return storage_.data() + (j * storage_.rows()); }
  [[nodiscard]] T* column(Index j) { return storage_.data() + (j * storage_.rows()); }

 private:
  Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic> storage_;
  Index rows_ = 0;
};

/// Four registers of rows: enough independent sums to hide the latency of a multiply-add.
template <class T>
using Strip = std::array<Pack<T>, 4>;

template <class T>
inline constexpr Index strip_rows = 4 * Pack<T>::size;

/// Squared distances from the strip of rows at `row` to a few points. Differences keep the digits
/// that the usual |x|^2 - 2 x.c + |c|^2 loses on tight clusters.
template <class T, class... Points>
EIGEN_ALWAYS_INLINE auto strip_distances(const Cloud<T>& cloud, Index row, Points... points) {
  using P = Pack<T>;
  const std::array<const T*, sizeof...(Points)> centres{points...};
  std::array<Strip<T>, centres.size()> sums;
  for (auto& strip : sums) strip.fill(P::all(0));
  for (Index j = 0; j < cloud.dimensions(); ++j) {
    const T* x = cloud.column(j) + row;
    for (std::size_t c = 0; c < centres.size(); ++c) {
      const P centre = P::all(centres[c][j]);
      for (int s = 0; s < 4; ++s) {
        const P gap = P::load(x + (s * P::size)) - centre;
        sums[c][s] = multiply_add(gap, gap, sums[c][s]);
      }
    }
  }
  return sums;
}

/// Calls visit(c, distances) for the strip at `row` and each centre c = pick(0), ..., pick(count -
/// 1). Two centres at a time share the loads of the strip.
template <class T, class Pick, class Visit>
EIGEN_ALWAYS_INLINE void visit_distances(const Cloud<T>& cloud, Index row,
                                         const Centres<T>& centres, Index count, const Pick& pick,
                                         const Visit& visit) {
  const auto at = [&](Index i) { return centres.data() + (pick(i) * centres.cols()); };
  Index i = 0;
  for (; i + 1 < count; i += 2) {
    const auto pair = strip_distances(cloud, row, at(i), at(i + 1));
    visit(pick(i), pair[0]);
    visit(pick(i + 1), pair[1]);
  }
  if (i < count) visit(pick(i), strip_distances(cloud, row, at(i))[0]);
}

/// The same for every centre.
template <class T, class Visit>
EIGEN_ALWAYS_INLINE void visit_distances(const Cloud<T>& cloud, Index row,
                                         const Centres<T>& centres, const Visit& visit) {
  visit_distances(cloud, row, centres, centres.rows(), [](Index c) { return c; }, visit);
}

/// Writes the squared distances from rows [begin, begin + size) to one point. `begin` is a whole
/// number of pads, and `out` has room for padded(size).
template <class T>
void squared_distances(const Cloud<T>& cloud, Index begin, Index size, const T* point, T* out) {
  for (Index i = 0; i < size; i += strip_rows<T>) {
    const Strip<T> strip = strip_distances(cloud, begin + i, point)[0];
    for (int s = 0; s < 4; ++s) strip[s].store(out + i + (s * Pack<T>::size));
  }
}

/// For each strip of a cloud, the only centres that its rows need to look at.
using Shortlists = std::vector<std::vector<Label>>;

/// The nearest centre of each row in a block, and its squared distance. Ties go to the first.
template <class T>
struct NearestBlock {
  std::array<T, block_rows> centre;  // A whole number, held as T so that it blends with distances.
  std::array<T, block_rows> distance;

  NearestBlock(const Cloud<T>& cloud, Index begin, Index size, const Centres<T>& centres,
               const Shortlists& shortlists = {}) {
    using P = Pack<T>;
    for (Index i = 0; i < size; i += strip_rows<T>) {
      Strip<T> least;
      Strip<T> which;
      least.fill(P::all(std::numeric_limits<T>::max()));
      which.fill(P::all(0));
      const auto keep_nearer = [&](Index c, const Strip<T>& strip) {
        const P label = P::all(static_cast<T>(c));
        for (int s = 0; s < 4; ++s) {
          which[s] = if_less(strip[s], least[s], label, which[s]);
          least[s] = lesser(strip[s], least[s]);
        }
      };
      if (shortlists.empty()) {
        visit_distances(cloud, begin + i, centres, keep_nearer);
      } else {
        const std::vector<Label>& list = shortlists[(begin + i) / strip_rows<T>];
        visit_distances(
            cloud, begin + i, centres, length(list), [&](Index c) { return list[c]; }, keep_nearer);
      }
      for (int s = 0; s < 4; ++s) {
        which[s].store(&centre[i + (s * P::size)]);
        least[s].store(&distance[i + (s * P::size)]);
      }
    }
  }
};

inline constexpr int gram_tile = 3;  // 9 sums and 4 operands fit in 16 registers.

/// Adds the products of the columns from a with the columns from b to the lower triangle.
inline void add_gram_tile(const Cloud<double>& x, Index size, Index a, Index b, Matrix& gram) {
  using P = Pack<double>;
  const Index d = x.dimensions();
  std::array<const double*, gram_tile> left{};
  std::array<const double*, gram_tile> right{};
  std::array<std::array<P, gram_tile>, gram_tile> sums;
  for (int t = 0; t < gram_tile; ++t) {
    left[t] = x.column(std::min(a + t, d - 1));
    right[t] = x.column(std::min(b + t, d - 1));
    sums[t].fill(P::all(0));
  }
  for (Index i = 0; i < size; i += P::size) {
    for (int s = 0; s < gram_tile; ++s) {
      const P value = P::load(left[s] + i);
      for (int t = 0; t < gram_tile; ++t) {
        sums[s][t] = multiply_add(value, P::load(right[t] + i), sums[s][t]);
      }
    }
  }
  for (int s = 0; s < gram_tile; ++s) {
    for (int t = 0; t < gram_tile; ++t) {
      if (a + s < d && b + t <= a + s) gram(a + s, b + t) += sums[s][t].sum();
    }
  }
}

/// Adds the lower triangle of X'X to `gram`, for the first `size` rows of X. X has zeros from there
/// to the next whole register. On narrow X this is several times faster than a general product,
/// which spends its time packing.
inline void add_gram(const Cloud<double>& x, Index size, Matrix& gram) {
  for (Index a = 0; a < x.dimensions(); a += gram_tile) {
    for (Index b = 0; b <= a; b += gram_tile) add_gram_tile(x, size, a, b, gram);
  }
}

}  // namespace collocus::detail
