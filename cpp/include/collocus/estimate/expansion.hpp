// Functions of one or a few inputs each. Projecting an output on those that use only some inputs
// gives its conditional mean given these inputs, however the inputs depend on each other.
#pragma once

#include <algorithm>
#include <cmath>
#include <collocus/kernels/polynomials.hpp>
#include <queue>
#include <tuple>
#include <utility>
#include <vector>

namespace collocus::detail {

class Expansion {
 public:
  /// One input's own functions at the rows: orthonormal, with mean zero, simplest first.
  struct Input {
    Matrix functions;
    std::vector<double> degrees;
  };

  /// Powers of an input, or harmonics of an angle in radians.
  static Input of_column(const Array& x, bool is_angle, const Vector& mass, Index degree) {
    const Index width = is_angle ? 2 : 1;
    Matrix raw = Matrix::Ones(x.size(), 1 + (degree * width));
    const Array unit = x / std::max(x.abs().maxCoeff(), 1.0);
    std::vector<double> degrees;
    for (Index e = 1; e <= degree; ++e) {
      if (is_angle) {
        raw.col((2 * e) - 1) = (real(e) * x).sin();
        raw.col(2 * e) = (real(e) * x).cos();
      } else {
        raw.col(e) = raw.col(e - 1).array() * unit;
      }
      degrees.insert(degrees.end(), width, real(e));
    }
    return independent(std::move(raw), degrees, mass);
  }

  /// Indicators of strata or categories, numbered from 0.
  static Input of_labels(const Labels& labels, const Vector& mass) {
    Matrix raw = Matrix::Zero(labels.size(), labels.maxCoeff() + 2);
    raw.col(0).setOnes();
    for (Index i = 0; i < labels.size(); ++i) raw(i, labels[i] + 1) = 1;
    const std::vector<double> degrees(raw.cols() - 1, 1.0);
    return independent(std::move(raw), degrees, mass);
  }

  /// Takes every function of degree 1, then products by rising degree until there are `count`.
  Expansion(std::vector<Input> inputs, Index count) : inputs_(std::move(inputs)) {
    constexpr double interaction_cost = 0.9;  // One input's effects usually outweigh joint ones.
    // A term is queued by its parent, or by the sibling before it: (-cost, parent, input,
    // function).
    std::priority_queue<std::tuple<double, Index, Index, Index>> queue;
    const auto offer = [&](Index parent, Index input, Index function) {
      if (function >= length(inputs_[input].degrees)) return;
      const double base = parent < 0 ? 0 : terms_[parent].cost + interaction_cost;
      queue.emplace(-base - inputs_[input].degrees[function], parent, input, function);
    };
    for (Index j = 0; j < length(inputs_); ++j) offer(-1, j, 0);
    while (!queue.empty() && (size() < count || std::get<0>(queue.top()) >= -1)) {
      const auto [cost, parent, input, function] = queue.top();
      queue.pop();
      terms_.push_back({parent, input, function, -cost});
      offer(parent, input, function + 1);
      for (Index j = input + 1; j < length(inputs_) && size() < count; ++j) offer(size() - 1, j, 0);
    }
  }

  [[nodiscard]] Index size() const { return length(terms_); }

  /// A constant, then each term, at some of the rows.
  [[nodiscard]] Matrix at(const Labels& rows) const {
    Matrix values(rows.size(), 1 + size());
    values.col(0).setOnes();
    for (Index t = 0; t < size(); ++t) {
      const Term& term = terms_[t];
      values.col(1 + t) = values.col(1 + term.parent)
                              .cwiseProduct(inputs_[term.input].functions(rows, term.function));
    }
    return values;
  }

  /// For each term, the last turn at which one of its inputs joins, given each input's turn.
  [[nodiscard]] Labels turns(const Labels& turn_of_input) const {
    Labels turns(size());
    for (Index t = 0; t < size(); ++t) {
      const Term& term = terms_[t];
      turns[t] = std::max(turn_of_input[term.input], term.parent < 0 ? 0 : turns[term.parent]);
    }
    return turns;
  }

 private:
  struct Term {
    Index parent;  ///< The term that this one multiplies, or -1.
    Index input;
    Index function;
    double cost;
  };

  static Input independent(Matrix raw, const std::vector<double>& degrees, const Vector& mass) {
    const Index count = raw.cols();
    const Features features = orthonormal(std::move(raw), Vector::Zero(count), mass);
    Input input;
    std::vector<Label> kept;
    for (Label t = 1; t < count; ++t) {
      if (features.sizes[t] == 0) continue;
      kept.push_back(t);
      input.degrees.push_back(degrees[t - 1]);
    }
    input.functions = features.values(every, kept);
    return input;
  }

  std::vector<Input> inputs_;
  std::vector<Term> terms_;
};

}  // namespace collocus::detail
