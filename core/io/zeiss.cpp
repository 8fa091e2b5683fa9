#include "core/io/zeiss.hpp"

#include <gsf/gsf.h>

#include <cmath>
#include <cstring>
#include <mutex>

#include "core/io/compound_file.hpp"

namespace phaseline::io {
namespace {

/// While it lives, the library prints nothing: what it finds wrong reaches the user as our error.
class Quiet {
 public:
  Quiet() {
    const auto ignore = [](const char* /*domain*/, GLogLevelFlags /*level*/, const char* /*text*/,
                           void* /*data*/) {};
    for (auto& [domain, handler] : handlers_)
      handler = g_log_set_handler(domain, G_LOG_LEVEL_MASK, ignore, nullptr);
  }
  Quiet(const Quiet&) = delete;
  Quiet& operator=(const Quiet&) = delete;
  ~Quiet() {
    for (const auto& [domain, handler] : handlers_) g_log_remove_handler(domain, handler);
  }

 private:
  std::array<std::pair<const char*, guint>, 3> handlers_{{{nullptr, 0}, {"libgsf", 0}, {"libgsf:msole", 0}}};
};

/// The streams of a compound file, by paths in any letter case. Any thread may read.
class CompoundFile {
 public:
  explicit CompoundFile(const Path& path) {
    require(!has_circular_directory(path), path.string(), " is damaged: its directory runs in a circle");
    static std::once_flag once;
    std::call_once(once, gsf_init);
    const Quiet quiet;
    const Input file(gsf_input_stdio_new(path.c_str(), nullptr));
    if (file) root_.reset(GSF_INPUT(gsf_infile_msole_new(file.get(), nullptr)));
    require(root_ != nullptr, path.string(), " is damaged, or cannot be read as an OLE compound file");
  }

  /// Zero if there is no such stream.
  std::size_t size_of(const std::string& stream) {
    const std::scoped_lock lock(mutex_);
    const Input input = find(stream);
    return input ? gsf_input_size(input.get()) : 0;
  }

  bool read(const std::string& stream, std::size_t offset, void* data, std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    const Input input = find(stream);
    return input && gsf_input_seek(input.get(), static_cast<gsf_off_t>(offset), G_SEEK_SET) == FALSE &&
           gsf_input_read(input.get(), bytes, static_cast<guint8*>(data)) != nullptr;
  }

  /// The first `count` numbers of a stream, or none if it has fewer.
  template <class Number>
  std::vector<double> numbers(const std::string& stream, std::size_t count) {
    if (size_of(stream) < count * sizeof(Number)) return {};
    std::vector<Number> values(count);
    if (!read(stream, 0, values.data(), count * sizeof(Number))) return {};
    return {values.begin(), values.end()};
  }

  /// Zero if there is none.
  template <class Number>
  double first(const std::string& stream) {
    const std::vector<double> values = numbers<Number>(stream, 1);
    return values.empty() || !std::isfinite(values[0]) ? 0 : values[0];
  }

 private:
  struct Release {
    void operator()(GsfInput* input) const { g_object_unref(input); }
  };
  using Input = std::unique_ptr<GsfInput, Release>;

  static Input child_of(GsfInput* parent, const std::string& name) {
    GsfInfile* folder = GSF_INFILE(parent);
    if (Input exact{gsf_infile_child_by_name(folder, name.c_str())}) return exact;
    for (int i = gsf_infile_num_children(folder) - 1; i >= 0; --i) {
      const char* own = gsf_infile_name_by_index(folder, i);
      if (own != nullptr && lowercase(own) == lowercase(name))
        return Input(gsf_infile_child_by_index(folder, i));
    }
    return nullptr;
  }

  Input find(const std::string& stream) {
    const Quiet quiet;
    Input found;
    for (const std::string& name : split(stream, '/')) {
      found = child_of(found ? found.get() : root_.get(), name);
      if (!found) break;
    }
    return found;
  }

  std::mutex mutex_;
  Input root_;
};

class ZeissReader {
 public:
  explicit ZeissReader(Path path) : path_(std::move(path)), file_(std::make_shared<CompoundFile>(path_)) {}

  Recording read() && {
    const auto whole = [&](const std::string& name) {
      return static_cast<std::uint64_t>(file_->first<std::uint32_t>("ImageInfo/" + name));
    };
    require(file_->size_of("ImageInfo/ImageWidth") > 0, path_.string(),
            " is an OLE compound file, but not Zeiss's txrm, xrm or txm");
    const std::uint64_t planned = whole("NoOfImages");
    extent_ = checked_extent(whole("ImageWidth"), whole("ImageHeight"), planned, path_);
    // A hundred images to a storage, all counted from 1.
    const std::vector<std::string> images =
        streams(planned, [](int i) { return concat("ImageData", i / 100 + 1, "/Image", i + 1); });
    require(!images.empty(), path_.string(), " holds no image");
    result_ = recording_of("Zeiss", frames_in(images, "ImageInfo", "ImageInfo"), path_);
    if (images.size() < planned)
      result_.notes.push_back(concat(path_, " was to have ", planned, " images, but has only the ",
                                     images.size(), " that are read"));
    if (whole("OriginalDataRefCorrected") == 0) read_references();
    read_geometry();
    return std::move(result_);
  }

