// The module itself, and the translation of errors.
#include <collocus/core/parallel.hpp>
#include <collocus/regions/errors.hpp>

#include "convert.hpp"

namespace {

void raise_as(const char* name, const collocus::InputError& error) {
  const py::object type = py::module_::import("collocus.errors").attr(name);
  const py::object raised = type(error.what());
  if (error.column() >= 0) raised.attr("column") = error.column();
  py::set_error(type, raised);
}

void translate(std::exception_ptr thrown) {  // NOLINT(performance-unnecessary-value-param)
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const collocus::EmptyRegionError& error) {
    raise_as("EmptyRegionError", error);
  } catch (const collocus::UnboundedRegionError& error) {
    raise_as("UnboundedRegionError", error);
  } catch (const collocus::InputError& error) {
    raise_as("InputError", error);
  }
}

}  // namespace

PYBIND11_MODULE(COLLOCUS_MODULE, m) {
  using namespace collocus;
  py::register_local_exception_translator(translate);
  m.def("thread_count", &thread_count);
  m.def("mean", &mean);
  m.def("deviation", &deviation);
  m.def("moment", &moment);
  bindings::bind_clusters(m);
  bindings::bind_quadrature(m);
  bindings::bind_estimate(m);
  bindings::bind_regions(m);
  bindings::bind_feasible(m);
}
