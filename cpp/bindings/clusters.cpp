// The paper's four rules.
#include <collocus/clustering/kmeans.hpp>
#include <collocus/clustering/pca.hpp>
#include <collocus/clustering/random_rows.hpp>
#include <collocus/clustering/reweight.hpp>
#include <collocus/clustering/rsc.hpp>

#include "convert.hpp"

namespace collocus::bindings {

void bind_clusters(py::module_& m) {
  bind_method(m, "pca_rule", &pca_rule, [](const py::handle& method, PcaOptions& options) {
    options.nearest_weights = field<bool>(method, "nearest_weights");
    options.alpha = field<double>(method, "alpha");
  });
  bind_method(m, "kmeans_rule", &kmeans_rule, [](const py::handle& method, KMeansOptions& options) {
    options.nearest_weights = field<bool>(method, "nearest_weights");
    options.restarts = field<Index>(method, "restarts");
    options.tolerance = field<double>(method, "tolerance");
    options.iterations = field<Index>(method, "iterations");
  });
  bind_method(m, "rsc_rule", &rsc_rule, [](const py::handle& method, RscOptions& options) {
    options.nearest_weights = field<bool>(method, "nearest_weights");
    options.steps = optional_field<Index>(method, "steps");
  });
  m.def("reweight", [](py::handle set, View nodes, py::handle report) {
    const Samples samples = samples_from(set);
    return to_dict(without_gil([&] { return reweight(samples, nodes, progress_from(report)); }));
  });
  bind_method(m, "random_rule", &random_rule, [](const py::handle&, RuleOptions&) {});
}

}  // namespace collocus::bindings
