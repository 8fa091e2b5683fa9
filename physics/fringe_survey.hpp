// A released path. The project itself includes the headers below.
#pragma once

#include "physics/analysis/delta_beta_estimate.hpp"
