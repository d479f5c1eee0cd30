// The coordinates in which distances are taken: centred, free of units, angles on a circle.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/core/cloud.hpp>
#include <collocus/core/parallel.hpp>
#include <collocus/data/samples.hpp>
#include <limits>
#include <map>
#include <vector>

namespace collocus::detail {

/// One input that varies. It takes one coordinate; two (sine and cosine) if it is an angle; or one
/// for each of its categories, which is high in that category alone.
struct Axis {
  Index column = 0;
  Index coordinate = 0;
  double period = 0;
  double origin = 0;  ///< The mean, or the circular mean.
  double scale = 1;
  double mean_cosine = 0;  ///< Of an angle measured from `origin`.
  double first_angle = 0;  ///< Angles come back in [first_angle, first_angle + period).
  double least = 0;        ///< Of its values.
  double greatest = 0;
  std::vector<double> levels{};  ///< A categorical input's values, ascending.
  std::vector<double> shares{};  ///< Their masses.

  [[nodiscard]] bool is_categorical() const { return !levels.empty(); }
  [[nodiscard]] Index width() const { return std::max<Index>(period > 0 ? 2 : 1, length(levels)); }

  /// A value's place among the levels, or their number if it is none of them.
  [[nodiscard]] Index level_of(double x) const {
    return std::find(levels.begin(), levels.end(), x) - levels.begin();
  }

  [[nodiscard]] double radians(double x) const {
    return std::remainder(x - origin, period) * (2 * pi / period);
  }
};

/// A column's values with their masses, or nothing if it has more than `most`.
inline std::map<double, double> distinct_values(const Population& population, Index column,
                                                Index most) {
  std::map<double, double> masses;
  for (Index i = 0; i < population.size(); ++i) {
    poll_at(i);
    masses[population.values(population.rows[i], column)] += population.mass[i];
    if (length(masses) > most) return {};
  }
  return masses;
}

class Embedding {
 public:
  Embedding() = default;

  /// Each column divided by its range, as in the paper. An angle's range is the diameter of its
  /// points about their mean, which does not depend on where north lies.
  static Embedding by_range(const Population& population) {
    const Matrix extent = column_extents(population);
    Embedding result;
    for (Index j = 0; j < population.values.cols(); ++j) {
      const double low = extent(j, 0);
      const double high = extent(j, 1);
      const double rounding = 4 * epsilon * std::max(std::abs(low), std::abs(high));
      if (high - low <= std::max(rounding, 1 / largest_value)) continue;
      Axis axis{j, result.dimensions_, population.periods[j], extent(j, 2), 1 / (high - low)};
      axis.least = low;
      axis.greatest = high;
      if (std::count(population.categorical.begin(), population.categorical.end(), j) > 0) {
        fit_levels(population, axis);
      } else if (axis.period > 0) {
        axis.first_angle = low < 0 ? -axis.period / 2 : 0;
        if (!fit_angle(population, axis)) continue;
      }
      result.axes_.push_back(axis);
      result.dimensions_ += axis.width();
    }
    return result;
  }

  /// Each column divided by its standard deviation and by the root of their number, so that the
  /// mean squared norm is 1.
  static Embedding by_deviation(const Population& population) {
    Embedding result = by_range(population);
    const Vector variance =
        result.sum_over(population, Vector::Zero(result.dimensions_).eval(),
                        [&](Vector& sum, const Cloud<double>& block, Index begin) {
                          const auto mass = population.mass.segment(begin, block.rows());
                          for (Index c = 0; c < sum.size(); ++c)
                            sum[c] += block.points().col(c).cwiseAbs2().dot(mass);
                        });
    for (Axis& axis : result.axes_) {
      const double spread = variance.segment(axis.coordinate, axis.width()).sum();
      axis.scale /= std::sqrt(std::max(spread, epsilon * epsilon) * real(length(result.axes_)));
    }
    return result;
  }

  [[nodiscard]] Index dimensions() const { return dimensions_; }
  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }

  /// The coordinates of `count` listed rows.
  template <class T = double>
  [[nodiscard]] Cloud<T> map(const View& values, const Label* rows, Index count) const {
    Cloud<T> cloud(count, dimensions_);
    parallel_blocks(count, block_rows, [&](Index begin, Index size) {
      for (const Axis& axis : axes_) map_axis(axis, values, rows + begin, size, cloud, begin);
    });
    return cloud;
  }

  template <class T = double>
  [[nodiscard]] Cloud<T> map(const View& values, const Labels& rows) const {
    return map<T>(values, rows.data(), rows.size());
  }

  [[nodiscard]] Cloud<double> map(const View& values) const {
    return map(values, first_labels(values.rows()));
  }

  /// Runs task(block, begin) over the population's coordinates, never holding them all.
  template <class Task>
  void for_blocks(const Population& population, const Task& task) const {
    parallel_blocks(population.size(), block_rows, [&](Index begin, Index size) {
      task(map(population.values, &population.rows[begin], size), begin);
    });
  }

  /// Sums task(sum, block, begin) over the population's coordinates, never holding them all.
  template <class Sum, class Task>
  [[nodiscard]] Sum sum_over(const Population& population, const Sum& zero,
                             const Task& task) const {
    return parallel_sum(population.size(), block_rows, zero,
                        [&](Sum& sum, Index begin, Index size) {
                          task(sum, map(population.values, &population.rows[begin], size), begin);
                        });
  }

