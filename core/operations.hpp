// Operations on images, one call each. They take an image from the host or from the back end, work on each of
// its frames, and leave the result on the back end: download() fetches it.
#pragma once

#include "core/decimation.hpp"

namespace phaseline {

struct PadOptions {
  /// Where the image's first pixel goes. By default it is centred, with a spare pixel after it.
  std::optional<Offset> origin = {};
  Border border = Border::edge;
  /// For Border::constant. The pixel type must be able to hold it.
  double value = 0;
};

/// These two keep the pixel type.
Image pad(Backend& backend, const Image& image, Extent padded, const PadOptions& options = {});
Image crop(Backend& backend, const Image& image, Region region);

/// Queues either, between images on the back end: the first pixel lands at `origin`, even outside `out`.
void reframe_into(Backend& backend, const Image& in, const Image& out, Offset origin,
                  Border border = Border::edge, double value = 0);

struct PasteOptions {
  /// By default the whole of each frame.
  std::optional<Region> from = {};
  Offset to = {};
  double weight = 1;
  /// True adds to what is there.
  bool add = false;
  /// True makes columns of its rows; for real images only.
  bool transpose = false;
};

/// Queues a copy between floating-point images on the back end, real or complex. It checks nothing.
void paste(Backend& backend, const Image& in, const Image& out, const PasteOptions& options);

/// Any real pixel type to floating point.
Image convert(Backend& backend, const Image& image, Precision precision);

/// Sums or averages whole blocks of `factor` pixels, starting at `offset`. The result is float32, or float64
/// for types that float32 cannot hold, so no sum overflows.
Image bin(Backend& backend, const Image& image, Extent factor, Reduction reduction = Reduction::mean,
          Offset offset = {});

struct DecimateOptions {
  /// In input pixels. By default the blur's FWHM is one output pixel.
  std::optional<double> sigma_x = {};
  std::optional<double> sigma_y = {};
  Reduction reduction = Reduction::mean;
  Border border = Border::edge;
};

/// A Gaussian blur, then bin().
Image decimate(Backend& backend, const Image& image, Extent factor, const DecimateOptions& options = {});

/// The 2-D DFT, with exp(-2πi fx) and no normalisation, of a real or complex image.
Image fft(Backend& backend, const Image& image);
/// Divides by the number of pixels, so that it undoes fft().
Image inverse_fft(Backend& backend, const Image& spectrum);

/// |wave|² of a complex image.
Image intensity(Backend& backend, const Image& wave);

}  // namespace phaseline
