// The kernel rule, and refining, repairing and previewing any rule.
#include <collocus/quadrature/preview.hpp>
#include <collocus/quadrature/refine.hpp>

#include "convert.hpp"

namespace collocus::bindings {
namespace {

/// Calls work(samples, rule, progress) without the GIL.
template <class Work>
auto on_rule(const py::handle& set, const py::handle& object, const py::handle& report,
             const Work& work) {
  const Samples samples = samples_from(set);
  const Rule rule = rule_from(object);
  return without_gil([&] { return work(samples, rule, progress_from(report)); });
}

}  // namespace

void bind_quadrature(py::module_& m) {
  bind_method(m, "kernel_rule", &kernel_rule, [](const py::handle& method, KernelOptions& options) {
    options.noise = field<double>(method, "noise");
    options.roughness = field<double>(method, "roughness");
  });
  m.def("refine", [](py::handle set, py::handle object, Index extra, double noise,
                     py::handle report) {
    return to_dict(on_rule(set, object, report,
                           [&](const Samples& samples, const Rule& rule, const Progress& progress) {
                             return refine(samples, rule, {{extra, 0, progress}, noise});
                           }));
  });
  m.def("replace", [](py::handle set, py::handle object, const std::vector<Index>& failed,
                      double noise, py::handle report) {
    return to_dict(on_rule(set, object, report,
                           [&](const Samples& samples, const Rule& rule, const Progress& progress) {
                             return replace(samples, rule, failed, {{0, 0, progress}, noise});
                           }));
  });
  m.def("subset", [](py::handle set, py::handle object, const std::vector<Label>& kept,
                     double noise, py::handle report) {
    return to_dict(on_rule(set, object, report,
                           [&](const Samples& samples, const Rule& rule, const Progress& progress) {
                             return subset(samples, rule, kept, {{0, 0, progress}, noise});
                           }));
  });
  m.def("with_runs", [](py::handle set, py::handle object, View points, const Labels& strata,
                        double noise, py::handle report) {
    const Samples samples = samples_from(set);
    const Rule rule = object.is_none() ? Rule{} : rule_from(object);
    return to_dict(without_gil([&] {
      return with_runs(samples, rule, points, strata, {{0, 0, progress_from(report)}, noise});
    }));
  });
  m.def("source_rows", [](py::handle set, py::handle object) {
    return source_rows(samples_from(set), rule_from(object));
  });
  m.def("preview", [](py::handle set, py::handle object, py::handle report) {
    const Preview p = on_rule(set, object, report, &preview);
    return py::make_tuple(p.mean, p.covariance, p.fourth_moment, p.beyond);
  });
}

}  // namespace collocus::bindings
