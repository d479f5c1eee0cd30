// A feasible set's constraints as quadrics, and the tuned pass that restricts them all to a line.
#pragma once

#include <algorithm>
#include <array>
#include <collocus/core/simd.hpp>
#include <collocus/regions/feasible_set.hpp>
#include <vector>

namespace collocus::detail {

/// lower <= q(x) <= upper, with q(0) = 0. A rational model gives one for each of its bounds.
struct Quadric {
  Labels variables;
  Matrix form;
  double lower;
  double upper;

  static constexpr double far = 1e18;  // Stands for no bound, even in single precision.

  [[nodiscard]] bool is_curved() const {
    return !form.bottomRightCorner(variables.size(), variables.size()).isZero(0);
  }

  /// The coefficient of z_i z_j, counted once, in the lower triangle.
  [[nodiscard]] double term(Index i, Index j) const {
    if (i >= form.rows() || j > i) return 0;
    return i == j ? form(i, j) : 2 * form(i, j);
  }

  static std::vector<Quadric> all(const FeasibleSet& set) {
    std::vector<Quadric> list;
    const auto add = [&](const Labels& variables, Matrix form, double lower, double upper) {
      const double constant = std::exchange(form(0, 0), 0.0);
      const double size = std::max(form.cwiseAbs().sum(), 1 / largest_value);
      const auto scaled = [&](double bound) {
        return std::clamp(bound - constant, -far * size, far * size) / size;
      };
      list.push_back({variables, form / size, scaled(lower), scaled(upper)});
    };
    for (const Constraint& c : set.constraints) {
      const Model& m = c.model;
      if (!m.is_rational()) add(m.variables, m.numerator, c.lower, c.upper);
      if (m.is_rational() && c.has_lower())
        add(m.variables, m.numerator - c.lower * m.denominator, 0, largest_value);
      if (m.is_rational() && c.has_upper())
        add(m.variables, m.numerator - c.upper * m.denominator, -largest_value, 0);
    }
    return list;
  }
};

/// The quadrics side by side in SIMD lanes, grouped by size, with the metric of the velocities.
template <class T>
struct QuadricTable {
  using P = Pack<T>;
  using Values = Eigen::Matrix<T, Eigen::Dynamic, 1>;

  struct Group {
    Index size;  ///< Its variables, rounded up to an even number.
    bool curved;
  };

  FeasibleSet set;
  std::vector<Quadric> quadrics;
  std::vector<Group> groups;
  std::vector<Label> sources;  ///< For each group, variable and lane: the variable's number.
  std::vector<T> terms;        ///< For each group and two variables: linear terms, then products.
  Values lower;
  Values upper;
  Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic> axes;
  Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic> covariance;

  QuadricTable(const FeasibleSet& region, const Matrix& frame_axes,
               const FeasibleSet* walls = nullptr)
      : set(region),
        quadrics(Quadric::all(walls != nullptr ? *walls : region)),
        axes(frame_axes.cast<T>()),
        covariance((frame_axes * frame_axes.transpose()).cast<T>()) {
    std::vector<std::pair<Index, Index>> order;
    order.reserve(quadrics.size());
    for (Index e = 0; e < length(quadrics); ++e)
      order.emplace_back(
          (quadrics[e].is_curved() ? 0 : 2 * max_parameters) - quadrics[e].variables.size(), e);
    std::sort(order.begin(), order.end());
    const Index lanes = ceil_div(length(order), P::size) * P::size;
    std::vector<Quadric> sorted(lanes, {{}, Matrix::Zero(1, 1), -1, 1});
    for (Index e = 0; e < length(order); ++e) sorted[e] = quadrics[order[e].second];
    quadrics = std::move(sorted);
    lower = Values::NullaryExpr(lanes, [&](Index e) { return static_cast<T>(quadrics[e].lower); });
    upper = Values::NullaryExpr(lanes, [&](Index e) { return static_cast<T>(quadrics[e].upper); });
    for (Index first = 0; first < lanes; first += P::size) pack_group(first);
  }

  [[nodiscard]] double pass_work() const {
    return 40 + (real(length(terms)) / (2.2 * P::size)) + (0.2 * real(length(sources))) +
           real(axes.rows());
  }

