// Elimination that knows which of its results are zero.
//
// Each number carries how it would drift, to first order, if the data and every product were
// changed by a random share of themselves (stochastic arithmetic: Vignes 1993). A sum that is tiny
// beside its drift is what rounding left of a zero, and becomes exactly zero. The test does not
// depend on the units of rows or columns, and unlike a worst-case bound the drift grows only as
// real errors do.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <collocus/core/checks.hpp>
#include <collocus/core/random.hpp>
#include <cstdint>
#include <utility>
#include <vector>

namespace collocus::detail {

/// A coefficient below this share of its drift is zero. Rounding leaves about 1e-16.
inline constexpr double coefficient_rounding = 1e-12;

/// The same for a constant. It is finer, because it sets how thin a polytope can be.
inline constexpr double constant_rounding = 2e-14;

/// Pairs of shares from -1 to 1. Looking one up is quicker than drawing it.
inline constexpr auto random_shares = [] {
  std::array<std::array<double, 2>, 256> shares{};
  std::uint64_t state = 1;
  for (auto& pair : shares) {
    for (double& share : pair) {
      state = (state * 6364136223846793005ULL) + 1442695040888963407ULL;  // Knuth's MMIX.
      share = (static_cast<double>(state >> 11U) * 0x1p-52) - 1;
    }
  }
  return shares;
}();

class Tracked {
 public:
  Tracked() = default;

  /// A number that is uncertain in proportion to `size`.
  Tracked(double value, double size) : value_(value) { disturb(size, bits_of(value)); }
  explicit Tracked(double value) : Tracked(value, value) {}

  [[nodiscard]] double value() const { return value_; }
  [[nodiscard]] bool is_zero() const { return value_ == 0; }
  [[nodiscard]] double drift() const { return std::abs(first_) + std::abs(second_); }

  /// Adds a * b. A sum below the share `rounding` of its drift or its terms becomes zero.
  void add_product(const Tracked& a, const Tracked& b, double rounding) {
    const double product = a.value_ * b.value_;
    const double size = std::max(std::abs(value_), std::abs(product));
    Tracked sum{value_ + product, first_ + (a.first_ * b.value_) + (a.value_ * b.first_),
                second_ + (a.second_ * b.value_) + (a.value_ * b.second_)};
    sum.disturb(size, bits_of(value_) + (3 * bits_of(product)));
    // A product rather than a branch is quicker, and keeps an overflow from passing as zero.
    const auto kept =
        static_cast<double>(std::abs(sum.value_) > rounding * std::max(size, sum.drift()));
    *this = {kept * sum.value_, kept * sum.first_, kept * sum.second_};
  }

  Tracked operator-() const { return {-value_, -first_, -second_}; }

  Tracked operator/(const Tracked& other) const {
    const double ratio = value_ / other.value_;
    Tracked result{ratio, (first_ - (ratio * other.first_)) / other.value_,
                   (second_ - (ratio * other.second_)) / other.value_};
    result.disturb(ratio, bits_of(value_) + (3 * bits_of(other.value_)));
    return result;
  }

 private:
  Tracked(double value, double first, double second)
      : value_(value), first_(first), second_(second) {}

  /// The shares come from the operands' bits, as rounding does, so threads cannot change them.
  void disturb(double size, std::uint64_t key) {
    const auto& shares = random_shares[(key * golden_ratio_bits) >> 56U];
    first_ += size * shares[0];
    second_ += size * shares[1];
  }

  double value_ = 0;
  double first_ = 0;  ///< Two independent drifts, since one alone may be small by chance.
  double second_ = 0;
};

/// An affine function: a coefficient for each column, and last a constant.
using TrackedRow = std::vector<Tracked>;

/// The same by the coefficients that may be nonzero, in the order of their columns.
struct SparseTrackedRow {
  std::vector<Label> columns;
  std::vector<Tracked> values;
  Tracked constant;

