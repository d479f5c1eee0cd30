// Finding the inequalities that can only hold with equality, or that conflict.
//
// The dual simplex method (Lemke 1954) looks for a point at which every slack is at least a random
// multiple of an infinitely small number. A row of its tableau that no exchange can raise is a sum
// of inequalities that leaves no room. That sum is only a suggestion until its certificate has been
// checked on the caller's own rows.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/regions/flat.hpp>
#include <tuple>
#include <utility>
#include <vector>

namespace collocus::detail {

struct ImplicitEqualities {
  std::vector<Label> rows;
  bool complete = true;  ///< Whether the other rows that were searched are known to leave room.
};

class EqualitySearch {
 public:
  /// Searches among some of the inequalities. What holds for those holds for the whole polytope.
  EqualitySearch(const FlatSet& flat, const std::vector<Label>& rows, Thinness thin = {})
      : flat_(&flat),
        thin_(std::move(thin)),
        rounding_(constant_rounding * thin_.general / Thinness{}.general),
        is_tight_(flat.system().rows.size()),
        rows_(rows.size()) {
    flat.check_size(length(rows));
    for (const Label v : flat.free()) columns_.push_back({-1, flat.scales()[v], 0, 0});
    parallel_for(
        length(rows), [&](Index i) { rows_[i] = first_row(rows[i]); },
        length(rows) * length(columns_) > 20'000);
  }

  /// Throws EmptyRegionError.
  ImplicitEqualities run() {
    // The method takes a few exchanges a dimension. This only guards against rounding.
    const Index most_steps = 1'000 + (50 * length(columns_)) + (2 * length(rows_));
    for (Index step = 0; step < most_steps; ++step) {
      report("looking for hidden equalities", step, step + length(columns_));
      const auto worst = std::max_element(rows_.begin(), rows_.end(), less_broken);
      if (worst == rows_.end() || worst->broken == 0) return found_;
      const Index column = entering(*worst);
      if (column >= 0) {
        exchange(worst - rows_.begin(), column);
      } else {
        certify(take(worst - rows_.begin()));
      }
    }
    found_.complete = false;
    return found_;
  }

 private:
  /// A slack as a function of the columns' variables.
  struct Row {
    Label source = -1;
    double scale = 1;
    double margin = 0;  ///< The multiple of the infinitely small number that it must reach.
    TrackedRow entries;
    int broken = 0;  ///< 2 if it is negative, 1 if it only misses its margin, or else 0.
    bool is_bound = false;
    double distance = 0;
  };

  /// A free variable at zero, or a slack at its margin. One proven tight stays at zero.
  struct Column {
    Label source;
    double scale;
    double margin;
    double cost;  ///< Of a random objective, which keeps the method from cycling.
  };

  /// Bounds on one column go first, since they add no terms to other rows. Then the steepest edge.
  static bool less_broken(const Row& a, const Row& b) {
    return std::tuple(a.broken, a.is_bound, a.distance) <
           std::tuple(b.broken, b.is_bound, b.distance);
  }

  [[nodiscard]] bool can_move(const Column& column) const {
    return column.source < 0 || !is_tight_[column.source];
  }

  [[nodiscard]] Row first_row(Label source) const {
    Row row{source, 0, 0, flat_->slack(source)};
    for (Index j = 0; j < length(columns_); ++j)
      row.scale = std::max(row.scale, std::abs(row.entries[j].value()) * columns_[j].scale);
    row.scale = std::clamp(row.scale, 1 / largest_value, largest_value);
    row.margin = row.scale * (1 + Random(source).uniform());
    if (thin_.magnitudes.size() > 0) {
      double size = row.entries.back().drift();
      for (const Term& term : flat_->system().rows[source].terms)
        size += std::abs(term.value) * thin_.magnitudes[term.column];
      const double constant = row.entries.back().value();
      row.entries.back() =
          std::abs(constant) > rounding_ * size ? Tracked(constant, size) : Tracked();
    }
    measure(row);
    return row;
  }

  void measure(Row& row) const {
    const double constant = row.entries.back().value();
    row.broken = 0;
    row.is_bound = false;
    if (constant > 0) return;
    double surplus = -row.margin;
    double length_squared = 1;
    Index terms = 0;
    for (Index j = 0; j < length(columns_); ++j) {
      if (row.entries[j].is_zero() || !can_move(columns_[j])) continue;
      const double slope = row.entries[j].value() * columns_[j].scale / row.scale;
      surplus += row.entries[j].value() * columns_[j].margin;
      length_squared += slope * slope;
      ++terms;
    }
    if (constant == 0 && surplus >= 0) return;
    row.broken = constant < 0 ? 2 : 1;
    row.is_bound = terms <= 1;
    row.distance = -(constant < 0 ? constant : surplus) / row.scale / std::sqrt(length_squared);
  }

  /// The column that raises a row at the least cost, or -1 if none can. Free variables cost
  /// nothing.
  [[nodiscard]] Index entering(const Row& row) const {
    Index best = -1;
    std::pair<bool, double> greatest{false, -1};
    for (Index j = 0; j < length(columns_); ++j) {
      const Column& column = columns_[j];
      const double slope = row.entries[j].value();
      const bool is_free = column.source < 0;
      if (slope == 0 || !can_move(column) || (slope < 0 && !is_free)) continue;
      const std::pair gain{is_free, is_free ? std::abs(slope) * column.scale : slope / column.cost};
      if (gain <= greatest) continue;
      best = j;
      greatest = gain;
    }
    return best;
  }

  Row take(Index i) {
    std::swap(rows_[i], rows_.back());
    Row row = std::move(rows_.back());
    rows_.pop_back();
    return row;
  }

  void exchange(Index i, Index q) {
    constexpr double least_cost = 1e-9;  // As a share of the old one; rounding could reach zero.
    Row row = take(i);
    const Column old = columns_[q];
    double cost = (1 + random_.uniform()) / row.scale;
    if (old.source >= 0) {
      cost = old.cost / row.entries[q].value();
      for (Index j = 0; j < length(columns_); ++j) {
        double& own = columns_[j].cost;
        own = std::max(own - (cost * row.entries[j].value()), least_cost * own);
      }
    }
    columns_[q] = {row.source, row.scale, row.margin, cost};
    const Exchange step(std::move(row.entries), q, rounding_);
    std::vector<Row*> touched;
    for (Row& other : rows_) {
      if (!other.entries[q].is_zero()) touched.push_back(&other);
    }
    parallel_for(
        length(touched),
        [&](Index k) {
          step.apply(touched[k]->entries);
          measure(*touched[k]);
        },
        length(touched) * length(columns_) > 20'000);
    if (old.source < 0) return;  // A free variable has no bound to keep.
    rows_.push_back({old.source, old.scale, old.margin, step.solved()});
    measure(rows_.back());
  }

  /// Checks what a row that cannot be raised suggests. Leaving the row out is safe in any case.
  void certify(const Row& row) {
    std::vector<Weighted> sum{{row.source, Tracked(1, 0)}};
    for (Index j = 0; j < length(columns_); ++j) {
      if (!row.entries[j].is_zero()) sum.emplace_back(columns_[j].source, -row.entries[j]);
    }
    const Certificate proof = flat_->certificate(sum, is_tight_);
    const Verdict verdict = proof.verdict(thin_);
    if (verdict == Verdict::empty) throw proof.conflict();
    if (verdict != Verdict::flat) {
      found_.complete = false;
      return;
    }
    const std::vector<Label> tight = proof.tight_rows();
    for (const Label source : tight) {
      is_tight_[source] = true;
      found_.rows.push_back(source);
    }
    found_.complete = found_.complete && is_tight_[row.source];
    for (Index j = 0; j < length(columns_); ++j) {
      if (row.entries[j].is_zero() || can_move(columns_[j]) || columns_[j].margin == 0) continue;
      columns_[j].margin = 0;
      for (Row& other : rows_) {
        if (!other.entries[j].is_zero()) measure(other);
      }
    }
  }

  const FlatSet* flat_;
  Thinness thin_;
  double rounding_;  ///< For constants.
  std::vector<bool> is_tight_;
  std::vector<Column> columns_;
  std::vector<Row> rows_;
  Random random_{0};
  ImplicitEqualities found_;
};

}  // namespace collocus::detail