 private:
  void pack_group(Index first) {
    Group group{0, quadrics[first].is_curved()};
    for (Index e = first; e < first + P::size; ++e)
      group.size = std::max(group.size, quadrics[e].variables.size());
    group.size += group.size % 2;
    groups.push_back(group);
    for (Index at = 0; at < group.size * P::size; ++at) {
      const Labels& variables = quadrics[first + (at % P::size)].variables;
      sources.push_back(at / P::size < variables.size() ? variables[at / P::size] : 0);
    }
    for (Index i = 1; i <= group.size; i += 2) {
      for (Index j = 0; j <= (group.curved ? i + 1 : 0); ++j) {
        for (Index at = 0; at < 2 * P::size; ++at) {
          terms.push_back(
              static_cast<T>(quadrics[first + (at % P::size)].term(i + (at / P::size), j)));
        }
      }
    }
  }
};

/// Every quadric along the line x + t v, as value + slope t + bend t^2.
template <class T>
class Pencil {
 public:
  using Table = QuadricTable<T>;
  using Values = typename Table::Values;

  explicit Pencil(const Table& table)
      : value(table.lower.size()),
        slope(value.size()),
        bend(value.size()),
        table_(&table),
        x_(table.sources.size()),
        v_(Values::Zero(x_.size())) {}

  void place(const Values& x) { gather(x, x_); }

  /// Moves on by `time` along the old direction, and turns to `v`.
  void turn(T time, const Values& v) {
    using P = Pack<T>;
    x_ += time * v_;
    gather(v, v_);
    const T* term = table_->terms.data();
    const T* xs = x_.data();
    const T* vs = v_.data();
    Index lane = 0;
    for (const auto [size, curved] : table_->groups) {
      std::array<P, 4> sums;  // The value, two parts of the slope, and the bend.
      sums.fill(P::all(0));
      // Two rows of the triangle at a time share their loads of x and v.
      for (Index i = 0; i < size; i += 2) {
        std::array<P, 2> with_x{P::load(term), P::load(term + P::size)};
        std::array<P, 2> with_v{P::all(0), P::all(0)};
        term += 2 * P::size;
        for (Index j = 0, end = curved ? (i + 2) * P::size : 0; j < end;
             j += P::size, term += 2 * P::size) {
          for (int row = 0; row < 2; ++row) {
            const P q = P::load(term + (row * P::size));
            with_x[row] = multiply_add(q, P::load(xs + j), with_x[row]);
            with_v[row] = multiply_add(q, P::load(vs + j), with_v[row]);
          }
        }
        for (int row = 0; row < 2; ++row) {
          const P own_x = P::load(xs + ((i + row) * P::size));
          const P own_v = P::load(vs + ((i + row) * P::size));
          sums = {
              multiply_add(own_x, with_x[row], sums[0]), multiply_add(own_v, with_x[row], sums[1]),
              multiply_add(own_x, with_v[row], sums[2]), multiply_add(own_v, with_v[row], sums[3])};
        }
      }
      sums[0].store(&value[lane]);
      (sums[1] + sums[2]).store(&slope[lane]);
      sums[3].store(&bend[lane]);
      lane += P::size;
      xs += size * P::size;
      vs += size * P::size;
    }
  }

  Values value;
  Values slope;
  Values bend;

 private:
  void gather(const Values& from, Values& to) const {
    const Label* sources = table_->sources.data();
    const T* all = from.data();
    T* out = to.data();
    // Filling whole registers spares the loads that follow from waiting on many small stores.
    for (Index i = 0, end = to.size(); i < end; i += Pack<T>::size) {
      std::array<T, Pack<T>::size> lanes;
      for (Index lane = 0; lane < Pack<T>::size; ++lane) lanes[lane] = all[sources[i + lane]];
      Pack<T>::load(lanes.data()).store(out + i);
    }
  }

  const Table* table_;
  Values x_;  ///< Each quadric's own variables.
  Values v_;
};

/// One over the first time at which slope t + bend t^2 rises through `slack`, or 0 or less if it
/// never does. Each form of the root is used where it does not cancel.
template <class T>
Pack<T> exit_urgency(Pack<T> slack, Pack<T> slope, Pack<T> bend) {
  using P = Pack<T>;
  const P zero = P::all(0);
  const P tiny = P::all(static_cast<T>(1e-18));
  slack = greater(slack, tiny);
  const P square = multiply_add(P::all(4) * bend, slack, slope * slope);
  const P root = square_root(greater(square, zero));
  const P urgency = if_less(slope, zero, bend + bend, slope + root) /
                    if_less(slope, zero, root - slope, slack + slack);
  return if_less(square, zero, zero, urgency);
}

}  // namespace collocus::detail
