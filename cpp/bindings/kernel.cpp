// The kernel rule; refining, repairing and previewing any rule; and its estimate.
#include <collocus/estimate/distribution.hpp>
#include <collocus/estimate/shapley.hpp>
#include <collocus/estimate/table_error.hpp>
#include <collocus/rules/preview.hpp>
#include <collocus/rules/refine.hpp>

#include "convert.hpp"

namespace collocus::bindings {
namespace {

Rule rule_from(const py::handle& object) {
  Rule rule{field<Matrix>(object, "nodes"), field<Vector>(object, "weights"),
            optional_field<Labels>(object, "rows"), optional_field<Labels>(object, "strata")};
  rule.exact = field<bool>(object, "exact");
  rule.fingerprint = field<std::uint64_t>(object, "fingerprint");
  rule.failed = optional_field<Matrix>(object, "failed");
  rule.failed_strata = optional_field<Labels>(object, "failed_strata");
  return rule;
}

/// Calls work(samples, rule, progress) without the GIL.
template <class Work>
auto on_rule(const py::handle& set, const py::handle& object, const py::handle& report,
             const Work& work) {
  const Samples samples = samples_from(set);
  const Rule rule = rule_from(object);
  return without_gil([&] { return work(samples, rule, progress_from(report)); });
}

void bind_rules(py::module_& m) {
  bind_method(m, "kernel_rule", &kernel_rule, [](const py::handle& method, KernelOptions& options) {
    options.noise = field<double>(method, "noise");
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
  m.def("preview", [](py::handle set, py::handle object, py::handle report) {
    const Preview p = on_rule(set, object, report, &preview);
    return py::make_tuple(p.mean, p.covariance, p.fourth_moment, p.beyond);
  });
  m.def("estimate", [](py::handle set, py::handle object, View y, py::handle report) {
    return on_rule(set, object, report,
                   [&](const Samples& samples, const Rule& rule, const Progress& progress) {
                     return estimate(samples, rule, y, progress);
                   });
  });
  m.def("power_mean",
        [](py::handle set, py::handle object, View y, double order, py::handle report) {
          const PowerMean result =
              on_rule(set, object, report,
                      [&](const Samples& samples, const Rule& rule, const Progress& progress) {
                        return power_mean(samples, rule, y, order, progress);
                      });
          return py::make_tuple(result.mean, result.error);
        });
}

template <auto Function>
py::tuple levels(const Estimate& fit, py::handle set, const Vector& at, py::handle report) {
  const Samples samples = samples_from(set);
  const Levels result =
      without_gil([&] { return Function(fit, samples, at, progress_from(report)); });
  return py::make_tuple(result.values, result.supported);
}

template <auto Function>
auto over_rows(const Estimate& fit, py::handle set, py::handle report) {
  const Samples samples = samples_from(set);
  return without_gil([&] { return Function(fit, samples, progress_from(report)); });
}

}  // namespace

void bind_kernel(py::module_& m) {
  py::class_<Estimate>(m, "Fit", py::module_local())
      .def_readonly("mean", &Estimate::mean)
      .def_readonly("std", &Estimate::deviation)
      .def_readonly("error", &Estimate::error)
      .def_readonly("noise", &Estimate::noise)
      .def_readonly("quality", &Estimate::quality)
      .def("quantiles", &levels<&quantiles>)
      .def("exceedances", &levels<&exceedances>)
      .def("table_error", &over_rows<&table_error>)
      .def("importance", &over_rows<&importance>)
      .def("predict", [](const Estimate& fit, View x, const Labels& strata, py::handle report) {
        return without_gil([&] { return predict(fit, x, strata, progress_from(report)); });
      });
  bind_rules(m);
}

}  // namespace collocus::bindings
