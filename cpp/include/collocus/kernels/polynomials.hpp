// The polynomials that matter most to a smooth function, made orthonormal over the samples.
//
// A very smooth kernel is, in effect, these polynomials with steeply falling weights, and its Gram
// matrix runs out of digits long before the weights stop mattering. Held as explicit features, the
// same polynomials can have their largest weights capped, which loses nothing and keeps the digits.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/data/standardised.hpp>
#include <queue>
#include <tuple>
#include <vector>

namespace collocus::detail {

/// The leading terms y^a / sqrt(a!) of the kernel exp(y.y'), where y is a point's principal
/// coordinates over a length. The constant and the linear terms always come first.
class Monomials {
 public:
  Monomials(const Standardised& data, Index count)
      : data_(&data), scale_(data.deviations() / taylor_length), terms_(1) {
    const Index rank = data.rank();
    // Each term is queued once: as a child of its parent, or as the next sibling of such a child.
    std::priority_queue<std::tuple<double, Index, Index>> queue;
    const auto offer = [&](Index parent, Index axis) {
      if (axis < rank) queue.emplace(terms_[parent].size * scale_[axis], parent, axis);
    };
    const auto append = [&](Index parent, Index axis) {
      const Term& from = terms_[parent];
      terms_.push_back(
          {parent, axis, from.axis == axis ? from.power + 1 : 1, from.size * scale_[axis]});
      offer(length(terms_) - 1, axis);
    };
    for (Index axis = 0; axis < rank; ++axis) append(0, axis);
    while (length(terms_) < count && !queue.empty()) {
      const auto [size, parent, axis] = queue.top();
      queue.pop();
      append(parent, axis);
      offer(parent, axis + 1);
    }
  }

  [[nodiscard]] Index size() const { return length(terms_); }

  /// A column for each term. The linear columns are left whitened.
  [[nodiscard]] Matrix at(const Cloud<double>& cloud) const {
    // Far outliers are pulled in, or high powers would describe them and nothing else.
    constexpr double reach = 8;
    const Index rank = data_->rank();
    const Matrix whitened = data_->whitened(cloud);
    Matrix values(cloud.rows(), size());
    values.col(0).setOnes();
    if (size() > rank + 1) {
      const Vector pull = (reach / cloud.points().rowwise().norm().array().max(reach)).matrix();
      values.middleCols(1, rank) = pull.asDiagonal() * whitened * scale_.asDiagonal();
    }
    for (Index t = rank + 1; t < size(); ++t) {
      const Term& term = terms_[t];
      values.col(t) = values.col(term.parent).cwiseProduct(values.col(1 + term.axis)) *
                      (1 / std::sqrt(term.power));
    }
    values.middleCols(1, rank) = whitened;
    return values;
  }

  /// Each term's mean over every row.
  [[nodiscard]] Vector means() const {
    const Population& population = data_->population();
    return data_->embedding().sum_over(population, Vector::Zero(size()).eval(),
                                       [&](Vector& sum, const Cloud<double>& block, Index begin) {
                                         sum += at(block).transpose() *
                                                population.mass.segment(begin, block.rows());
                                       });
  }

 private:
  static constexpr double taylor_length = 3;

  struct Term {
    Index parent = 0;
    Index axis = 0;
    double power = 0;  ///< Of `axis` in this term.
    double size = 1;   ///< What it would add to the lower terms if the samples were normal.
  };

  const Standardised* data_;
  Vector scale_;
  std::vector<Term> terms_;
};

/// Functions of the inputs whose means a rule should get right.
struct Features {
  Matrix values;  ///< A row for each point.
  Vector means;   ///< Over every row of the population.
  Vector sizes;   ///< How much of each a typical function holds.
};

/// Gram-Schmidt over points with the given masses. Sizes become what each column adds to those
/// before it. Columns that add nothing, such as the square of a yes-or-no input, get size zero.
inline Features orthonormal(Matrix values, Vector means, const Vector& mass) {
  constexpr double independent = 1e-7;  // Below this share, what is left of a column is too noisy.
  Vector sizes(means.size());
  for (Index t = 0; t < means.size(); ++t) {
    poll();
    auto column = values.col(t);
    const double before = std::sqrt(column.cwiseAbs2().dot(mass));
    for (int pass = 0; pass < 2; ++pass) {
      const Vector shares = values.leftCols(t).transpose() * column.cwiseProduct(mass);
      column.noalias() -= values.leftCols(t) * shares;
      means[t] -= means.head(t).dot(shares);
    }
    const double after = std::sqrt(column.cwiseAbs2().dot(mass));
    sizes[t] = after > independent * before ? after : 0;
    column *= sizes[t] > 0 ? 1 / after : 0;
    means[t] *= sizes[t] > 0 ? 1 / after : 0;
  }
  return {std::move(values), std::move(means), std::move(sizes)};
}

}  // namespace collocus::detail
