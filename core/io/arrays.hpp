// Formats that are a short header and then an array. The last axis to vary counts the frames.
#pragma once

#include "core/io/file.hpp"
#include "core/io/metadata.hpp"

namespace phaseline::io {

/// No header at all: as many frames as fill the file.
Recording open_raw(const Path& path, FrameFormat format);
/// NumPy's .npy.
Recording open_npy(const Path& path);

// Volumes, with their voxel size. Their rows and frames are taken as stored, whatever directions they state.

Recording open_nrrd(const Path& path);
Recording open_metaimage(const Path& path);
/// NIfTI-1 and NIfTI-2 in one file, which may be gzipped.
Recording open_nifti(const Path& path);

/// The same frames with rows for columns, as Fortran and MATLAB store them.
SharedSource transposed(const SharedSource& source);

}  // namespace phaseline::io