 private:
  /// As many of those names as the file has in a row.
  std::vector<std::string> streams(std::uint64_t most, const std::function<std::string(int)>& name_of) {
    std::vector<std::string> names;
    while (names.size() < most && file_->size_of(name_of(static_cast<int>(names.size()))) > 0)
      names.push_back(name_of(static_cast<int>(names.size())));
    return names;
  }

  SharedSource frames_in(const std::vector<std::string>& images, const std::string& storage,
                         const std::string& info) {
    using enum PixelType;
    constexpr std::array types{int8, uint8, int16, uint16, int32, uint32, int64, uint64, float32, float64};
    const double code = file_->first<std::uint32_t>(storage + "/DataType");
    require(code >= 2 && code <= 11, path_.string(), " has the unknown data type ", code, " in ", storage);
    const FrameFormat format{extent_, types[static_cast<int>(code) - 2]};
    const std::size_t row_bytes = extent_.width * size_of(format.type);
    require(file_->size_of(images[0]) == row_bytes * extent_.height, path_.string(), ": ", images[0],
            " is not an image of ", format);
    // A folder may have thousands of files with one image each, which must not all stay open.
    const std::shared_ptr<CompoundFile> kept = images.size() > 1 ? file_ : nullptr;
    const auto read = [=, path = path_](int index, int first_row, const Image& rows) {
      const auto file = kept ? kept : std::make_shared<CompoundFile>(path);
      if (!file->read(images[index], first_row * row_bytes, rows.data(), rows.bytes()))
        throw damaged_frame(path, index, images[index], " ends too soon");
    };
    std::vector<double> exposures = file_->numbers<float>(info + "/ExpTimes", images.size());
    exposures.resize(images.size(), file_->first<float>(storage + "/ExpTime"));
    return labelled(make_row_source(static_cast<int>(images.size()), format, read),
                    [exposures](int index, FrameLabel& label) {
                      if (exposures[index] > 0) label.exposure_s = exposures[index];
                    });
  }

  void read_references() {
    std::string storage = "MultiReferenceData";
    std::vector<std::string> images =
        streams(most_frames, [&](int i) { return concat(storage, "/Image", i + 1); });
    if (images.empty()) {
      storage = "ReferenceData";
      images = streams(1, [&](int) { return storage + "/Image"; });
    }
    if (images.empty()) return;
    const SharedSource flats = frames_in(images, storage, storage + "/ImageInfo");
    result_.scan.flats = {{named(flats, concat(path_, ":", storage)), 0}};
    result_.findings.push_back(concat("the ", counted(flats->frames(), "stored reference"), " as flats"));
  }

  void read_geometry() {
    const int frames = result_.stored->frames();
    take_angles(result_, file_->numbers<float>("ImageInfo/Angles", frames),
                concat(path_, ":ImageInfo/Angles"));
    Acquisition& found = result_.acquisition;
    if (const double energy = file_->first<float>("ImageInfo/Energy"); energy > 0)
      found.energy = energy * units::eV;
    const double source = std::abs(file_->first<float>("ImageInfo/StoRADistance"));
    const double detector = std::abs(file_->first<float>("ImageInfo/DtoRADistance"));
    // A microscope with a zone plate has no cone, and writes 1 for both.
    const bool is_cone = source > 0 && detector > 0 && (source != 1 || detector != 1);
    if (is_cone) {
      found.source_distance = source * units::mm;
      found.distance = detector * units::mm;
    }
    // The file has the pixel at the sample.
    const Length pixel =
        file_->first<float>("ImageInfo/PixelSize") * (is_cone ? 1 + detector / source : 1) * units::um;
    if (pixel.value() > 0) found.pixel_size = {pixel, pixel};
    double shift = 0;
    for (const char* stream : {"Alignment/X-Shifts", "Alignment/Y-Shifts"}) {
      for (const double own : file_->numbers<float>(stream, frames)) shift = std::max(shift, std::abs(own));
    }
    if (shift > 0)
      result_.findings.push_back(
          concat("alignment shifts of up to ", format_number(shift, 3), " pixels, which are not applied"));
  }

  Path path_;
  std::shared_ptr<CompoundFile> file_;
  Extent extent_;
  Recording result_;
};

}  // namespace

Recording open_zeiss(const Path& path) { return ZeissReader(path).read(); }

}  // namespace phaseline::io
