// Polytopes, walks and their diagnostics.
#include <collocus/walks/sample_polytope.hpp>

#include "densities.hpp"
#include "walk_options.hpp"

namespace collocus::bindings {
namespace {

/// The error for an empty region carries the rows of its certificate, for Python to name.
template <class Given>
Interior prepare(const Given& polytope, py::handle report) {
  try {
    return without_gil([&] { return find_interior(polytope, progress_from(report)); });
  } catch (const EmptyRegionError& error) {
    const py::object type = py::module_::import("collocus.errors").attr("EmptyRegionError");
    const py::object raised = type(error.what());
    raised.attr("rows") = error.rows();
    py::set_error(type, raised);
    throw py::error_already_set();
  }
}

}  // namespace

void bind_regions(py::module_& m) {
  py::class_<Interior>(m, "Interior", py::module_local())
      .def(py::init([](View a, View b, View a_eq, View b_eq, py::handle report) {
        return prepare(Polytope{a, b, a_eq, b_eq}, report);
      }))
      .def(py::init(
          [](const SparseRows& a, View b, const SparseRows& a_eq, View b_eq, py::handle report) {
            return prepare(SparsePolytope{a, b, a_eq, b_eq}, report);
          }))
      .def_readonly("origin", &Interior::origin)
      .def_readonly("basis", &Interior::basis)
      .def_readonly("a", &Interior::a)
      .def_readonly("b", &Interior::b)
      .def_readonly("units", &Interior::units);
  py::class_<PolytopeSampler>(m, "PolytopeSampler", py::module_local())
      .def(py::init([](const Interior& region, py::handle method, const Vector& scales, Index n,
                       py::handle report) {
        WalkOptions options = walk_options(method, n, 0, report);
        options.scales = scales;
        return without_gil([&] { return PolytopeSampler(region, options); });
      }))
      .def("draw", [](const PolytopeSampler& sampler, py::handle method, Index n,
                      std::uint64_t seed, py::handle report) {
        const WalkOptions options = walk_options(method, n, seed, report);
        return to_dict(without_gil([&] { return sampler.draw(options); }));
      });
  m.def("check_polytope", [](View a, View b, View a_eq, View b_eq) {
    detail::check_polytope(Polytope{a, b, a_eq, b_eq});
  });
  m.def("check_polytope", [](const SparseRows& a, View b, const SparseRows& a_eq, View b_eq) {
    detail::check_polytope(SparsePolytope{a, b, a_eq, b_eq});
  });
  bind_densities(m);
  m.def("diagnose", [](View points, Index chains, py::handle report) {
    const Diagnostics found =
        without_gil([&] { return diagnose(points, chains, progress_from(report)); });
    return py::make_tuple(found.ess, found.rhat);
  });
}

}  // namespace collocus::bindings
