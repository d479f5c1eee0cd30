// Models, and the optimisation and sampling of feasible sets.
#include <collocus/walks/sample_feasible.hpp>

#include "walk_options.hpp"

namespace collocus::bindings {
namespace {

Oracle oracle_from(py::handle function) {
  if (function.is_none()) return {};
  return [function](const RowMatrix& points) {
    const py::gil_scoped_acquire gil;
    return function(points).cast<Matrix>();
  };
}

py::tuple to_tuple(const Optima& found) { return py::make_tuple(found.points, found.values); }

void bind_sampling(const py::module_& m, py::class_<FeasibleSet>& set) {
  set.def("sample", [](const FeasibleSet& self, py::handle method, Index n, std::uint64_t seed,
                       const Vector& start, py::handle oracle, py::handle report) {
    WalkOptions options = walk_options(method, n, seed, report);
    options.start = start;
    const bool population = field<std::string>(method, "name") == "population";
    return to_dict(without_gil([&] {
      return population ? sample_by_population(self, options, oracle_from(oracle))
                        : sample(self, options);
    }));
  });
  set.def("volume", [](const FeasibleSet& self, Index size, std::uint64_t seed, py::handle oracle,
                       py::handle report) {
    const Volume found = without_gil([&] {
      return volume_by_population(self, size, seed, oracle_from(oracle), progress_from(report));
    });
    return py::make_tuple(found.log_share, found.relative_error);
  });
  // The options hold `report`, so the object keeps it alive.
  py::class_<Rejection>(m, "Rejection", py::module_local())
      .def(py::init([](const FeasibleSet& region, const Vector& origin, const Matrix& axes,
                       const Interior* polytope, py::handle method, const Vector& scales, Index n,
                       std::uint64_t seed, py::handle report) {
             WalkOptions options = walk_options(method, n, seed, report);
             options.scales = scales;
             return without_gil(
                 [&] { return Rejection(region, {origin, axes, polytope}, options); });
           }),
           py::keep_alive<1, 10>())
      .def("measure",
           [](Rejection& self, Index candidates, Index enough, double most_work) {
             const Acceptance seen =
                 without_gil([&] { return self.measure(candidates, enough, most_work); });
             return py::make_tuple(seen.tried, seen.accepted, seen.work);
           })
      .def("draw",
           [](Rejection& self) { return to_dict(without_gil([&] { return self.draw(); })); });
}

}  // namespace

void bind_feasible(const py::module_& m) {
  py::class_<Model>(m, "Model", py::module_local())
      .def(py::init<Labels, Matrix, Matrix>())
      .def("evaluate", [](const Model& self, View points, bool with_gradient) {
        return without_gil([&] { return evaluate(self, points, with_gradient); });
      });
  py::class_<Constraint>(m, "Constraint", py::module_local())
      .def(py::init<Model, double, double, double, double>());
  py::class_<FeasibleSet> set(m, "FeasibleSet", py::module_local());
  set.def(py::init<Index, std::vector<Constraint>>());
  set.def("maximise_margin",
          [](const FeasibleSet& self, View starts, bool settle, py::handle report) {
            return to_tuple(without_gil(
                [&] { return maximise_margin(self, starts, settle, progress_from(report)); }));
          });
  set.def("maximise", [](const FeasibleSet& self, const std::vector<Model>& models, View starts,
                         const Matrix& slice, py::handle report) {
    return to_tuple(
        without_gil([&] { return maximise(self, models, starts, slice, progress_from(report)); }));
  });
  set.def("least_violation", [](const FeasibleSet& self, View start, py::handle report) {
    return without_gil([&] { return least_violation(self, start, progress_from(report)); });
  });
  bind_sampling(m, set);
}

}  // namespace collocus::bindings
