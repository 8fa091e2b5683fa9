#include "apps/common/sinks.hpp"

#include "core/error.hpp"
#include "core/io/hdf5.hpp"
#include "core/io/tiff.hpp"

namespace phaseline::app {
namespace {

constexpr std::size_t least_digits = 5;

class TiffFolder final : public FrameSink {
 public:
  TiffFolder(io::Path folder, StackTarget target) : folder_(std::move(folder)), target_(std::move(target)) {
    std::filesystem::create_directories(folder_);
  }

  void write(int index, const Image& frame) override {
    const std::string number = number_of(index);
    const std::size_t digits = std::max(least_digits, number_of(target_.layout.frames() - 1).size());
    io::write_tiff(
        folder_ / concat(target_.prefix, "_", std::string(digits - number.size(), '0'), number, ".tif"),
        frame, target_.description);
  }

 private:
  [[nodiscard]] std::string number_of(int index) const {
    return concat(target_.first_number + index * target_.number_step);
  }

  io::Path folder_;
  StackTarget target_;
};

/// A file that has been laid out, and only lacks its pixels.
class LaidOutFile final : public FrameSink {
 public:
  LaidOutFile(io::Path path, FrameFormat format, io::FrameOffsets offsets)
      : path_(std::move(path)), format_(format), offsets_(std::move(offsets)) {}

  void write(int index, const Image& frame) override {
    frame.require(Memory::host, format_.extent, format_.type);
    // Closed after each frame, which is when a network file system says whether it was stored.
    io::File file(path_, io::File::Mode::update);
    file.write_at(offsets_.at(index), frame.data(), frame.frame(0).bytes());
    file.close();
  }

 private:
  io::Path path_;
  FrameFormat format_;
  io::FrameOffsets offsets_;
};

}  // namespace

std::unique_ptr<FrameSink> open_sink(const Staging& staging, const StackTarget& target) {
  const io::Path path = staging.data() / target.entry;
  if (target.form == StackForm::tiff_folder) return std::make_unique<TiffFolder>(path, target);
  const auto lay_out = target.form == StackForm::tiff
                           ? io::lay_out_tiff
                           : (target.form == StackForm::nxtomo ? io::lay_out_nxtomo : io::lay_out_dxchange);
  std::filesystem::create_directories(path.parent_path());
  io::FrameOffsets offsets = staging.offsets(replace_all(target.entry.string(), "/", "_"), [&] {
    return lay_out(path, target.layout, target.description);
  });
  if (!std::filesystem::exists(path) || std::ssize(offsets) != target.layout.frames()) {
    throw InputError("the unfinished ", path.string(),
                     " is missing or damaged; --overwrite without --resume starts again");
  }
  return std::make_unique<LaidOutFile>(path, target.layout.format, std::move(offsets));
}

bool is_frame_name(const std::string& name, const std::string& prefix) {
  const std::size_t first = prefix.size() + 1;
  return name.starts_with(prefix + "_") && name.ends_with(".tif") &&
         name.size() >= first + least_digits + 4 &&
         name.find_first_not_of("0123456789", first) == name.size() - 4;
}

}  // namespace phaseline::app
