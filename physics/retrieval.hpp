// A released path. The project itself includes the headers below.
#pragma once

#include "physics/retrieval/retrieval.hpp"
