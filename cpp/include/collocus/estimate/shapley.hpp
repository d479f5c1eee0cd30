// Shapley effects (Owen 2014; Song, Nelson and Staum 2016): the variance that an input, or a group
// of inputs, explains on joining the others, averaged over the orders in which they can join.
#pragma once

#include <algorithm>
#include <collocus/core/order.hpp>
#include <collocus/core/triangular.hpp>
#include <collocus/estimate/expansion.hpp>
#include <stdexcept>
#include <utility>
#include <vector>

namespace collocus::detail {

/// Every order of up to six players; beyond that, random orders, each with its reverse.
inline std::vector<Labels> joining_orders(Index players, Index most) {
  std::vector<Labels> orders;
  Labels order = first_labels(players);
  if (players <= 6) {
    for (bool more = true; more; more = std::next_permutation(order.begin(), order.end()))
      orders.push_back(order);
    return orders;
  }
  for (Random random(0); length(orders) < most;) {
    random.shuffle(order);
    orders.push_back(order);
    orders.emplace_back(static_cast<Label>(players - 1) - order.array());
  }
  return orders;
}

/// For each player, side by side, the quadratic form that gives its mean gain in explained variance
/// for any combination of the columns of `links` (covariances with the terms).
inline Matrix shapley_forms(const Expansion& expansion, const Labels& player_of_input,
                            Index players, const Matrix& covariance, const Matrix& links) {
  constexpr double work = 1e10;  // A fraction of a second, since each order factors the covariance.
  constexpr Index batch = 16;
  const Index terms = expansion.size();
  const Index r = links.cols();
  const auto affordable = static_cast<Index>(work / std::pow(real(terms), 3));
  const std::vector<Labels> orders =
      joining_orders(players, std::clamp<Index>(affordable, batch, 2'000));
  Matrix forms = Matrix::Zero(r, r * players);
  std::vector<Matrix> gains(batch);
  std::vector<Labels> owners(batch);
  for (Index first = 0; first < length(orders); first += batch) {
    report("sharing the variance", first, orders.size());
    const Index count = std::min(batch, length(orders) - first);
    parallel_for(count, [&](Index b) {
      const Labels& turn = orders[first + b];
      const Labels turns = expansion.turns(turn(player_of_input));
      const Labels sorted = order_by_label(turns);
      Matrix factor = covariance(sorted, sorted);
      if (!factor_in_place(factor))
        throw std::runtime_error(
            "the covariance of the inputs' functions is not positive definite");
      gains[b] = links(sorted, every).transpose();
      divide_by_transpose(factor, gains[b]);
      Labels player_at(players);
      player_at(turn) = first_labels(players);
      owners[b] = player_at(turns(sorted).eval());
    });
    parallel_for(players, [&](Index j) {
      for (Index b = 0; b < count; ++b) {
        const Index begin = std::find(owners[b].begin(), owners[b].end(), j) - owners[b].begin();
        const auto own =
            gains[b].middleCols(begin, (owners[b].array() == static_cast<Label>(j)).count());
        forms.middleCols(j * r, r).noalias() += own * own.transpose();
      }
    });
  }
  return forms / real(length(orders));
}

/// The variance that each player (down) explains of each function (across) whose covariances with
/// the terms are the columns of `links`.
inline Matrix shapley_effects(const Expansion& expansion, const Labels& player_of_input,
                              Index players, const Matrix& covariance, const Matrix& links) {
  // With more functions than terms, it is cheaper to share out the terms themselves.
  const bool direct = links.cols() <= links.rows();
  const Index r = direct ? links.cols() : links.rows();
  const Matrix forms = shapley_forms(expansion, player_of_input, players, covariance,
                                     direct ? links : Matrix::Identity(r, r));
  Matrix effects(players, links.cols());
  parallel_blocks(effects.cols(), block_rows, [&](Index first, Index size) {
    report("sharing the variance", first, effects.cols());
    for (Index j = 0; j < players; ++j) {
      const auto form = forms.middleCols(j * r, r);
      const auto own = links.middleCols(first, size);
      effects.row(j).segment(first, size) =
          direct ? RowVector(form.diagonal().segment(first, size).transpose())
                 : RowVector((form * own).cwiseProduct(own).colwise().sum());
    }
  });
  return effects;
}

}  // namespace collocus::detail
