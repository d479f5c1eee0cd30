// Preparing a polytope for sampling: its flat set, its centre and its rough shape.
//
// The search for the centre (centre.hpp) settles most polytopes alone. Where it cannot, the rows
// that it suspects go to the simplex method (implicit.hpp), whose findings count only once they
// are certified (certificate.hpp). A polytope that gets neither a centre nor a verdict is refused.
// For a large sparse one, a quicker search (sparse_centre.hpp) first says where to look.
#pragma once

#include <algorithm>
#include <collocus/regions/centre.hpp>
#include <collocus/regions/implicit.hpp>
#include <utility>
#include <vector>

namespace collocus {

/// A polytope as {origin + basis z : a z <= b}, with z = 0 at its centre and b > 0.
struct Interior {
  Vector origin;
  Matrix basis;
  Matrix a;
  Vector b;
  Matrix shape;  ///< The columns are the axes of an ellipsoid inside the polytope, in z.
  Vector units;  ///< How far each free variable moves for a unit of its z.
};

namespace detail {

/// Throws unless the polytope's recession cone is a single point.
inline void require_bounded(const FlatSet& polytope) {
  const LinearSystem system = polytope.system().recession_cone();
  FlatSet cone(system, polytope.scales());
  while (!cone.free().empty()) {  // Each pass removes at least one variable.
    const ImplicitEqualities found = EqualitySearch(cone, cone.inequalities().rows).run();
    if (found.rows.empty() && !found.complete) throw ill_conditioned();
    if (found.rows.empty()) throw UnboundedRegionError(cone.free()[0]);
    const std::size_t before = cone.free().size();
    cone.impose(found.rows);
    if (cone.free().size() == before) throw ill_conditioned();
  }
}

class Preparation {
 public:
  explicit Preparation(const LinearSystem& system) : flat_(system, guessed_scales(system)) {}

  Interior run(bool is_sparse) {
    try {
      if (is_sparse) follow_sparse_search();
      return prepare();
    } catch (const EmptyRegionError&) {
      if (tight_.empty()) throw;
    }
    // That certificate took some inequalities as equalities. The verdict must stand without them.
    const FlatSet given(flat_.system(), flat_.scales());
    EqualitySearch(given, given.inequalities().rows).run();
    throw ill_conditioned();
  }

 private:
  using Stop = CentreSearch::Stop;

  /// Certifies the hidden equalities that the sparse search suspects, and takes its centre as the
  /// start.
  void follow_sparse_search() {
    const LinearSystem& system = flat_.system();
    RoughCentre rough = SparseCentreSearch(system, tight_).run();
    while (!rough.squeezed.empty()) {  // Each pass but the last finds a new tight row.
      const std::size_t before = tight_.size();
      const std::vector<Label> found = EqualitySearch(flat_, rough.squeezed).run().rows;
      tight_.insert(tight_.end(), found.begin(), found.end());
      // Solving afresh is quicker than imposing them, as it takes the short rows first.
      if (!found.empty()) flat_ = FlatSet(system, flat_.scales(), tight_);
      for (const Label row : rough.squeezed) {
        const bool is_new = std::find(found.begin(), found.end(), row) == found.end();
        if (is_new && flat_.implies_tight(row)) tight_.push_back(row);
      }
      if (rough.is_reached() || tight_.size() == before) break;
      rough = SparseCentreSearch(system, tight_).run();
    }
    start_ = std::move(rough);
  }

  Interior prepare() {
    for (;;) {  // Each pass but one removes at least one variable.
      if (flat_.free().empty()) {
        static_cast<void>(flat_.inequalities());  // Throws if the one point breaks any.
        Interior point{flat_.origin(), flat_.basis(), {}, {}, {}, {}};
        if (holds(point, {})) return point;
      } else {
        CentreSearch search(flat_, start_);
        if (!reaches_centre(search)) continue;
        Interior region = interior_of(search);
        if (holds(region, search.reach())) return region;
      }
      if (!solves_again(flat_.scales())) throw ill_conditioned();
    }
  }

  /// Solves all the equalities afresh, which sheds the rounding of the way to them. Only once.
  bool solves_again(const Vector& scales) {
    if (std::exchange(solved_again_, true)) return false;
    flat_ = FlatSet(flat_.system(), scales, tight_);
    return true;
  }

