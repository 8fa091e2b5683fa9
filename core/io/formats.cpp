#include "core/io/formats.hpp"

#include "core/error.hpp"
#include "core/io/edf.hpp"
#include "core/io/png.hpp"
#include "core/io/tiff.hpp"

namespace phaseline::io {
namespace {

using Extensions = std::vector<std::string>;

struct FileFormat {
  std::string name;
  /// Of the files that are taken from a folder.
  Extensions extensions;
  /// From a file's first bytes.
  bool (*recognises)(std::string_view start, const Path& path);
  /// If true, the extension is enough, because the signature may come after a block of anything.
  bool has_user_block = false;
  bool is_for_pictures = false;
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

/// A file belongs to the first that recognises it.
const std::vector<FileFormat>& file_formats() {
  static const std::vector<FileFormat> formats{
      {.name = "TIFF",
       .extensions = {".tif", ".tiff", ".btf", ".tf8"},
       .recognises = [](std::string_view start,
                        const Path&) { return start.starts_with("II") || start.starts_with("MM"); },
       .open = open_tiff,
       .is_own = is_own_tiff,
       .output_extensions = {".tif", ".tiff"},
       .writers = {{StackForm::tiff, "", ".tif", lay_out_tiff}}},
      {.name = "EDF", .extensions = {".edf", ".edf.gz"}, .recognises = is_edf, .open = open_edf},
      {.name = "HDF5",
       .extensions = {".h5", ".hdf5", ".hdf", ".nx", ".nxs"},
       .recognises = [](std::string_view start, const Path&) { return start.starts_with("\x89HDF"); },
       .has_user_block = true,
       .open_datasets = open_hdf5,
       .is_own = is_own_hdf5,
       .output_extensions = {".h5", ".hdf5", ".nx", ".nxs"},
       .writers = {{StackForm::nxtomo, "nxtomo", ".nx", lay_out_nxtomo},
                   {StackForm::dxchange, "dxchange", ".h5", lay_out_dxchange}}},
      {.name = "PNG",
       .extensions = {".png"},
       .recognises = [](std::string_view start, const Path&) { return start.starts_with("\x89PNG"); },
       .is_for_pictures = true,
       .open = open_png,
       .is_own = is_own_png}};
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
  const File file(path, File::Mode::read);
  std::array<char, 8> start{};
  if (!file.read_at(0, start.data(), start.size()))
    throw InputError(path.string(), ", frame 0 is damaged: the file has only ", file.size(), " bytes");
  for (const FileFormat& format : file_formats()) {
    if (format.recognises({start.data(), start.size()}, path)) return &format;
    if (format.has_user_block && has_extension(path, format.extensions)) return &format;
  }
  return nullptr;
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
  if (!format) throw InputError(path.string(), " is damaged, or is not a ", format_names(), " file");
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
  return !name.starts_with('.') && !is_preview && format_by_name(path);
}

bool is_picture_name(const Path& path) {
  const FileFormat* format = format_by_name(path);
  return format && format->is_for_pictures;
}

}  // namespace phaseline::io
