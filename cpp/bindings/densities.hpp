// Densities on polytopes, and volumes. It is part of regions.cpp, with which it shares the driver.
#pragma once

#include <collocus/densities/unbounded.hpp>
#include <collocus/densities/volume.hpp>
#include <vector>

#include "walk_options.hpp"

namespace collocus::bindings {

/// `function(x)` gives a float, and `with_gradient(x)`, unless it is None, a float and an array.
inline LogDensity log_density_from(py::handle function, py::handle with_gradient) {
  constexpr double call_work = 5'000;  // A few NumPy operations.
  const auto evaluate = [function, with_gradient](const Vector& x, Vector* gradient) {
    const py::gil_scoped_acquire gil;
    const py::array_t<double> copy(x.size(), x.data());
    if (gradient == nullptr) return function(copy).cast<double>();
    const py::tuple both = with_gradient(copy);
    *gradient = both[1].cast<Vector>();
    return both[0].cast<double>();
  };
  return {evaluate, !with_gradient.is_none(), false, call_work};
}

/// `region` is an Interior, or the four arrays of a polyhedron that is known to be unbounded.
template <class Density>
py::dict sample_density(py::handle region, const Density& density, const WalkOptions& options) {
  if (py::isinstance<Interior>(region)) {
    const auto& interior = region.cast<const Interior&>();
    return to_dict(without_gil([&] { return sample(interior, density, options); }));
  }
  const auto array = [&](int i) { return region[py::int_(i)].cast<View>(); };
  const Polytope open{array(0), array(1), array(2), array(3)};
  return to_dict(without_gil([&] { return detail::sample_unbounded(open, density, options); }));
}

inline void bind_densities(py::module_& m) {
  m.def("check_covariance",
        [](View covariance, Index k) { detail::Whitening::checked_factor(covariance.copy(), k); });
  m.def("sample_gaussian", [](py::handle region, const Vector& mean, View covariance,
                              const std::vector<Index>& columns, py::handle method, Index n,
                              std::uint64_t seed, py::handle report) {
    return sample_density(region, Gaussian{mean, covariance.copy(), columns},
                          walk_options(method, n, seed, report));
  });
  m.def("sample_log_density",
        [](py::handle region, py::handle function, py::handle with_gradient, const Vector& start,
           py::handle method, Index n, std::uint64_t seed, py::handle report) {
          WalkOptions options = walk_options(method, n, seed, report);
          options.start = start;
          return sample_density(region, log_density_from(function, with_gradient), options);
        });
  m.def("polytope_volume",
        [](const Interior& region, double error, std::uint64_t seed, py::handle report) {
          const VolumeOptions options{error, seed, progress_from(report)};
          const PolytopeVolume found = without_gil([&] { return volume(region, options); });
          return py::make_tuple(found.log_value, found.relative_error, found.dimension);
        });
}

}  // namespace collocus::bindings
