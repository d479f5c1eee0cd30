// The gradient of a model's log likelihood by its hyperparameters, and its curvature as the average
// information of Gilmour, Thompson and Cullis (1995), which costs no more than the gradient.
#pragma once

#include <collocus/surrogate/model.hpp>

namespace collocus::detail {

struct Score {
  Vector gradient;
  Matrix information;
};

/// For each hyperparameter, with D the derivative of the runs' covariance, P its inverse and a the
/// dual, this gathers D a and the trace of P D. Both the gradient and the information follow.
class Scorer {
 public:
  Scorer(const Model& model, const Observations& runs)
      : model_(&model),
        runs_(&runs),
        layout_(model.structure),
        k_(model.process.size()),
        precision_(Matrix::Zero(Covariance::strips(k_), k_)),
        dual_(Vector::Zero(Covariance::strips(k_))),
        effects_(Matrix::Zero(k_, layout_.size)),
        traces_(Vector::Zero(layout_.size)) {
    precision_.topRows(k_) = model.process.precision();
    dual_.head(k_) = model.process.dual();
  }

  [[nodiscard]] Score score() {
    const GaussianProcess& process = model_->process;
    add_inputs();
    effects_.col(layout_.noise.first) = model_->noise * process.dual();
    traces_[layout_.noise.first] = model_->noise * precision_.topRows(k_).trace();
    const Vector fits = effects_.transpose() * process.dual() / process.amplitude();
    const Matrix weighted = precision_.topRows(k_) * effects_ / process.amplitude();
    // The second term allows for the amplitude, which is fitted afresh at every step.
    Score result{0.5 * (fits - traces_), 0.5 * (effects_.transpose() * weighted - fits * (fits.transpose() / process.freedom()))};
    if (layout_.trend.size == 0) return result;
    // The trend's variance is taken apart from the rest, since P D a would cancel to rounding where
    // the trend is nearly exact.
    const Index t = layout_.trend.first;
    const double fit = process.coefficients().tail(process.coefficients().size() - 1).squaredNorm() /
                       (process.prior().trend_variance * process.amplitude());
    result.gradient[t] = 0.5 * (fit - process.trend_freedom());
    result.information(t, t) = 0.25 * (fit + process.trend_freedom());
    return result;
  }

 private:
  void add_inputs() {
    const Covariance& covariance = model_->process.prior().covariance;
    const Cloud<double>& nodes = model_->process.runs().coordinates;
    const InputMap& map = model_->inputs;
    const Index d = layout_.rates.size;
    const Matrix shared = covariance.is_anova() ? covariance.matrix(nodes, model_->process.nodes())
                                                : covariance.slopes(nodes, model_->process.nodes());
    const auto add_coordinate = [&](Index j) {
      Matrix by_square;
      if (covariance.is_anova()) {
        Matrix by_gain;
        covariance.anova_slopes(nodes, shared, j, by_square, by_gain);
        add(layout_.gains.first + j, by_gain, [](Index, Index) { return Doubles::all(1); });
      }
      const Matrix& slopes = covariance.is_anova() ? by_square : shared;
      const auto add_move = [&](Index parameter, Index coordinate, const Vector& move) {
        Vector v = Vector::Zero(dual_.size());
        v.head(k_) = 2 * move;
        add(parameter, slopes, [u = nodes.column(coordinate), v = v.data()](Index i, Index b) {
          return (Doubles::load(u + i) - Doubles::all(u[b])) *
                 (Doubles::load(v + i) - Doubles::all(v[b]));
        });
      };
      add_move(layout_.rates.first + j, j, nodes.points().col(j));
      if (layout_.ridge.size > 0) {
        add_move(layout_.ridge.first + j, d, nodes.points().col(j) / map.rates[j]);
      }
      const Vector bend = InputMap::bend(runs_->standard.col(j));
      add_move(layout_.bends.first + j, j, map.rates[j] * bend);
      if (layout_.ridge.size > 0) add_move(layout_.bends.first + j, d, map.ridge[j] * bend);
    };
    parallel_for(d, add_coordinate, k_ > panel);
  }

  /// Adds the derivative whose entries are those of `slopes` times factor(i, b).
  template <class Factor>
  void add(Index parameter, const Matrix& slopes, const Factor& factor) {
    Doubles trace = Doubles::all(0);
    for (Index b = 0; b < k_; ++b) {
      Doubles effect = Doubles::all(0);
      Doubles part = Doubles::all(0);
      for (Index i = 0; i < k_; i += Doubles::size) {
        const Doubles entry = Doubles::load(&slopes(i, b)) * factor(i, b);
        effect = multiply_add(entry, Doubles::load(&dual_[i]), effect);
        part = multiply_add(entry, Doubles::load(&precision_(i, b)), part);
      }
      effects_(b, parameter) += effect.sum();
      trace = trace + part;
    }
    traces_[parameter] += trace.sum();
  }

  const Model* model_;
  const Observations* runs_;
  Layout layout_;
  Index k_;
  Matrix precision_;  ///< With rows of zeros, so that padding adds nothing.
  Vector dual_;
  Matrix effects_;
  Vector traces_;
};

}  // namespace collocus::detail