  /// Where a column's coefficient is, or -1 if that is zero.
  [[nodiscard]] Index find(Index column) const {
    const auto at = std::lower_bound(columns.begin(), columns.end(), column);
    const Index place = at - columns.begin();
    return at != columns.end() && *at == column && !values[place].is_zero() ? place : -1;
  }

  /// A column's coefficient, which is given a place if it has none.
  Tracked& at(Label column) {
    const Index place = std::lower_bound(columns.begin(), columns.end(), column) - columns.begin();
    if (place == length(columns) || columns[place] != column) {
      columns.insert(columns.begin() + place, column);
      values.insert(values.begin() + place, Tracked());
    }
    return values[place];
  }
};

/// One step of Gauss-Jordan elimination in place, which swaps a row's variable with a column's.
class Exchange {
 public:
  /// `row` gives some variable s. It is solved for the variable of `column`, where s then stands.
  Exchange(TrackedRow row, Index column, double rounding = constant_rounding)
      : solved_(std::move(row)), column_(column), rounding_(rounding) {
    const Tracked pivot = std::exchange(solved_[column], Tracked(-1, 0));
    for (Label j = 0; j < length(solved_); ++j) {
      if (solved_[j].is_zero()) continue;
      solved_[j] = -solved_[j] / pivot;
      if (j + 1 < length(solved_)) used_.push_back(j);
    }
  }

  [[nodiscard]] const TrackedRow& solved() const { return solved_; }
  [[nodiscard]] Index terms() const { return length(used_); }

  /// Rewrites another row in the new variables.
  void apply(TrackedRow& row) const {
    const Tracked factor = std::exchange(row[column_], {});
    for (const Label j : used_) row[j].add_product(factor, solved_[j], coefficient_rounding);
    if (!solved_.back().is_zero()) row.back().add_product(factor, solved_.back(), rounding_);
  }

  [[nodiscard]] SparseTrackedRow sparse_solved() const {
    SparseTrackedRow row{used_, {}, solved_.back()};
    row.values.reserve(used_.size());
    for (const Label j : used_) row.values.push_back(solved_[j]);
    return row;
  }

  /// The row must have a term in the exchanged column.
  void apply(SparseTrackedRow& row) const {
    const Tracked factor = std::exchange(row.values[row.find(column_)], {});
    if (!solved_.back().is_zero()) row.constant.add_product(factor, solved_.back(), rounding_);
    // Shifting a long row for a few terms is far quicker than merging it with them.
    constexpr std::size_t few = 4;
    if (used_.size() <= few) {
      for (const Label j : used_) row.at(j).add_product(factor, solved_[j], coefficient_rounding);
      return;
    }
    if (!std::includes(row.columns.begin(), row.columns.end(), used_.begin(), used_.end()))
      widen(row);
    Index k = 0;
    for (const Label j : used_) {
      while (row.columns[k] < j) ++k;
      row.values[k].add_product(factor, solved_[j], coefficient_rounding);
    }
  }

 private:
  /// Gives the row a place for every column in use, and drops its other zeros.
  void widen(SparseTrackedRow& row) const {
    const std::size_t most = std::min(row.columns.size() + used_.size(), solved_.size());
    SparseTrackedRow wide{std::vector<Label>(most), std::vector<Tracked>(most), row.constant};
    std::size_t size = 0;
    std::size_t k = 0;
    const auto copy_below = [&](Index end) {
      for (; k < row.columns.size() && row.columns[k] < end; ++k) {
        if (row.values[k].is_zero()) continue;
        wide.columns[size] = row.columns[k];
        wide.values[size++] = row.values[k];
      }
    };
    for (const Label j : used_) {
      copy_below(j + 1);
      if (size == 0 || wide.columns[size - 1] != j) wide.columns[size++] = j;
    }
    copy_below(length(solved_));
    wide.columns.resize(size);
    wide.values.resize(size);
    row = std::move(wide);
  }

  TrackedRow solved_;
  Index column_;
  double rounding_;  ///< For the constant.
  std::vector<Label> used_;
};

}  // namespace collocus::detail
