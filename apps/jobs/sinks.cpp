#include "apps/jobs/sinks.hpp"

#include <unistd.h>

#include <cstring>
#include <utility>

#include "core/error.hpp"
#include "core/io/shared_write.hpp"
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
    io::write_tiff(folder_ / target_.file_of(index), frame, target_.description);
  }

 private:
  io::Path folder_;
  StackTarget target_;
};

/// A file that has been laid out, and only lacks its pixels.
class LaidOutFile final : public FrameSink {
 public:
  LaidOutFile(io::Path path, FrameFormat format, io::FrameOffsets offsets)
      : path_(std::move(path)), format_(format), offsets_(std::move(offsets)) {}

  void write(int index, const Image& frame) override {
    frame.require(Memory::host, format_.stored_extent(), format_.type);
    // Closed after each frame, which is when a network file system says whether it was stored.
    io::File file(path_, io::File::Mode::update);
    io::write_shared(file, offsets_.at(index), {frame.data<char>(), frame.frame(0).bytes()});
    file.close();
  }

 private:
  io::Path path_;
  FrameFormat format_;
  io::FrameOffsets offsets_;
};

}  // namespace

std::string StackTarget::file_of(int index) const {
  const auto number_of = [this](int i) { return first_number + i * number_step; };
  return frame_name(prefix, number_of(index), number_of(layout.frames() - 1)) + ".tif";
}

std::optional<StackForm> form_of(const io::Path& output, const std::string& format) {
  std::vector<std::string> names, named_extensions, extensions;
  for (const io::StackWriter& writer : io::stack_writers()) {
    extensions.push_back(writer.usual_extension);
    if (writer.name.empty()) continue;
    names.push_back(writer.name);
    named_extensions.push_back(writer.usual_extension);
  }
  if (!format.empty() && std::ranges::count(names, format) == 0)
    throw InputError("--format: ", quote(format), " is not one of ", join(names, ", "));
  if (const auto form = io::stack_form_for(output, format)) return form;
  require(format.empty(), "--format ", format, " needs an output that ends in ",
          alternatives(named_extensions));
  if (io::is_picture_name(output.extension())) return std::nullopt;
  if (!output.empty() && (!output.has_extension() || std::filesystem::is_directory(output)))
    return StackForm::tiff_folder;
  throw InputError("the output ", quote(output.string()), " must end in ", join(extensions, ", "),
                   " or .png, or in / for a folder");
}

void keep_apart(const io::Path& folder, const std::vector<io::Path>& inputs) {
  io::Path checked;
  for (const io::Path& input : inputs) {
    const io::Path parent = std::filesystem::absolute(input).parent_path();
    if (!io::is_image_name(input) || std::exchange(checked, parent) == parent) continue;
    require(!io::is_same_file(parent, folder), "the output folder ", folder, " holds the input ",
            input.filename(), "; choose another, so that the two stay apart");
  }
}

Destination destination_for(const io::Path& output, std::optional<StackForm> form,
                            const std::vector<io::Path>& inputs,
                            const std::function<bool(const std::string&)>& is_frame,
                            const std::function<std::string(int unit)>& name_of_frame) {
  if (form == StackForm::tiff_folder) {
    keep_apart(output, inputs);
    return {.name = output,
            .is_folder = true,
            .claims =
                [is_frame](const io::Path& entry) {
                  return entry == "preview.png" || (!entry.has_parent_path() && is_frame(entry));
                },
            .preview = "preview.png",
            .inputs = inputs,
            .files_of = [name_of_frame](int unit) { return std::vector<io::Path>{name_of_frame(unit)}; }};
  }
  const std::string name = output.filename().string();
  const std::string preview = form ? name + ".png" : name;
  std::vector<io::Path> entries{name, preview};
  // Those of an earlier transmission would have nabu take the logarithm of whatever replaces it.
  for (const io::Path& file : io::reduced_frame_files(output)) {
    if (form == StackForm::nxtomo && io::is_present(file) && io::is_own_image(file))
      entries.push_back(file.filename());
  }
  const auto claims = [entries](const io::Path& entry) { return std::ranges::count(entries, entry) > 0; };
  return {.name = output, .claims = claims, .preview = preview, .inputs = inputs, .common_files = {name}};
}

void add_files(Destination& destination, std::span<const io::Path> files) {
  destination.common_files.insert(destination.common_files.end(), files.begin(), files.end());
  destination.claims = [all = destination.common_files, before = destination.claims](const io::Path& entry) {
    return before(entry) || std::ranges::count(all, entry) > 0;
  };
}

Destination folder_of(const io::Path& output, const std::vector<io::Path>& entries,
                      const std::vector<io::Path>& inputs) {
  const auto claims = [entries](const io::Path& entry) { return std::ranges::count(entries, entry) > 0; };
  return {.name = output,
          .is_folder = true,
          .claims = claims,
          .preview = entries[0],
          .inputs = inputs,
          .common_files = entries};
}

std::unique_ptr<FrameSink> open_sink(const Staging& staging, const StackTarget& target) {
  const io::Path path = staging.data() / target.entry;
  if (target.form == StackForm::tiff_folder) return std::make_unique<TiffFolder>(path, target);
  std::filesystem::create_directories(path.parent_path());
  io::FrameOffsets offsets = staging.offsets(replace_all(target.entry.string(), "/", "_"), [&] {
    return io::lay_out(target.form, path, target.layout, target.description);
  });
  const FrameFormat format = target.layout.format;
  const std::size_t frame_bytes = Image::bytes_for(format.stored_extent(), format.type, 1);
  require(std::filesystem::exists(path) && std::ssize(offsets) == target.layout.frames() &&
              std::filesystem::file_size(path) >= offsets.back() + frame_bytes,
          "the unfinished ", path, " is missing or damaged; --overwrite without --resume starts again");
  return std::make_unique<LaidOutFile>(path, format, std::move(offsets));
}

bool write_raw(const Image& pixels) {
  for (std::size_t sent = 0; sent < pixels.bytes();) {
    const ssize_t count = write(STDOUT_FILENO, pixels.data<char>() + sent, pixels.bytes() - sent);
    if (count < 0 && errno == EPIPE) return false;
    if (count < 0 && errno != EINTR)
      throw OutputError("cannot write to standard output: ", std::strerror(errno));
    sent += std::max<ssize_t>(count, 0);
  }
  return true;
}

void require_piped_output() {
  require(isatty(STDOUT_FILENO) != 1, "standard output is a terminal; pipe the raw frames somewhere");
}

std::string frame_name(const std::string& prefix, int number, int last) {
  const std::string digits = concat(number);
  const std::size_t width = std::max({least_digits, concat(last).size(), digits.size()});
  return concat(prefix, "_", std::string(width - digits.size(), '0'), digits);
}

bool is_frame_name(const std::string& name, const std::string& prefix) {
  const std::size_t first = prefix.size() + 1;
  return name.starts_with(prefix + "_") && name.ends_with(".tif") &&
         name.size() >= first + least_digits + 4 &&
         name.find_first_not_of("0123456789", first) == name.size() - 4;
}

}  // namespace phaseline::app
