// The linear algebra of the greedy search: a set of nodes among candidates, with its best weights.
#pragma once

#include <cmath>
#include <collocus/core/parallel.hpp>
#include <collocus/quadrature/objective.hpp>
#include <vector>

namespace collocus::detail {

/// Holds every candidate's coordinates in an orthonormal basis of the nodes' span, so that adding
/// or removing a node is one pass over them, and the gain of any move is known without making it.
class ActiveSet {
 public:
  ActiveSet(const Objective& objective, Index capacity)
      : objective_(&objective),
        basis_(objective.size(), capacity),
        dual_(capacity, capacity),
        coefficients_(capacity),
        residual_(objective.kernel.means),
        schur_(objective.kernel.diagonal() + objective.nugget) {}

  [[nodiscard]] Index size() const { return length(nodes_); }
  [[nodiscard]] const std::vector<Label>& nodes() const { return nodes_; }

  /// z - Kw at each candidate. Adding candidate c lowers the objective by residual^2 / schur.
  [[nodiscard]] const Vector& residual() const { return residual_; }
  [[nodiscard]] const Vector& schur() const { return schur_; }

  /// The best weights on the nodes, whatever their signs.
  [[nodiscard]] Vector weights() const { return dual().transpose() * coefficients_.head(size()); }

  /// How each node's weight falls for each unit of weight put on candidate c.
  [[nodiscard]] Vector displaced_by(Index c) const {
    return dual().transpose() * Vector(basis_.row(c).head(size()).transpose());
  }

  void add(Index c) {
    const Index k = size();
    const double root = std::sqrt(schur_[c]);
    const double coefficient = residual_[c] / root;
    const Vector own = basis_.row(c).head(k).transpose();
    const auto add_kernel = objective_->kernel.column(c);
    dual_.row(k).head(k) = displaced_by(c).transpose() / -root;
    dual_.col(k).head(k).setZero();
    dual_(k, k) = 1 / root;
    for_blocks([&](Index begin, Index size) {
      auto column = basis_.col(k).segment(begin, size);
      BlockArray kernel = BlockArray::Zero(size);
      add_kernel(begin, kernel);
      column = kernel;
      column.noalias() -= basis_.block(begin, 0, size, k) * own;
      column *= 1 / root;
      if (c >= begin && c < begin + size) column[c - begin] = root;
      residual_.segment(begin, size) -= coefficient * column;
      schur_.segment(begin, size) -= column.cwiseAbs2();
    });
    coefficients_[k] = coefficient;
    nodes_.push_back(static_cast<Label>(c));
  }

  /// What the set would lose without one node.
  struct Removal {
    Index position;
    Vector direction;    ///< The unit vector of the basis that only this node supports.
    Vector overlap;      ///< Each candidate's component along it.
    double coefficient;  ///< The target's component; the objective would rise by its square.
    Vector displaced;    ///< How each node's weight falls for each unit of that component.
  };

  [[nodiscard]] Removal consider_removing(Index position) const {
    Removal removal{position, dual().col(position).normalized(), Vector(basis_.rows()), 0, {}};
    removal.coefficient = removal.direction.dot(coefficients_.head(size()));
    removal.displaced = dual().transpose() * removal.direction;
    for_blocks([&](Index begin, Index size) {
      removal.overlap.segment(begin, size).noalias() =
          basis_.block(begin, 0, size, this->size()) * removal.direction;
    });
    return removal;
  }

  /// A reflection turns the lost direction into the last basis vector, which is then cut off. The
  /// last node takes the removed node's position.
  void remove(const Removal& removal) {
    const Index last = size() - 1;
    const double sign = removal.direction[last] < 0 ? -1 : 1;
    Vector normal = removal.direction;
    normal[last] += sign;
    const RowVector scaled = normal.head(last).transpose() * (2 / normal.squaredNorm());
    for_blocks([&](Index begin, Index size) {
      const auto overlap = removal.overlap.segment(begin, size);
      const BlockArray along = overlap + sign * basis_.col(last).segment(begin, size);
      basis_.block(begin, 0, size, last).noalias() -= along.matrix() * scaled;
      residual_.segment(begin, size) += removal.coefficient * overlap;
      schur_.segment(begin, size) += overlap.cwiseAbs2();
    });
    coefficients_.head(last) -= normal.dot(coefficients_.head(size())) * scaled.transpose();
    const RowVector along = removal.displaced.transpose() + sign * dual().row(last);
    dual_.topLeftCorner(last, size()).noalias() -= scaled.transpose() * along;
    dual_.col(removal.position).head(last) = dual_.col(last).head(last).eval();
    nodes_[removal.position] = nodes_.back();
    nodes_.pop_back();
  }

 private:
  [[nodiscard]] Eigen::Block<const Matrix> dual() const {
    return dual_.topLeftCorner(size(), size());
  }

  template <class Task>
  void for_blocks(const Task& task) const {
    constexpr Index threaded_cells = 100'000;  // Below this, waking threads costs more.
    parallel_blocks(basis_.rows(), block_rows, task, basis_.size() > threaded_cells);
  }

  const Objective* objective_;
  std::vector<Label> nodes_;
  Matrix basis_;         ///< A row for each candidate.
  Matrix dual_;          ///< The inverse of the nodes' rows of the basis.
  Vector coefficients_;  ///< The target in the basis.
  Vector residual_;
  Vector schur_;
};

}  // namespace collocus::detail
