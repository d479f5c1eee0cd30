// The error bar and the surrogate of one stratum, from an ensemble of Gaussian processes.
#pragma once

#include <algorithm>
#include <array>
#include <collocus/estimate/process.hpp>
#include <memory>
#include <vector>

namespace collocus::detail {

/// Vectors have an entry for each output.
struct StratumFit {
  Surrogate surrogate;
  Vector shift;      ///< The posterior mean of the integral, less the rule's.
  Vector spread;     ///< The half-width around that posterior mean.
  Vector noise;      ///< The fitted noise's standard deviation.
  Vector miss;       ///< The weighted root mean square of the leave-one-out misses.
  Vector deviation;  ///< Of the outputs, under the same weights.
};

/// Above this many nodes, the processes see only some of them. The error bar still holds, because
/// it includes the gap between their answer and the rule's.
inline constexpr Index most_fitted_nodes = 800;

class Ensemble {
 public:
  /// `y` has been centred and scaled. `weights` are the rule's, on these nodes.
  Ensemble(const Standardised& data, const Matrix& nodes, const Vector& weights, const Matrix& y)
      : design_(data, nodes),
        covariances_(shortlist(data, nodes, y)),
        processes_(covariances_.size()),
        rare_cases_(rare_cases(design_.nodes, weights)) {
    const Index k = nodes.rows();
    weights_ = weights + design_.fit_trend.transpose() * (Vector::Unit(design_.trend.cols(), 0) -
                                                          design_.trend.transpose() * weights);
    // The ridge keeps the landmarks' masses small, so that the digest serves rough kernels too.
    const Digest digest(fit_kernel(data, k, 0).kernel, data, data.draw(1'024 + (4 * k), 0), k, 0,
                        1e-10);
    parallel_for(length(processes_), [&](Index h) {
      report("fitting the surrogate", h, processes_.size());
      processes_[h] = std::make_unique<Process>(design_, Covariance::all()[covariances_[h]]);
      processes_[h]->integrate(digest, weights_);
    });
    importance_ = weights.cwiseAbs() / weights.cwiseAbs().sum();
  }

  /// Fills in the outputs from `first`, whose values are the columns of `y`.
  void fit(const Matrix& y, Index first, StratumFit& result) const {
    std::vector<Process::Evidence> evidence;
    Eigen::ArrayXd best = Eigen::ArrayXd::Constant(y.cols(), -largest_value);
    std::vector<std::pair<Index, Index>> winner(y.cols());
    for (Index h = 0; h < length(processes_); ++h) {
      evidence.push_back(processes_[h]->weigh(y));
      for (Index j = 0; j < y.cols(); ++j) {
        Index level = 0;
        const double top = evidence[h].likelihood.col(j).maxCoeff(&level);
        if (top > best[j]) winner[j] = {h, level};
        best[j] = std::max(best[j], top);
      }
    }
    Eigen::ArrayXXd sums = Eigen::ArrayXXd::Zero(3, y.cols());
    for (Index h = 0; h < length(processes_); ++h) {
      const Eigen::ArrayXXd belief =
          (evidence[h].likelihood.rowwise() - best.transpose()).max(-100).exp();
      const Eigen::ArrayXXd shift = processes_[h]->shift(evidence[h]);
      sums.row(0) += belief.colwise().sum();
      sums.row(1) += (belief * shift).colwise().sum();
      sums.row(2) +=
          (belief * (shift.square() + processes_[h]->variance(evidence[h]))).colwise().sum();
    }
    for (Index j = 0; j < y.cols(); ++j) {
      const auto [h, level] = winner[j];
      const Process::Fit fit = processes_[h]->fit(y.col(j), level);
      const double scale = evidence[h].scale(level, j);
      const double shift = sums(1, j) / sums(0, j);
      const double variance = std::max((sums(2, j) / sums(0, j)) - (shift * shift), 0.0);
      // Misses with heavier tails than a normal law's mark a peak or a jump that few runs have
      // seen.
      const double kurtosis =
          fit.surprises.cwiseAbs2().mean() / std::pow(fit.surprises.mean() + 1e-100, 2);
      result.surrogate.choice[first + j] = covariances_[h];
      result.surrogate.coefficients.col(first + j) = fit.coefficients;
      result.shift[first + j] = weights_.dot(y.col(j)) + shift;
      result.spread[first + j] = std::hypot(multiplier(real(design_.contrasts.cols())) *
                                                std::sqrt(variance * std::max(1.0, kurtosis / 3)),
                                            rare_case_error(y.col(j), fit.misses));
      result.noise[first + j] = std::sqrt(scale * processes_[h]->noise(level));
      result.miss[first + j] = std::sqrt(importance_.dot(fit.misses.cwiseAbs2()));
      result.deviation[first + j] = std::sqrt(importance_.dot(y.col(j).cwiseAbs2()));
    }
  }

 private:
  /// For each yes-or-no input with a rare value, the runs that have that value.
  static std::vector<std::vector<Label>> rare_cases(const Cloud<double>& nodes,
                                                    const Vector& weights) {
    constexpr double rare = 0.2;
    std::vector<std::vector<Label>> cases;
    for (Index j = 0; j < nodes.dimensions(); ++j) {
      const Vector x = nodes.points().col(j);
      std::array<std::vector<Label>, 2> ends;
      for (Label i = 0; i < x.size(); ++i) ends[x[i] == x[0] ? 0 : 1].push_back(i);
      if (ends[1].empty() || (x(ends[1]).array() != x[ends[1][0]]).any()) continue;
      for (std::vector<Label>& runs : ends) {
        if (std::abs(weights(runs).sum()) < rare) cases.push_back(std::move(runs));
      }
    }
    return cases;
  }

  /// The output may vary quite otherwise in a rare case, and the other runs would drown what its
  /// own show. So its runs' misses count as random errors. With too few to predict each other, so
  /// does all that the trend leaves.
  [[nodiscard]] double rare_case_error(const Vector& y, const Vector& misses) const {
    double squares = 0;
    for (const std::vector<Label>& runs : rare_cases_) {
      if (length(runs) > 2 * (design_.nodes.dimensions() + 1)) {
        squares += weights_(runs).cwiseProduct(misses(runs)).squaredNorm();
        continue;
      }
      const Vector rest = (y - design_.trend * (design_.fit_trend * y))(runs);
      const double freedom = std::max(real(rest.size() - 1), 1.0);
      const double deviation =
          rest.size() > 1 ? (rest.array() - rest.mean()).matrix().norm() / std::sqrt(freedom)
                          : y[runs[0]];
      squares += std::pow(multiplier(freedom) * deviation * weights_(runs).norm(), 2);
    }
    return std::sqrt(squares);
  }

  /// Student's t quantile, by its expansion in the degrees of freedom about a normal quantile.
  static double multiplier(double freedom) {
    constexpr double z = 2.3;  // Calibrated on Genz functions, to hold for the worst family too.
    return z * (1 + (((z * z) + 1) / (4 * freedom)) +
                (((5 * z * z * z * z) + (16 * z * z) + 3) / (96 * freedom * freedom)));
  }

  /// Every covariance for a small rule. For a large one, those that win on a part of its nodes.
  static std::vector<Label> shortlist(const Standardised& data, const Matrix& nodes,
                                      const Matrix& y) {
    constexpr Index trial_nodes = 200;
    const std::vector<Covariance> all = Covariance::all();
    Eigen::ArrayXi wins = Eigen::ArrayXi::Ones(length(all));
    if (nodes.rows() > 3 * trial_nodes / 2) {
      const Vector even = Vector::Ones(nodes.rows());
      const Labels some = draw_subsample(even, even, trial_nodes, Random(0)).members;
      const Design design(data, View(nodes).take(some));
      const Matrix outputs = View(y).take(some);
      Matrix scores(length(all), y.cols());
      parallel_for(length(all), [&](Index h) {
        scores.row(h) = Process(design, all[h]).weigh(outputs).likelihood.colwise().maxCoeff();
      });
      wins.setZero();
      for (Index j = 0; j < y.cols(); ++j) {
        for (int place = 0; place < 2; ++place) {
          Index h = 0;
          scores.col(j).maxCoeff(&h);
          scores(h, j) = -largest_value;
          wins[h] = 1;
        }
      }
    }
    std::vector<Label> list;
    for (Label h = 0; h < length(all); ++h) {
      if (wins[h] > 0) list.push_back(h);
    }
    return list;
  }

  Design design_;
  std::vector<Label> covariances_;
  std::vector<std::unique_ptr<Process>> processes_;
  std::vector<std::vector<Label>> rare_cases_;
  Vector weights_;     ///< The rule's, changed as little as needed to integrate the trend exactly.
  Vector importance_;  ///< Of each node's leave-one-out miss.
};

/// `weights` sum to 1 within the stratum, and `centred` holds the outputs less their means.
inline StratumFit fit_stratum(const Population& population, const Matrix& nodes,
                              const Vector& weights, const Matrix& centred) {
  constexpr Index outputs_per_task = 128;
  const Standardised data(population);
  const Vector even = Vector::Ones(nodes.rows());
  const Labels used = draw_subsample(even, even, most_fitted_nodes, Random(0)).members;
  const Matrix points = View(nodes).take(used);
  const Vector zero = Vector::Zero(centred.cols());
  StratumFit fit{
      {data.embedding(), data.embedding().map(points).points(), Labels::Zero(zero.size()),
       Matrix::Zero(used.size() + 1 + data.embedding().dimensions(), zero.size())},
      zero,
      zero,
      zero,
      zero,
      zero};
  if (used.size() == 1) {  // One run says nothing of how the output varies.
    fit.spread.setConstant(largest_value);
    return fit;
  }
  const Vector scale = centred.cwiseAbs().colwise().maxCoeff();
  const Matrix y =
      View(centred).take(used) * scale.cwiseMax(1 / largest_value).cwiseInverse().asDiagonal();
  const Vector own =
      used.size() == nodes.rows() ? weights : Vector::Constant(used.size(), 1 / real(used.size()));
  const Ensemble ensemble(data, points, own, y);
  parallel_blocks(y.cols(), outputs_per_task, [&](Index first, Index count) {
    report("fitting outputs", first, y.cols());
    ensemble.fit(y.middleCols(first, count), first, fit);
  });
  fit.surrogate.coefficients *= scale.asDiagonal();
  for (Vector* figure : {&fit.shift, &fit.spread, &fit.noise, &fit.miss, &fit.deviation}) {
    figure->array() *= scale.array();
  }
  return fit;
}

}  // namespace collocus::detail
