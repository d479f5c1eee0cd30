// Conversions shared by the binding files. Results cross as plain dicts, so that the classes users
// see live in Python and name no module variant.
#pragma once

#include <pybind11/eigen.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <collocus/data/rule.hpp>
#include <collocus/data/samples.hpp>
#include <utility>

namespace py = pybind11;

namespace pybind11::detail {

/// None, or an aligned float64 array of one or two dimensions, which is never copied.
template <>
struct type_caster<collocus::View> {
  PYBIND11_TYPE_CASTER(collocus::View, const_name("numpy.ndarray | None"));

  bool load(handle source, bool /*convert*/) {
    if (source.is_none()) return true;
    if (!array_t<double>::check_(source)) return false;
    const auto a = reinterpret_borrow<array_t<double>>(source);
    if (a.ndim() < 1 || a.ndim() > 2 || !a.attr("flags").attr("aligned").cast<bool>()) return false;
    constexpr ssize_t item = sizeof(double);
    value = a.ndim() == 1 ? collocus::View(a.data(), a.shape(0), 1, a.strides(0) / item, 0)
                          : collocus::View(a.data(), a.shape(0), a.shape(1), a.strides(0) / item,
                                           a.strides(1) / item);
    return true;
  }
};

}  // namespace pybind11::detail

namespace collocus::bindings {

using namespace pybind11::literals;

void bind_clusters(py::module_& m);
void bind_estimate(py::module_& m);
void bind_feasible(const py::module_& m);
void bind_quadrature(py::module_& m);
void bind_regions(py::module_& m);

template <class T>
T field(const py::handle& object, const char* name) {
  return object.attr(name).cast<T>();
}

/// An array attribute, where None means empty.
template <class T>
T optional_field(const py::handle& object, const char* name) {
  return object.attr(name).is_none() ? T{} : field<T>(object, name);
}

template <class T>
py::object or_none(T array) {
  return array.size() > 0 ? py::cast(std::move(array)) : py::none();
}

/// Views the arrays of a collocus.rules.samples.SampleSet, which must outlive the result.
inline Samples samples_from(const py::handle& set) {
  return {field<View>(set, "values"), field<View>(set, "weights"),
          field<std::vector<double>>(set, "periods"), optional_field<Labels>(set, "strata"),
          field<std::vector<Index>>(set, "categorical")};
}

inline Rule rule_from(const py::handle& object) {
  Rule rule{field<Matrix>(object, "nodes"), field<Vector>(object, "weights"),
            optional_field<Labels>(object, "rows"), optional_field<Labels>(object, "strata")};
  rule.exact = field<bool>(object, "exact");
  rule.fingerprint = field<std::uint64_t>(object, "fingerprint");
  rule.failed = optional_field<Matrix>(object, "failed");
  rule.failed_strata = optional_field<Labels>(object, "failed_strata");
  return rule;
}

inline py::dict to_dict(Rule rule) {
  return py::dict(
      "nodes"_a = RowMatrix(rule.nodes), "weights"_a = std::move(rule.weights),
      "rows"_a = or_none(std::move(rule.rows)), "strata"_a = or_none(std::move(rule.strata)),
      "sum_of_squares"_a = rule.labels.size() > 0 ? py::cast(rule.sum_of_squares) : py::none(),
      "labels"_a = or_none(Labels(rule.labels)), "exact"_a = rule.exact,
      "missed_means"_a = rule.missed_means, "fingerprint"_a = rule.fingerprint,
      "failed"_a = or_none(RowMatrix(rule.failed)),
      "failed_strata"_a = or_none(std::move(rule.failed_strata)));
}

/// A callback that lets Ctrl-C through and then calls report(stage, done).
inline Progress progress_from(const py::handle& report) {
  return [report](const char* stage, double done) {
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (!report.is_none()) report(stage, done);
    return true;
  };
}

template <class Work>
auto without_gil(const Work& work) {
  const py::gil_scoped_release released;
  return work();
}

/// Binds name(samples, method, k, seed, report), where read(method, options) copies the method's
/// own settings.
template <class Options, class Read>
void bind_method(py::module_& m, const char* name, Rule (*build)(const Samples&, const Options&),
                 Read read) {
  m.def(name, [build, read](const py::handle& set, const py::handle& method, Index k,
                            std::uint64_t seed, const py::handle& report) {
    const Samples samples = samples_from(set);
    Options options;
    options.k = k;
    options.seed = seed;
    options.progress = progress_from(report);
    read(method, options);
    return to_dict(without_gil([&] { return build(samples, options); }));
  });
}

}  // namespace collocus::bindings
