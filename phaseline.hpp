// The whole public interface of the library. The other installed headers are there because these include
// them.
#pragma once

#include "core/backend.hpp"
#include "core/cpu/cpu_backend.hpp"
#include "core/error.hpp"
#include "core/filters/chain.hpp"
#include "core/frames.hpp"
#include "core/image.hpp"
#include "core/operations.hpp"
#include "core/units.hpp"
#include "gpu/cuda_backend.hpp"
#include "physics/experiment.hpp"
#include "physics/fringe_survey.hpp"
#include "physics/material.hpp"
#include "physics/metrics.hpp"
#include "physics/optics.hpp"
#include "physics/pipeline/retrieve.hpp"
#include "physics/pipeline/simulate.hpp"
#include "physics/retrieval.hpp"
#include "physics/ring_survey.hpp"
#include "physics/tomography/reconstruct.hpp"
