// The billiard walk (Gryazina and Polyak 2014), for any region that can reflect a path.
#pragma once

#include <algorithm>
#include <collocus/walks/walk.hpp>

namespace collocus::detail {

struct Flight {
  /// The mean length of a step, in which each coordinate moves about this far.
  double time = 2;
  /// In warm-up, the time follows the region's unknown size. Such steps are not kept as draws.
  bool adapts = false;
};

/// Each step draws a normal velocity and follows it, reflecting at the boundary.
class Billiard : public Walk {
 public:
  Billiard(Vector start, Flight flight) : Walk(std::move(start)), flight_(flight) {}

 protected:
  /// Rejecting a path with too many bounces is fair, because its reverse has as many.
  [[nodiscard]] Index most_bounces() const { return 200 + (40 * point.size()); }

  /// A random length keeps the walk from resonating with the region.
  [[nodiscard]] double draw_time(Random& random) const {
    return flight_.time * (0.5 + random.uniform());
  }

  void adapt(Index bounces) {
    if (!flight_.adapts) return;
    if (bounces > most_bounces() / 8) flight_.time /= bounces > most_bounces() ? 4 : 1.5;
    if (bounces < 2) flight_.time *= 1.3;
  }

  Normals& normals() { return normals_; }

 private:
  Flight flight_;
  Normals normals_;
};

}  // namespace collocus::detail
