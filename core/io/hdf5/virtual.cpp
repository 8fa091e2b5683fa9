// A virtual dataset, read from its sources. The library would hold them all open, and give zeros for what
// they lack.
#include <cstring>
#include <map>

#include "core/io/hdf5/selection.hpp"

namespace phaseline::io::hdf5 {
namespace {

/// Where the library would look for it.
Path find_source_file(const Path& own, const std::string& written) {
  if (written == ".") return own;
  std::vector<Path> places{own.parent_path() / written};
  const char* prefixes = std::getenv("HDF5_VDS_PREFIX");
  for (const std::string& prefix : split(prefixes != nullptr ? prefixes : "", ':')) {
    if (!prefix.empty())
      places.push_back(
          replace_all(prefix, "${ORIGIN}", std::filesystem::absolute(own).parent_path().string()) /
          Path(written).relative_path());
  }
  places.insert(places.end(), {own.parent_path() / Path(written).filename(), written,
                               std::filesystem::canonical(own).parent_path() / written});
  const auto found = std::ranges::find_if(places, is_present);
  return found != places.end() ? *found : places[0];
}

class VirtualArray final : public Array {
 public:
  VirtualArray(Dataset own, const Handle& handle, const Handle& properties, Findings findings)
      : Array(std::move(own)), name_(concat(dataset().file, ":", dataset().path)) {
    std::size_t count = 0;
    require(++findings.depth <= 8 && H5Pget_virtual_count(properties, &count) >= 0, name_,
            " is a damaged virtual dataset");
    Sources sources;
    for (std::size_t index = 0; index < count; ++index) add_mappings(properties, index, sources, findings);
    if (needs_library_) {
      findings.notes.push_back(
          name_ +
          " is mapped in an irregular way, so a part of it that was never written cannot be told from zeros");
      return;
    }
    read_fill_value(handle, properties);
    const std::size_t frames = frame_axis();
    for (const hsize_t frame : {hsize_t{0}, dataset().sizes[frames] / 2, dataset().sizes[frames] - 1}) {
      Index at{};
      at[frames] = frame;
      usual_pixels_ = std::max(usual_pixels_, pixels_in(mappings_of_frame(at)));
    }
    const hsize_t area = dataset().sizes[row_axis()] * dataset().sizes[3];
    if (usual_pixels_ >= area ||
        std::ranges::any_of(fill_, [](std::byte part) { return part != std::byte{}; }))
      return;
    // Gaps between a detector's modules are narrow.
    const std::string gaps =
        concat(name_, " maps no source to ", area - usual_pixels_, " of the ", area, " pixels of a frame");
    require(4 * usual_pixels_ >= 3 * area, gaps, ", so they were never written");
    findings.notes.push_back(gaps + ", which read as 0; --mask fills them from their neighbours");
  }

  void read(const Box& box, std::byte* out) const override {
    if (needs_library_) return dataset().read_by_library(box, out);
    const std::vector<const Mapping*> mappings = mappings_of_frame(box.start);
    const hsize_t pixels = pixels_in(mappings);
    require(pixels > 0 && pixels >= usual_pixels_, pixels > 0 ? "a part of it" : "it",
            " was never written: no source is mapped there");
    if (pixels < dataset().sizes[row_axis()] * dataset().sizes[3]) {
      const std::size_t element = size_of(dataset().type);
      for (hsize_t i = 0; i < box.size(); ++i) std::memcpy(out + i * element, fill_.data(), element);
    }
    for (const Mapping* mapping : mappings) read_from(*mapping, box, out);
  }

 private:
  using Sources = std::map<std::pair<std::string, std::string>, SharedArray>;

  struct Mapping {
    Selection here;
    Selection there;
    SharedArray source;
  };

  [[nodiscard]] std::size_t row_axis() const { return static_cast<std::size_t>(dataset().row_axis); }
  [[nodiscard]] std::size_t frame_axis() const { return 3 - row_axis(); }

  SharedArray open_source(const std::string& file, const std::string& path, Sources& sources,
                          Findings findings) const {
    SharedArray& source = sources[{file, path}];
    if (source) return source;
    const Path place = find_source_file(dataset().real_file, file);
    const std::string taken = concat(name_, " takes frames from ", path, " in the file ", file);
    require(is_present(place), taken, ", which is missing or cannot be read");
    try {
      const Reader reader(place);
      const bool is_alike = std::ssize(reader.shape(path)) == dataset().rank;
      source = open_array(reader, path, is_alike ? dataset().row_axis : RowAxis::projections, findings);
      findings.files.merge(reader.files());
    } catch (const InputError& error) {
      throw InputError(taken, ", but ", error.what());
    }
    return source;
  }

