// How much a run at each of some candidate rows would narrow one goal.
//
// This is stepwise uncertainty reduction (Bect, Ginsbourger, Li, Picheny and Vazquez 2012), on the
// normal law that has the covariance of the surrogate's mixture. A run that has been chosen but not
// made is believed to give its prediction (Ginsbourger, Le Riche and Carraro 2010).
#pragma once

#include <algorithm>
#include <collocus/estimate/forecast.hpp>
#include <collocus/estimate/outcomes.hpp>
#include <collocus/surrogate/censoring.hpp>
#include <vector>

namespace collocus::detail {

/// An output's joint law at some rows, in units of `unit`.
struct JointLaw {
  Matrix covariance;  ///< Between each row (down) and each candidate (across).
  Array variance;
  Array noise;  ///< The variance of a run's own noise.

  /// `candidates` are ascending positions in the table, and `values` the predictions at its rows.
  JointLaw(const Runs& runs, const Emulator& emulator, const Table& table, const Labels& candidates,
           const Array& values, double unit)
      : covariance(Matrix::Zero(table.size(), candidates.size())),
        variance(Array::Zero(table.size())),
        noise(variance) {
    for (Index s = 0; s < table.strata(); ++s) {
      const Index start = table.starts[s];
      const Index size = table.starts[s + 1] - start;
      const Index first = (candidates.array().cast<Index>() < start).count();
      const Index count = (candidates.array().cast<Index>() < start + size).count() - first;
      if (size == 0) continue;
      const Coordinates points =
          runs.strata[s].design.scales(table.values, &table.rows[start], size);
      const Labels own = candidates.segment(first, count).array() - static_cast<Label>(start);
      for (const LevelEffect& effect : emulator[s].effects) {
        // One run does not settle a level, so each row also has as much of an effect of its own.
        const Vector shift = effect.level.at(points) * (effect.size / unit);
        covariance.block(start, first, size, count) += shift * shift(own).transpose();
        variance.segment(start, size) += shift.array().square();
        noise.segment(start, size) += shift.array().square();
      }
      const Coordinates inputs = emulator[s].inputs(points);
      for (const Member& member : emulator[s].members) {
        poll();
        const Posterior posterior(member, inputs);
        const LatentLaw& law = posterior.law;
        const Hypothesis& model = member.model;
        const Array slope =
            member.slope(law, member.latent_deviation(law)) * (std::sqrt(member.share) / unit);
        const Vector scale = slope * law.scale;
        // What moves all the rows together: the hyperparameters, and the member's own opinion.
        Matrix shared(size, 1 + posterior.drifts.cols());
        shared.col(0) = (model.structure.output.output(law.mean, model.noise_variance()) -
                         values.segment(start, size)) *
                        (std::sqrt(member.share) / unit);
        shared.rightCols(posterior.drifts.cols()) = slope.matrix().asDiagonal() * posterior.drifts;
        covariance.block(start, first, size, count) +=
            scale.asDiagonal() * posterior.covariance(own) * scale(own).eval().asDiagonal() +
            product(shared, Matrix(shared(own, every).transpose()));
        variance.segment(start, size) +=
            (scale.array().square() * posterior.variance) + shared.rowwise().squaredNorm().array();
        noise.segment(start, size) += scale.array().square() * model.noise;
      }
    }
  }
};

class Aim {
 public:
  /// `table` holds the rows of the `whole` prediction that are at `positions`.
  Aim(const Fit& fit, const Goal& goal, const Prediction& whole, const Table& table,
      const Labels& positions, const Labels& candidates)
      : goal_(goal),
        candidates_(&candidates),
        mass_(table.mass),
        values_(whole.values(positions)),
        unit_(std::max(fit.highest[goal.output] - fit.lowest[goal.output], 1 / largest_value)),
        law_(*fit.runs, fit.blocks[fit.block_of(goal.output)].parts[0], table, candidates, values_,
             unit_),
        first_variance_(law_.variance) {
    if (goal.is_moment()) {
      sensitivity_ = whole.sensitivity(goal, values_);
    } else if (goal.is_extreme()) {
      threshold_ = (goal.kind == Goal::Kind::maximum ? fit.highest : fit.lowest)[goal.output];
    } else {
      threshold_ = whole.threshold(goal);
    }
  }

