// Everything that collocus offers to C++.
#pragma once

#include <collocus/clustering/kmeans.hpp>
#include <collocus/clustering/pca.hpp>
#include <collocus/clustering/random_rows.hpp>
#include <collocus/clustering/reweight.hpp>
#include <collocus/clustering/rsc.hpp>
#include <collocus/densities/unbounded.hpp>
#include <collocus/densities/volume.hpp>
#include <collocus/estimate/estimate.hpp>
#include <collocus/estimate/importance.hpp>
#include <collocus/estimate/table_error.hpp>
#include <collocus/quadrature/kernel_rule.hpp>
#include <collocus/quadrature/preview.hpp>
#include <collocus/quadrature/refine.hpp>
#include <collocus/steering/steer.hpp>
#include <collocus/walks/sample_feasible.hpp>
#include <collocus/walks/sample_polytope.hpp>
