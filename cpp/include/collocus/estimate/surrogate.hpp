// The surrogate of one stratum: for each output, a kernel expansion plus a linear trend.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/rules/kernel_function.hpp>
#include <cstdint>
#include <vector>

namespace collocus::detail {

/// The covariance functions among which each output's likelihood chooses.
struct Covariance {
  enum class Family : std::uint8_t { gaussian, matern_5_2, matern_3_2, matern_1_2 };
  Family family = Family::gaussian;
  double length = 1;

  /// Turns squared distances into covariances.
  void apply(BlockArray& x) const {
    const double rate = 1 / (length * length);
    if (family == Family::gaussian) {
      x = (x * (-rate / 2)).exp();
    } else if (family == Family::matern_5_2) {
      x = (x * (5 * rate)).sqrt();
      x = (1 + x + (x.square() * (1.0 / 3))) * (-x).exp();
    } else if (family == Family::matern_3_2) {
      x = (x * (3 * rate)).sqrt();
      x = (1 + x) * (-x).exp();
    } else {
      x = (-(x * rate).sqrt()).exp();
    }
  }

  static std::vector<Covariance> all() {
    std::vector<Covariance> list;
    for (const double length : {0.35, 0.5, 0.7, 1.0, 1.4, 2.0, 2.8, 4.0, 8.0})
      list.push_back({Family::gaussian, length});
    for (const double length : {1.0, 2.0, 4.0, 12.0}) list.push_back({Family::matern_5_2, length});
    for (const double length : {0.5, 1.5, 6.0}) list.push_back({Family::matern_3_2, length});
    for (const double length : {0.5, 4.0}) list.push_back({Family::matern_1_2, length});
    return list;
  }
};

struct Surrogate {
  Embedding embedding;
  Centres<double> nodes;
  Labels choice;        ///< Each output's place in Covariance::all().
  Matrix coefficients;  ///< A column for each output, over the functions of basis().

  /// The covariance with each node, then 1, then the coordinates.
  [[nodiscard]] Matrix basis(Label covariance, const Cloud<double>& points) const {
    Matrix values(points.rows(), coefficients.rows());
    values.leftCols(nodes.rows()) = kernel_matrix(Covariance::all()[covariance], points, nodes);
    values.col(nodes.rows()).setOnes();
    values.rightCols(points.dimensions()) = points.points();
    return values;
  }

  /// Applies a linear map of `rows` rows to the predictions of `count` outputs from `first`.
  /// mapped_basis(c) is that map applied to basis(c, ...), which outputs with one covariance share.
  template <class MappedBasis>
  [[nodiscard]] Matrix combine(Index rows, Index first, Index count,
                               const MappedBasis& mapped_basis) const {
    std::vector<std::vector<Label>> groups(Covariance::all().size());
    for (Label j = 0; j < count; ++j) groups[choice[first + j]].push_back(j);
    Matrix result(rows, count);
    for (Label c = 0; c < length(groups); ++c) {
      if (groups[c].empty()) continue;
      const Matrix own = coefficients.middleCols(first, count)(every, groups[c]);
      result(every, groups[c]) = mapped_basis(c) * own;
    }
    return result;
  }

  /// Predictions at the listed rows, for `count` outputs from `first`.
  [[nodiscard]] Matrix predict(const View& values, const Labels& rows, Index first,
                               Index count) const {
    Matrix result(rows.size(), count);
    parallel_blocks(rows.size(), block_rows, [&](Index begin, Index size) {
      const Cloud<double> points = embedding.map(values, &rows[begin], size);
      result.middleRows(begin, size) =
          combine(size, first, count, [&](Label c) { return basis(c, points); });
    });
    return result;
  }
};

}  // namespace collocus::detail