  /// For each candidate, the worth of a run there, up to a factor. Zero where it has none.
  [[nodiscard]] Array gains() const {
    const Array own = (law_.variance + law_.noise)(*candidates_);
    if (goal_.is_extreme()) return improvements(own.sqrt());
    const Array scale = (own > 0).select(own.inverse(), 0.0);
    if (!goal_.is_moment()) {
      // Each row counts by its chance of being misjudged, and gains the share of its variance that
      // the run would remove.
      constexpr double reach = 4;  // Standard deviations within which a row's side is in doubt.
      const Array doubt = Prediction::closeness(
          values_, unit_ * (law_.variance + law_.noise).sqrt(), threshold_, reach);
      return explained(mass_ * doubt / (law_.variance + law_.noise + 1e-200)) * scale;
    }
    // The fall in the variance of the goal itself, as in Bayesian quadrature (O'Hagan 1991), hangs
    // on errors cancelling just as the surrogate says. The fall in the rows' mean variance (Sacks,
    // Welch, Mitchell and Wynn 1989) does not, so the two count alike.
    const Array together =
        (law_.covariance.transpose() * (mass_ * sensitivity_).matrix()).array().square() * scale;
    const Array apart = explained(mass_ * sensitivity_.square()) * scale;
    return (together / (together.maxCoeff() + 1e-300)) + (apart / (apart.maxCoeff() + 1e-300));
  }

  /// Conditions on a run at candidate c.
  void take(Index c) {
    const Label row = (*candidates_)[c];
    if (goal_.kind == Goal::Kind::maximum) threshold_ = std::max(threshold_, values_[row]);
    if (goal_.kind == Goal::Kind::minimum) threshold_ = std::min(threshold_, values_[row]);
    // The covariances are only this exact, so a run that seems to be known already adds nothing.
    constexpr double rounding = 1e-6;
    const double own = law_.variance[row] + law_.noise[row] + (rounding * first_variance_[row]);
    if (!(own > 0)) return;
    const Array bound = law_.variance.sqrt();
    const Vector link = (law_.covariance.col(c).array() / std::sqrt(own)).min(bound).max(-bound);
    parallel_blocks(candidates_->size(), 32, [&](Index begin, Index size) {
      for (Index m = begin; m < begin + size; ++m)
        law_.covariance.col(m) -= link * link[(*candidates_)[m]];
    });
    law_.variance = (law_.variance - link.array().square()).max(rounding * first_variance_);
  }

 private:
  /// For each candidate, the weighted sum of its squared covariances with the rows.
  [[nodiscard]] Array explained(const Array& weights) const {
    Array sums(candidates_->size());
    parallel_blocks(sums.size(), 32, [&](Index begin, Index size) {
      for (Index m = begin; m < begin + size; ++m)
        sums[m] = (law_.covariance.col(m).array().square() * weights).sum();
    });
    return sums;
  }

  /// The expected improvement on the most extreme run (Jones, Schonlau and Welch 1998).
  [[nodiscard]] Array improvements(const Array& deviations) const {
    constexpr double widening = 1.5;     // About what the draws get, which this law has not had.
    constexpr double tail_share = 0.01;  // Small, so as to decide only among unlikely rows.
    const double sign = goal_.kind == Goal::Kind::maximum ? 1 : -1;
    return Array::NullaryExpr(deviations.size(), [&](Index c) {
      const double lead = sign * (values_[(*candidates_)[c]] - threshold_) / unit_;
      const double deviation = widening * deviations[c];
      if (!(deviation > 1e-12 * std::abs(lead))) return std::max(lead, 0.0);
      // Student's law with two degrees of freedom, whose tails keep the unlikely rows in order.
      const double root = std::hypot(lead, std::sqrt(2.0) * deviation);
      const NormalTail tail(lead / deviation);
      return (std::exp(tail.log_probability) * std::max(lead + (deviation * tail.ratio), 0.0)) +
             (tail_share * (lead > 0 ? root + lead : 2 * deviation * deviation / (root - lead)));
    });
  }

  Goal goal_;
  const Labels* candidates_;
  Array mass_;
  Array values_;
  double unit_;
  JointLaw law_;
  Array first_variance_;
  Array sensitivity_;
  double threshold_ = 0;  ///< For an extreme, the best run so far.
};

}  // namespace collocus::detail
