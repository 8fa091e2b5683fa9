// The option table of a retrieval. Private to this folder.
#pragma once

#include "apps/settings/retrieval_settings.hpp"

namespace phaseline::app {

/// What the rows are bound to: the retrieval itself, and the values that only settle its members together.
struct GivenRetrieval {
  Retrieval retrieval;
  Spectrum spectrum;
  std::vector<Length> distances;
  std::vector<std::optional<Length>> source_distances;
  std::vector<double> fresnel_numbers;
  std::optional<Field> material;
  std::optional<Density> density;
  std::optional<double> delta;
  std::optional<double> tomopy_alpha;
  std::optional<double> ufo_rate;
  std::optional<Field> host_material;
  std::optional<Density> host_density;
  Host host;
  Unsharp unsharp{.sigma_px = 0};
  ReviewOptions review;
};

/// `rows`, for the methods that `takes`.
Options for_methods(const Retrieval& retrieval, const std::function<bool(const RetrievalMethod&)>& takes,
                    Options rows);

/// An output records each row that is stated, and each other that is given and changes its member. The order
/// of the rows is that of the record, by which --resume knows its job: released rows keep theirs.
Options retrieval_options(GivenRetrieval& given);

}  // namespace phaseline::app
