#include "core/io/formats.hpp"

#include "core/error.hpp"
#include "core/io/arrays.hpp"
#include "core/io/edf.hpp"
#include "core/io/png.hpp"
#include "core/io/stream.hpp"
#include "core/io/tiff.hpp"
#include "core/io/zeiss.hpp"

namespace phaseline::io {
namespace {

using Extensions = std::vector<std::string>;

struct FileFormat {
  std::string name;
  /// Of the files that are taken from a folder.
  Extensions extensions;
  /// From a file's first bytes, unpacked if it is gzipped.
  bool (*recognises)(std::string_view start);
  bool may_be_gzipped = false;
  /// If true, the extension is enough, because the signature may come after a block of anything.
  bool has_user_block = false;
  bool is_for_pictures = false;
  /// Its files are the frames of a folder only if that has none of another format.
  bool is_secondary = false;
  /// A format has one of these two readers.
  Recording (*open)(const Path&) = nullptr;
  Recording (*open_datasets)(const Path&, const Hdf5Paths&) = nullptr;
  bool (*is_own)(const Path&) = nullptr;
  Extensions output_extensions;
  std::vector<StackWriter> writers;
};

bool has_extension(const Path& path, const Extensions& extensions) {
  const std::string name = lowercase(path.filename().string());
  return std::ranges::any_of(extensions,
                             [&](const std::string& extension) { return name.ends_with(extension); });
}

bool has_at(std::string_view start, std::size_t offset, std::string_view mark) {
  return start.size() > offset && start.substr(offset).starts_with(mark);
}

bool is_nifti(std::string_view start) {
  return has_at(start, 344, "n+1") || has_at(start, 344, "ni1") || has_at(start, 4, "n+2");
}

/// Throws InputError, with a way on, for a format that is known but not read.
void refuse_other_formats(std::string_view start, const Path& path) {
  struct Other {
    std::size_t offset;
    std::string_view mark;
    const char* name;
    const char* way_on;
  };
  constexpr const char* by_fiji = "Fiji saves it as TIFF";
  static const std::array others{
      Other{128, "DICM", "DICOM", by_fiji},
      Other{0, "SIMPLE  =", "FITS", by_fiji},
      Other{0, "###CBF", "CBF", "fabio-convert turns it into EDF or TIFF"},
      Other{0, "\xff\xd8\xff", "JPEG", by_fiji},
      Other{0, "MATLAB 5", "MATLAB's before version 7.3", "save it again with -v7.3"},
      Other{0, "\x0e\x03\x13\x01", "HDF4", "h4toh5 turns it into HDF5"},
      Other{0, "PK\x03\x04", "ZIP (as .npz is)", "unzip it"}};
  for (const Other& other : others) {
    require(!has_at(start, other.offset, other.mark), path.string(), " is in the format ", other.name,
            ", which phaseline does not read; ", other.way_on);
  }
}

/// A file belongs to the first that recognises it.
const std::vector<FileFormat>& file_formats() {
  static const std::vector<FileFormat> formats{
      {.name = "TIFF",
       .extensions = {".tif", ".tiff", ".btf", ".tf8"},
       .recognises =
           [](std::string_view start) { return start.starts_with("II") || start.starts_with("MM"); },
       .open = open_tiff,
       .is_own = is_own_tiff,
       .output_extensions = {".tif", ".tiff"},
       .writers = {{StackForm::tiff, "", ".tif", lay_out_tiff}}},
      {.name = "EDF",
       .extensions = {".edf", ".edf.gz"},
       .recognises = [](std::string_view start) { return trim(start).starts_with('{'); },
       .may_be_gzipped = true,
       .open = open_edf},
      {.name = "HDF5",
       .extensions = {".h5", ".hdf5", ".hdf", ".nx", ".nxs"},
       .recognises =
           [](std::string_view start) {
             return start.starts_with("\x89HDF") || start.starts_with("MATLAB 7.3");
           },
       .has_user_block = true,
       .open_datasets = open_hdf5,
       .is_own = is_own_hdf5,
       .output_extensions = {".h5", ".hdf5", ".nx", ".nxs"},
       .writers = {{StackForm::nxtomo, "nxtomo", ".nx", lay_out_nxtomo},
                   {StackForm::dxchange, "dxchange", ".h5", lay_out_dxchange}}},
      {.name = "PNG",
       .extensions = {".png"},
       .recognises = [](std::string_view start) { return start.starts_with("\x89PNG"); },
       .is_for_pictures = true,
       .open = open_png,
       .is_own = is_own_png},
      {.name = "Zeiss",
       .extensions = {".txrm", ".xrm", ".txm"},
       .recognises = [](std::string_view start) { return start.starts_with("\xd0\xcf\x11\xe0"); },
       .is_secondary = true,
       .open = open_zeiss},
      {.name = "NumPy",
       .extensions = {".npy"},
       .recognises = [](std::string_view start) { return start.starts_with("\x93NUMPY"); },
       .is_secondary = true,
       .open = open_npy},
      {.name = "NRRD",
       .extensions = {".nrrd", ".nhdr"},
       .recognises = [](std::string_view start) { return start.starts_with("NRRD000"); },
       .is_secondary = true,
       .open = open_nrrd},
      {.name = "MetaImage",
       .extensions = {".mha", ".mhd"},
       .recognises = [](std::string_view start) { return start.find("NDims") != std::string_view::npos; },
       .is_secondary = true,
       .open = open_metaimage},
      {.name = "NIfTI",
       .extensions = {".nii", ".nii.gz"},
       .recognises = is_nifti,
       .may_be_gzipped = true,
       .is_secondary = true,
       .open = open_nifti}};
  return formats;
}

/// Null if there is none.
const FileFormat* format_by_name(const Path& path) {
  for (const FileFormat& format : file_formats()) {
    if (has_extension(path, format.extensions)) return &format;
  }
  return nullptr;
}

/// Null if there is none.
const FileFormat* format_by_content(const Path& path) {
  const Stream stream(path);
  const std::string start = on_frame(path, 0, [&] { return stream.peek(512); });
  if (start.size() < 8) throw damaged_frame(path, 0, "the file has only ", start.size(), " bytes");
  for (const FileFormat& format : file_formats()) {
    if (!format.recognises(start)) continue;
    require(format.may_be_gzipped || !stream.is_packed(), path.string(), " is gzipped ", format.name,
            "; gunzip it");
    return &format;
  }
  refuse_other_formats(start, path);
  const FileFormat* named = format_by_name(path);
  return named && named->has_user_block ? named : nullptr;
}

}  // namespace

std::vector<StackWriter> stack_writers() {
  std::vector<StackWriter> writers;
  for (const FileFormat& format : file_formats())
    std::ranges::copy(format.writers, std::back_inserter(writers));
  return writers;
}

std::optional<StackForm> stack_form_for(const Path& output, std::string_view writer) {
  for (const FileFormat& format : file_formats()) {
    if (!has_extension(output.extension(), format.output_extensions)) continue;
    const auto found = writer.empty() ? format.writers.begin()
                                      : std::ranges::find(format.writers, writer, &StackWriter::name);
    if (found != format.writers.end()) return found->form;
  }
  return std::nullopt;
}

FrameOffsets lay_out(StackForm form, const Path& path, const StackLayout& layout,
                     const Description& description) {
  for (const StackWriter& writer : stack_writers()) {
    if (writer.form == form) return writer.lay_out(path, layout, description);
  }
  throw std::logic_error("a folder of frames is not laid out");
}

Recording open_file(const Path& path, const Hdf5Paths& paths) {
  if (is_present(path) && !std::filesystem::is_regular_file(path))
    throw InputError(path.string(), " is not a regular file");
  const FileFormat* format = format_by_content(path);
  if (format && format->open_datasets) return format->open_datasets(path, paths);
  if (!(paths.data + paths.image_key + paths.angles).empty())
    throw InputError(path.string(), " is not HDF5, so it has no dataset paths");
  if (!format)
    throw InputError(path.string(), format_by_name(path) ? " is damaged, or is not a " : " is not a ",
                     format_names(),
                     " file; if it is bare pixels, give their size and type, as in --raw 2048x2048:uint16");
  return format->open(path);
}

bool is_own_image(const Path& path) {
  try {
    const FileFormat* format = format_by_content(path);
    return format && format->is_own && format->is_own(path);
  } catch (const InputError&) {
    return false;
  }
}

std::string format_names() {
  std::vector<std::string> names;
  std::ranges::transform(file_formats(), std::back_inserter(names), &FileFormat::name);
  return alternatives(names);
}

bool is_image_name(const Path& path) {
  const std::string name = path.filename().string();
  const bool is_preview =
      name == "preview.png" || has_extension(path, {".tif.png", ".tiff.png", ".nx.png", ".h5.png"});
  const bool is_reduced = has_extension(path, {"_darks.hdf5", "_flats.hdf5"});
  return !name.starts_with('.') && !is_preview && !is_reduced && format_by_name(path);
}

bool is_secondary_name(const Path& path) {
  const FileFormat* format = format_by_name(path);
  return format && format->is_secondary;
}

bool is_picture_name(const Path& path) {
  const FileFormat* format = format_by_name(path);
  return format && format->is_for_pictures;
}

}  // namespace phaseline::io