  /// Moves points, in the caller's units, by steps given in coordinates. A zero step changes no
  /// bit.
  void shift(Matrix& points, const Matrix& steps) const {
    for (const Axis& axis : axes_) {
      for (Index i = 0; i < points.rows(); ++i) {
        double& x = points(i, axis.column);
        RowVector step = steps.row(i).segment(axis.coordinate, axis.width()) / axis.scale;
        if (axis.is_categorical()) {  // To the level that the moved point holds most of.
          Index level = axis.level_of(x);
          step[level] += 1;
          step.maxCoeff(&level);
          x = axis.levels[level];
        } else if (axis.period == 0) {
          x += step[0];
        } else if (!step.isZero(0)) {
          const double from = axis.radians(x);
          const double to = std::atan2(std::sin(from) + step[0], std::cos(from) + step[1]);
          const double turns = ((axis.origin - axis.first_angle) / axis.period) + (to / (2 * pi));
          x = axis.first_angle + (axis.period * std::fmod(turns - std::floor(turns), 1.0));
        }
      }
    }
  }

 private:
  static constexpr double epsilon = std::numeric_limits<double>::epsilon();

  template <class T>
  static void map_axis(const Axis& axis, const View values, const Label* rows, Index size,
                       Cloud<T>& cloud, Index at) {
    T* first = cloud.column(axis.coordinate) + at;
    for (Index level = 0; level < length(axis.levels); ++level) {
      for (Index i = 0; i < size; ++i) {
        const double hot = values(rows[i], axis.column) == axis.levels[level] ? 1 : 0;
        cloud.column(axis.coordinate + level)[at + i] =
            static_cast<T>((hot - axis.shares[level]) * axis.scale);
      }
    }
    if (axis.is_categorical()) return;
    if (axis.period == 0) {
      // Copies, which the compiler knows that the stores cannot change.
      const Index column = axis.column;
      const double origin = axis.origin;
      const double scale = axis.scale;
      for (Index i = 0; i < size; ++i)
        first[i] = static_cast<T>((values(rows[i], column) - origin) * scale);
      return;
    }
    T* second = cloud.column(axis.coordinate + 1) + at;
    for (Index i = 0; i < size; ++i) {
      const double angle = axis.radians(values(rows[i], axis.column));
      first[i] = static_cast<T>(std::sin(angle) * axis.scale);
      second[i] = static_cast<T>((std::cos(angle) - axis.mean_cosine) * axis.scale);
    }
  }

  /// The least value, greatest value and mean of each column, as three columns.
  static Matrix column_extents(const Population& population) {
    const View values = population.values;
    const Vector anchor = values.take(population.rows.head(1)).transpose();
    Matrix start(values.cols(), 3);
    start << anchor, anchor, Vector::Zero(values.cols());
    const auto widen = [](auto&& extent, const auto& low, const auto& high, const auto& sum) {
      extent.col(0) = extent.col(0).cwiseMin(low);
      extent.col(1) = extent.col(1).cwiseMax(high);
      extent.col(2) += sum;
    };
    Matrix extent = parallel_fold(
        population.size(), block_rows, start,
        [&](Matrix& part, Index begin, Index size) {
          Vector x(size);
          Matrix block(values.cols(), 3);
          for (Index j = 0; j < values.cols(); ++j) {
            for (Index i = 0; i < size; ++i) x[i] = values(population.rows[begin + i], j);
            block.row(j) << x.minCoeff(), x.maxCoeff(),
                (x.array() - anchor[j]).matrix().dot(population.mass.segment(begin, size));
          }
          widen(part, block.col(0), block.col(1), block.col(2));
        },
        [&](Matrix& total, const Matrix& part) {
          widen(total, part.col(0), part.col(1), part.col(2));
        });
    extent.col(2) += anchor;
    return extent;
  }

  /// Finds a categorical input's levels. Any two of them lie one range apart.
  static void fit_levels(const Population& population, Axis& axis) {
    const std::map<double, double> masses =
        distinct_values(population, axis.column, max_categories);
    if (masses.empty()) {
      throw InputError(text("categorical: column ", axis.column, " has more than the limit of ",
                            max_categories, " categories"),
                       axis.column);
    }
    for (const auto& [level, mass] : masses) {
      axis.levels.push_back(level);
      axis.shares.push_back(mass);
    }
    axis.scale = std::sqrt(0.5);
  }

  /// Centres and scales an angle. False if all its values point the same way, like 0 and 360.
  static bool fit_angle(const Population& population, Axis& axis) {
    Embedding circle;
    circle.dimensions_ = 2;
    circle.axes_ = {Axis{axis.column, 0, axis.period}};
    const Cloud<double> cloud = circle.map(population.values, population.rows);
    const RowVector mean = population.mass.transpose() * cloud.points();
    axis.origin = std::atan2(mean[0], mean[1]) * axis.period / (2 * pi);
    axis.mean_cosine = mean.norm();
    const double radius = (cloud.points().rowwise() - mean).rowwise().norm().maxCoeff();
    if (radius < 1e-12) return false;  // Rounding in the sum of a billion unit vectors.
    axis.scale = 1 / (2 * radius);
    return true;
  }

  std::vector<Axis> axes_;
  Index dimensions_ = 0;
};

}  // namespace collocus::detail