  /// False if the flat set has changed, so that the search must start again.
  bool reaches_centre(CentreSearch& search) {
    if (search.rows().empty()) throw UnboundedRegionError(flat_.free()[0]);
    double spent = 0;
    std::vector<Label> suspects;
    for (Stop stop = search.advance(); stop != Stop::centred; stop = search.advance()) {
      // A polytope that is only far away squeezes rows too, so suspicion gets a small share of the
      // work, or a larger one while the same rows stay squeezed.
      const std::vector<Label> before = std::exchange(suspects, search.squeezed_rows());
      const double allowed = (suspects == before ? 0.5 : 0.08) * search.work();
      if (stop == Stop::squeezed && spent + search.simplex_work() > allowed) continue;
      spent += search.simplex_work();
      if (flattens(suspects)) return false;
      if (stop == Stop::squeezed) continue;
      if (flattens(search.rows())) return false;
      if (!search.is_bounded()) require_bounded(flat_);
      search.set_bounded();
      if (stop == Stop::failed) throw ill_conditioned();
      if (stop == Stop::unresolved && !search.loosen_unresolved()) {
        resolve_thin_rows(search);
        return false;
      }
    }
    return true;
  }

  /// Whether some of these rows are certified as equalities. If so, they are imposed.
  bool flattens(const std::vector<Label>& rows) {
    if (std::includes(cleared_.begin(), cleared_.end(), rows.begin(), rows.end())) return false;
    const ImplicitEqualities found = EqualitySearch(flat_, rows).run();
    if (found.complete) cleared_ = rows;
    return imposes(found.rows);
  }

  bool imposes(const std::vector<Label>& rows) {
    const std::size_t before = flat_.free().size();
    tight_.insert(tight_.end(), rows.begin(), rows.end());
    flat_.impose(rows);
    return flat_.free().size() < before;
  }

  /// The rows leave room, but too little to see. A narrow variable may have been written as the
  /// difference of wide ones, which solving again with their measured sizes mends. Otherwise no
  /// double lies safely between the rows, and a certificate that says so makes them equalities.
  void resolve_thin_rows(const CentreSearch& search) {
    constexpr double too_thin = 1e-12;  // The slacks of `unresolved_rows`, beside their terms.
    const Matrix basis = flat_.basis();
    const Vector sizes = (flat_.origin() + basis * search.point()).cwiseAbs() +
                         product(basis, search.shape()).cwiseAbs().rowwise().maxCoeff();
    if (basis.cols() < basis.rows() && solves_again(sizes.cwiseMax(1 / largest_value))) return;
    EqualitySearch thin(flat_, search.unresolved_rows(), {too_thin, too_thin, sizes});
    if (!imposes(thin.run().rows)) throw ill_conditioned();
  }

  [[nodiscard]] Interior interior_of(const CentreSearch& search) const {
    // Measuring z in units of the ellipsoid's extent keeps every later step free of scale.
    const Vector extent = search.shape().rowwise().stableNorm();
    Matrix basis = flat_.basis();
    Vector origin = flat_.origin() + basis * search.point();
    basis.array().rowwise() *= extent.transpose().array();
    return {std::move(origin),
            std::move(basis),
            search.slack().cwiseInverse().asDiagonal() * search.a() * extent.asDiagonal(),
            Vector::Ones(search.slack().size()),
            extent.cwiseInverse().asDiagonal() * search.shape(),
            extent};
  }

  /// Tries a random point of the ellipsoid on the caller's rows, in case elimination lost a term.
  [[nodiscard]] bool holds(const Interior& region, const Vector& reach) const {
    Random random(0);
    const Vector direction = Vector::NullaryExpr(reach.size(), [&] { return random.normal(); });
    const Vector x = region.origin + region.basis * (region.shape * direction.normalized()) / 2;
    return satisfies(flat_.system(), x,
                     flat_.origin().cwiseAbs() + flat_.basis().cwiseAbs() * reach);
  }

  FlatSet flat_;
  RoughCentre start_;
  std::vector<Label> tight_;    ///< Inequalities certified as equalities.
  std::vector<Label> cleared_;  ///< Rows among which no more of those hide, in order.
  bool solved_again_ = false;
};

inline Interior prepare(const LinearSystem& system) {
  if (!is_large_and_sparse(system)) return Preparation(system).run(false);
  try {
    return Preparation(system).run(true);
  } catch (const IllConditionedError&) {
    // The dense search alone is slower, but meets the rows in another order and may certify them.
    return Preparation(system).run(false);
  }
}

}  // namespace detail

/// Finds the polytope's dimension, centre and rough shape. A single point has a basis of no
/// columns. Throws EmptyRegionError or UnboundedRegionError, or InputError if rounding leaves the
/// answer in doubt. Fixed variables and conflicts are certified on the rows as they were given.
inline Interior find_interior(const Polytope& polytope, const Progress& progress = {}) {
  const detail::ProgressScope scope(progress);
  return detail::prepare(detail::LinearSystem(polytope));
}

inline Interior find_interior(const SparsePolytope& polytope, const Progress& progress = {}) {
  const detail::ProgressScope scope(progress);
  return detail::prepare(detail::LinearSystem(polytope));
}

}  // namespace collocus
