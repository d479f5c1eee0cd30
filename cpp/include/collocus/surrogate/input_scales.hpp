// The standard coordinates that a surrogate can read: the inputs as given, or their logarithms.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/data/levels.hpp>
#include <collocus/data/subsample.hpp>
#include <vector>

namespace collocus::detail {

/// The weighted mean, standard deviation and skewness of some values.
struct ColumnMoments {
  double mean;
  double deviation;
  double skewness;

  ColumnMoments(const Array& x, const Array& mass)
      : mean((mass * x).sum()),
        deviation(std::sqrt((mass * (x - mean).square()).sum()) + 1e-100),
        skewness((mass * ((x - mean) / deviation).cube()).sum()) {}
};

/// Points in each scale, with a column for each coordinate.
struct Coordinates {
  Matrix plain;
  Matrix logged;  ///< Empty if no input has a logarithm worth trying.

  [[nodiscard]] Index size() const { return plain.rows(); }
  [[nodiscard]] const Matrix& in_scale(bool logarithms) const {
    return logarithms ? logged : plain;
  }

  [[nodiscard]] Coordinates take(const Labels& rows) const {
    return {plain(rows, every), logged.size() > 0 ? Matrix(logged(rows, every)) : Matrix()};
  }
};

/// One value of an input that has only a few.
struct Level {
  Index coordinate = 0;
  double value = 0;  ///< Of that plain coordinate.

  /// 1 at the points that have it, and 0 at the others.
  [[nodiscard]] Array at(const Coordinates& points) const {
    return ((points.plain.col(coordinate).array() - value).abs() <= 1e-9 * (1 + std::abs(value)))
        .cast<double>();
  }
};

/// In both scales, each input has mean 0 and variance 1 over the population.
class InputScales {
 public:
  InputScales() = default;

  explicit InputScales(const Population& population)
      : embedding_(Embedding::by_deviation(population)) {
    constexpr Index enough_rows = 4'096;  // To judge skewness; the means need not be exact.
    const Subsample drawn =
        draw_subsample(population.mass, population.mass, enough_rows, Random(0));
    const Labels rows = population.rows(drawn.members);
    const Matrix plain = (*this)(population.values, rows).plain;
    for (const Axis& axis : embedding_.axes()) {
      find_levels(population, axis);
      if (axis.width() > 1 || (axis.least <= 0 && axis.greatest >= 0)) continue;
      Logarithm log{axis.column, axis.coordinate, axis.least > 0 ? axis.least : axis.greatest};
      const ColumnMoments moments(log.of(population.values, rows.data(), rows.size()), drawn.mass);
      // A uniform input that reaches down to zero gains a long tail from its logarithm.
      constexpr double added_skewness = 1;
      const double before = ColumnMoments(plain.col(axis.coordinate), drawn.mass).skewness;
      if (std::abs(moments.skewness) > std::abs(before) + added_skewness) continue;
      // The few rows that make an input vary may not have been drawn.
      const double span = std::abs(std::log(axis.greatest / axis.least));
      if (!(moments.deviation > 1e-3 * span)) continue;
      log.mean = moments.mean;
      log.deviation = moments.deviation;
      logarithms_.push_back(log);
    }
  }

  [[nodiscard]] const Embedding& embedding() const { return embedding_; }
  [[nodiscard]] const std::vector<Level>& levels() const { return levels_; }

  [[nodiscard]] Coordinates operator()(const View& values, const Label* rows, Index count) const {
    Coordinates result{
        embedding_.map(values, rows, count).points() * std::sqrt(real(length(embedding_.axes()))),
        {}};
    // A point that is absurdly far out must still give finite powers and distances.
    constexpr double farthest = 1e12;
    result.plain = result.plain.cwiseMax(-farthest).cwiseMin(farthest);
    if (!logarithms_.empty()) result.logged = result.plain;
    for (const Logarithm& log : logarithms_) {
      result.logged.col(log.coordinate) =
          ((log.of(values, rows, count) - log.mean) / log.deviation).max(-farthest);
    }
    return result;
  }

  [[nodiscard]] Coordinates operator()(const View& values, const Labels& rows) const {
    return (*this)(values, rows.data(), rows.size());
  }

  /// How far each point lies outside the population's box, in standard deviations.
  [[nodiscard]] Array beyond(const Coordinates& points) const {
    Array squares = Array::Zero(points.size());
    for (const Axis& axis : embedding_.axes()) {
      if (axis.width() > 1) continue;
      const double scale = axis.scale * std::sqrt(real(length(embedding_.axes())));
      const Array z = points.plain.col(axis.coordinate);
      squares += (z - ((axis.greatest - axis.origin) * scale))
                     .max(((axis.least - axis.origin) * scale) - z)
                     .max(0.0)
                     .square();
    }
    return squares.sqrt();
  }

 private:
  void find_levels(const Population& population, const Axis& axis) {
    const double scale = axis.scale * std::sqrt(real(length(embedding_.axes())));
    for (Index level = 0; level < length(axis.levels); ++level) {
      levels_.push_back({axis.coordinate + level, (1 - axis.shares[level]) * scale});
    }
    if (axis.width() > 1) return;
    for (const auto& [value, mass] : distinct_values(population, axis.column, few_values)) {
      levels_.push_back({axis.coordinate, (value - axis.origin) * scale});
    }
  }

  struct Logarithm {
    Index column;
    Index coordinate;
    double smallest;  ///< The input's value nearest to zero.
    double mean = 0;
    double deviation = 1;

    /// Well below the table's values it goes on as its tangent, so that every point has a value.
    [[nodiscard]] Array of(const View& values, const Label* rows, Index count) const {
      constexpr double turn = 0.1;
      const Array ratio =
          Array::NullaryExpr(count, [&](Index i) { return values(rows[i], column) / smallest; });
      return ratio.max(turn).min(largest_value).log() + ((ratio - turn).min(0.0) / turn);
    }
  };

  Embedding embedding_;
  std::vector<Logarithm> logarithms_;
  std::vector<Level> levels_;
};

}  // namespace collocus::detail
