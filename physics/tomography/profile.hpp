// Arithmetic along a row of the detector.
#pragma once

#include <functional>
#include <vector>

namespace phaseline {

/// A value for each column.
using Profile = std::vector<float>;

namespace profiles {

inline int length_of(const Profile& profile) { return static_cast<int>(profile.size()); }

Profile difference(Profile a, const Profile& b);

float median_of(Profile values);

/// A value's excess over the median within `reach` of it, if that is beyond `threshold`; otherwise zero.
float excess(const Profile& values, int x, int reach, float threshold);

/// The mean of a · b within `reach` of each column.
Profile local_product(const Profile& a, const Profile& b, int reach);

inline Profile local_power(const Profile& a, int reach) { return local_product(a, a, reach); }

/// Strips the finest octave that a profile still has from it, and returns that.
Profile take_octave(Profile& rest, int octave);

struct Residuals {
  Profile heights;
  /// RMS, of the columns that were fitted.
  float misfit;
};

/// Of the columns from `first` to `end`, over a parabola through the `fitted` ones.
Residuals over_parabola(const std::function<float(int)>& value_at, int first, int end,
                        const std::vector<int>& fitted);

}  // namespace profiles
}  // namespace phaseline
