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

  QuadricTable(const FeasibleSet& region, const Matrix& frame_axes,
               const FeasibleSet* walls = nullptr)
      : set(region.prepared()),
        quadrics(Quadric::all(walls != nullptr ? *walls : region)),
        axes(frame_axes.cast<T>()) {
    std::vector<std::pair<Index, Index>> order;
    order.reserve(quadrics.size());
    for (Index e = 0; e < length(quadrics); ++e)
      order.emplace_back(
          (is_curved(quadrics[e].form) ? 0 : 2 * max_parameters) - quadrics[e].variables.size(), e);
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
    Group group{0, is_curved(quadrics[first].form)};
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

/// The table with what a billiard adds. Most bounces are off the prior's sides, and each of those
/// changes the velocity by a multiple of one column of the covariance, whose effect can be stored.
template <class T>
struct BilliardTable : QuadricTable<T> {
  /// Its columns are padded with zeros to whole registers.
  Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic> covariance;
  /// A column for each variable, with u its column of the covariance. For each group it holds the
  /// slope along u at 0 and the bend, and then for each variable u and the Hessian times u. It is
  /// empty if it would be too large to stay in cache.
  Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic> nudges;

  BilliardTable(const FeasibleSet& region, const Matrix& frame_axes, const FeasibleSet* walls)
      : QuadricTable<T>(region, frame_axes, walls) {
    constexpr Index most_values = 1'000'000;
    constexpr Index lanes = Pack<T>::size;
    const Matrix exact = frame_axes * frame_axes.transpose();
    covariance.setZero(ceil_div(exact.rows(), lanes) * lanes, exact.cols());
    covariance.topRows(exact.rows()) = exact.cast<T>();
    const Index rows = 2 * (length(this->sources) + length(this->quadrics));
    if (rows * region.dimensions > most_values) return;
    nudges.setZero(rows, region.dimensions);

    for (Index e = 0, first = 0; e < length(this->quadrics); ++e) {
      const Quadric& q = this->quadrics[e];
      const Index k = q.variables.size();
      const Matrix u = View(exact).take(q.variables);
      const Matrix bent = 2 * q.form.bottomRightCorner(k, k) * u;
      Matrix own(2 + (2 * k), u.cols());
      own.row(0) = 2 * q.form.col(0).tail(k).transpose() * u;
      own.row(1) = u.cwiseProduct(bent).colwise().sum() / 2;
      for (Index i = 0; i < k; ++i) own.middleRows(2 + (2 * i), 2) << u.row(i), bent.row(i);
      for (Index i = 0; i < own.rows(); ++i)
        nudges.row(first + (i * lanes) + (e % lanes)) = own.row(i).cast<T>();
      if (e % lanes == lanes - 1) first += 2 * (1 + this->groups[e / lanes].size) * lanes;
    }
  }

  [[nodiscard]] double nudge_work() const {
    return 30 + (real(nudges.rows()) / (3.0 * Pack<T>::size)) + (0.3 * real(nudges.cols()));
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
        std::array<P, 4> with_x{P::load(term), P::load(term + P::size), P::all(0), P::all(0)};
        std::array<P, 4> with_v{P::all(0), P::all(0), P::all(0), P::all(0)};
        term += 2 * P::size;
        for (Index j = 0, end = curved ? (i + 2) * P::size : 0; j < end;
             j += 2 * P::size, term += 4 * P::size) {
          for (int at = 0; at < 4; ++at) {
            const P q = P::load(term + (at * P::size));
            with_x[at] = multiply_add(q, P::load(xs + j + (at / 2 * P::size)), with_x[at]);
            with_v[at] = multiply_add(q, P::load(vs + j + (at / 2 * P::size)), with_v[at]);
          }
        }
        for (int row = 0; row < 2; ++row) {
          with_x[row] = with_x[row] + with_x[row + 2];
          with_v[row] = with_v[row] + with_v[row + 2];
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

  /// Moves on by `time`, and adds `amount` of a direction whose effect is a column of nudges.
  void nudge(T time, T amount, const T* effect) {
    using P = Pack<T>;
    const P t = P::all(time);
    const P a = P::all(amount);
    T* xs = x_.data();
    T* vs = v_.data();
    Index lane = 0;
    for (const auto group : table_->groups) {
      P with_x = P::load(effect);
      P with_v = a * P::load(effect + P::size);
      effect += 2 * P::size;
      for (Index i = 0; i < group.size; ++i, xs += P::size, vs += P::size, effect += 2 * P::size) {
        const P v = P::load(vs);
        const P x = multiply_add(t, v, P::load(xs));
        const P bent = P::load(effect + P::size);
        with_x = multiply_add(bent, x, with_x);
        with_v = multiply_add(bent, v, with_v);
        x.store(xs);
        multiply_add(a, P::load(effect), v).store(vs);
      }
      const P old_bend = P::load(&bend[lane]);
      const P mean_slope = multiply_add(t, old_bend, P::load(&slope[lane]));
      multiply_add(t, mean_slope, P::load(&value[lane])).store(&value[lane]);
      multiply_add(a, with_x, multiply_add(t, old_bend, mean_slope)).store(&slope[lane]);
      multiply_add(a, with_v, old_bend).store(&bend[lane]);
      lane += P::size;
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