  /// A name with %b stands for one source for each block.
  void add_mappings(const Handle& properties, std::size_t index, Sources& sources, Findings findings) {
    const std::string file = fetch_name(H5Pget_virtual_filename, hid_t{properties}, index);
    const std::string path = fetch_name(H5Pget_virtual_dsetname, hid_t{properties}, index);
    const Handle source_space = H5Pget_virtual_srcspace(properties, index);
    const auto whole = Selection::of(Handle(H5Pget_virtual_vspace(properties, index)), dataset().sizes);
    const bool is_pattern = replace_all(file + path, "%%", "").find("%b") != std::string::npos;
    if (is_pattern && !(whole && whole->unlimited_axis)) {
      needs_library_ = true;
      return;
    }
    for (hsize_t block = 0; block < (is_pattern ? whole->axes[*whole->unlimited_axis].blocks : 1); ++block) {
      const auto named_for = [&](const std::string& name) {
        return replace_all(replace_all(replace_all(name, "%%", "\n"), "%b", concat(block)), "\n", "%");
      };
      const SharedArray source = open_source(named_for(file), named_for(path), sources, findings);
      const auto there = Selection::of(source_space, source->dataset().sizes);
      if (!whole || !there || whole->columns() != there->columns()) {
        needs_library_ = true;
        continue;
      }
      Selection here = *whole;
      if (is_pattern) {
        Selection::Axis& axis = here.axes[*here.unlimited_axis];
        axis.start += block * axis.stride;
        axis.blocks = 1;
      }
      mappings_.push_back({here, *there, source});
    }
  }

  void read_fill_value(const Handle& handle, const Handle& properties) {
    const Handle native = H5Tget_native_type(Handle(H5Dget_type(handle)), H5T_DIR_ASCEND);
    if (H5Tget_size(native) == size_of(dataset().type)) H5Pget_fill_value(properties, native, fill_.data());
  }

  [[nodiscard]] std::vector<const Mapping*> mappings_of_frame(const Index& at) const {
    std::vector<const Mapping*> found;
    const std::size_t frames = frame_axis();
    for (const Mapping& mapping : mappings_) {
      if (mapping.here.axes[frames].number_of(at[frames]) && mapping.here.axes[0].number_of(at[0]))
        found.push_back(&mapping);
    }
    return found;
  }

  [[nodiscard]] hsize_t pixels_in(const std::vector<const Mapping*>& mappings) const {
    hsize_t pixels = 0;
    for (const Mapping* mapping : mappings)
      pixels += mapping->here.axes[row_axis()].size() * mapping->here.columns();
    return std::min(pixels, dataset().sizes[row_axis()] * dataset().sizes[3]);
  }

  /// Rows that follow one another on both sides are read together.
  void read_from(const Mapping& mapping, const Box& box, std::byte* out) const {
    const Dataset& source = mapping.source->dataset();
    const auto source_rows = static_cast<std::size_t>(source.row_axis);
    const hsize_t left = std::max(box.start[3], mapping.here.axes[3].start);
    const hsize_t right =
        std::min(box.start[3] + box.count[3], mapping.here.axes[3].start + mapping.here.columns());
    if (left >= right) return;
    std::vector<std::pair<Box, Box>> runs;
    for (hsize_t y = 0; y < box.count[row_axis()]; ++y) {
      Index here = box.start;
      here[row_axis()] += y;
      here[3] = left;
      const auto row = mapping.here.row_number(here);
      if (!row) continue;
      std::optional<Index> there = mapping.there.row_at(*row);
      if (there) (*there)[3] += left - mapping.here.axes[3].start;
      const Index one_row{1, 1, 1, right - left};
      if (!there || Box{*there, one_row}.overlap({{}, source.sizes}).size() != right - left)
        throw InputError("it was never written: its source ", source.file, ":", source.path,
                         " ends before it");
      const auto follows = [](const Box& run, Index next, std::size_t axis) {
        next[axis] -= run.count[axis];
        return next == run.start;
      };
      if (!runs.empty() && follows(runs.back().first, here, row_axis()) &&
          follows(runs.back().second, *there, source_rows)) {
        ++runs.back().first.count[row_axis()];
        ++runs.back().second.count[source_rows];
      } else {
        runs.emplace_back(Box{here, one_row}, Box{*there, one_row});
      }
    }
    try {
      for (const auto& [here, there] : runs) read_run(*mapping.source, there, here, box, out);
    } catch (const InputError& error) {
      throw InputError(error.what(), ", in its source ", source.file, ":", source.path);
    }
  }

  void read_run(const Array& source, const Box& there, const Box& here, const Box& box,
                std::byte* out) const {
    const PixelType type = dataset().type;
    if (source.dataset().type == type && here.count[3] == box.count[3])
      return source.read(there, out + box.offset_of(here.start) * size_of(type));
    std::vector<std::byte> elements(std::max(source.dataset().bytes_of(there), dataset().bytes_of(there)));
    source.read(there, elements.data());
    if (source.dataset().type != type) {
      const auto held = lock();
      H5Tconvert(native_type(source.dataset().type), native_type(type), there.size(), elements.data(),
                 nullptr, H5P_DEFAULT);
    }
    copy_overlap(here, from_memory(elements.data()), box, out, size_of(type));
  }

  std::string name_;
  std::vector<Mapping> mappings_;
  bool needs_library_ = false;
  std::array<std::byte, 8> fill_{};
  /// How many pixels of a frame have a source.
  hsize_t usual_pixels_ = 0;
};

}  // namespace

SharedArray open_virtual(Dataset dataset, const Handle& handle, const Handle& properties, Findings findings) {
  return std::make_shared<VirtualArray>(std::move(dataset), handle, properties, findings);
}

}  // namespace phaseline::io::hdf5
