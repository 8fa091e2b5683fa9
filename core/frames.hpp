// Where frames come from and go to. The pipelines see only these, never a path.
#pragma once

#include <functional>

#include "core/image.hpp"

namespace phaseline {

struct FrameFormat {
  Extent extent;
  PixelType type = PixelType::float32;
  /// Colour channels lie side by side, so a frame's image is this many times as wide as `extent`.
  int channels = 1;

  [[nodiscard]] Extent stored_extent() const { return {extent.width * channels, extent.height}; }
  friend bool operator==(const FrameFormat&, const FrameFormat&) = default;
};

/// "2560 x 2160 uint16"
std::string to_text(const FrameFormat& format);

/// What a file says of one frame.
struct FrameLabel {
  /// For messages: "scan.nx:/entry/data, frame 3".
  std::string name = {};
  std::optional<double> exposure_s = {};
  /// The beam's strength during the exposure, in any unit: a ring current, or a monitor's rate.
  std::optional<double> monitor = {};
  /// Of several scans that were joined, the one that it belongs to.
  int scan = 0;
};

/// Any number of threads may read at once, in any order.
class FrameSource {
 public:
  virtual ~FrameSource() = default;

  [[nodiscard]] virtual int frames() const = 0;
  [[nodiscard]] virtual FrameFormat format() const = 0;
  /// Fills one frame of a host image. Throws InputError, naming the file and the frame, if it is damaged.
  virtual void read_into(int index, const Image& frame) const = 0;
  /// Frames that lie in memory already and need no reading; empty otherwise.
  [[nodiscard]] virtual Image in_memory(int /*first*/, int /*count*/) const { return {}; }
  /// Fills `rows` with those of a frame from `first_row` on. By default it reads the whole frame for them.
  virtual void read_rows(int index, int first_row, const Image& rows) const;
  [[nodiscard]] virtual FrameLabel label(int /*index*/) const { return {}; }

  [[nodiscard]] Image read(int index) const;
};

using SharedSource = std::shared_ptr<const FrameSource>;

/// Any number of threads may write at once, in any order.
class FrameSink {
 public:
  virtual ~FrameSink() = default;

  virtual void write(int index, const Image& frame) = 0;
  /// True if an earlier run stored this frame, so that it need not be made again.
  [[nodiscard]] virtual bool has(int /*index*/) const { return false; }
  /// Memory in which frames can be made directly, with no call to write(); empty otherwise.
  [[nodiscard]] virtual Image in_memory(int /*first*/, int /*count*/) const { return {}; }
};

/// A host image as a source or a sink.
class MemoryFrames final : public FrameSource, public FrameSink {
 public:
  explicit MemoryFrames(Image stack);

  [[nodiscard]] int frames() const override { return stack_.frames(); }
  [[nodiscard]] FrameFormat format() const override { return {stack_.extent(), stack_.type()}; }
  void read_into(int index, const Image& frame) const override;
  void write(int index, const Image& frame) override;
  [[nodiscard]] Image in_memory(int first, int count) const override { return stack_.slice(first, count); }

 private:
  Image stack_;
};

/// A source whose read_into() is `read`.
SharedSource make_source(int frames, FrameFormat format, std::function<void(int, const Image&)> read);
/// A source that can read some rows alone, as read(index, first_row, rows).
SharedSource make_row_source(int frames, FrameFormat format,
                             std::function<void(int, int, const Image&)> read);
/// The same frames, with labels that `amend` has changed.
SharedSource labelled(SharedSource source, std::function<void(int index, FrameLabel&)> amend);
/// The same frames, labelled as those of `name`.
SharedSource named(const SharedSource& source, std::string name);
/// One frame of one pixel. As a flat or a dark, it holds for every pixel.
SharedSource constant_frame(double value);
/// Some rows of each frame.
SharedSource select_rows(const SharedSource& source, int first_row, int rows);
/// The listed frames of a source, in that order.
SharedSource select_frames(SharedSource source, std::vector<int> indices);
/// The frames of several sources of one format, one after the other.
SharedSource concatenate(std::vector<SharedSource> sources);

/// Flats taken together at one point of a scan.
struct FlatSeries {
  SharedSource frames;
  /// Where in the scan, as a projection number.
  double position = 0;
};

/// The frames that a detector recorded at one distance.
struct Scan {
  SharedSource projections;
  /// In the order of their positions. With none, the projections count as corrected.
  std::vector<FlatSeries> flats;
  SharedSource darks;
  /// What the empty beam would give in each projection, against the flats; empty if it is the same.
  std::vector<double> flux = {};
};

}  // namespace phaseline
