#include "apps/settings/tomography_settings.hpp"

#include <cmath>

#include "apps/settings/sections.hpp"
#include "apps/settings/types.hpp"

namespace phaseline::app {
namespace {

Type<SliceQuantity> slice_quantities() {
  return one_of<SliceQuantity>({{"mu", SliceQuantity::mu},
                                {"delta", SliceQuantity::delta},
                                {"fraction", SliceQuantity::fraction},
                                {"scattering", SliceQuantity::scattering}});
}

/// A list, or a text with a colon or a comma between them.
template <std::size_t Count>
Type<std::array<double, Count>> numbers(const std::string& placeholder) {
  const char separator = placeholder.find(':') != std::string::npos ? ':' : ',';
  const auto read = [placeholder](const Field& field) {
    const Words parts =
        field.parts(!field.is_list() && field.text().find(':') != std::string::npos ? ':' : ',');
    std::array<double, Count> values{};
    for (std::size_t i = 0; i < Count; ++i) {
      const auto value = parts.size() == Count ? to_number(trim(parts[i])) : std::nullopt;
      if (!value) field.fail(quote(join(parts, ",")), " is not ", placeholder, ", in numbers");
      values[i] = *value;
    }
    return values;
  };
  const auto show = [separator](const std::array<double, Count>& values) {
    Words parts(Count);
    std::ranges::transform(values, parts.begin(), number().show);
    return join(parts, std::string(1, separator));
  };
  return {either({text(placeholder).form, list_form(number().form)}), read, show};
}

Rows selection_in(const std::string& text, const Field& field, int count, std::string_view noun) {
  const Words parts = split(text, ':');
  const auto part = [&](std::size_t i, std::int64_t otherwise) {
    if (i >= parts.size() || trim(parts[i]).empty()) return otherwise;
    const auto value = to_integer(parts[i]);
    if (!value || parts.size() > 3)
      field.fail(quote(text), " is not FIRST:END:STEP, such as 100:200 or ::10");
    return *value < 0 && i < 2 ? *value + count : *value;
  };
  const std::int64_t first = part(0, 0);
  const std::int64_t end = std::min<std::int64_t>(parts.size() == 1 ? first + 1 : part(1, count), count);
  const std::int64_t step = std::min<std::int64_t>(part(2, 1), count);
  if (first < 0 || first >= end || step < 1)
    field.fail(quote(text), " selects none of the ", counted(count, noun), ", which count from 0");
  return {static_cast<int>(first), static_cast<int>(kernels::divide_up(end - first, step)),
          static_cast<int>(step)};
}

Options geometry_rows(TomographySettings& settings, int width) {
  Tomography& tomography = settings.tomography;
  const auto series = numbers<3>("FROM:TO:STEP");
  const auto read_series = [&settings, series, width](const Field& field) {
    constexpr int most = 200;
    const auto [from, to, step] = series.read(field);
    const double steps = std::floor((to - from) / step + 1e-6);
    if (!(steps >= (from == to ? 0 : 1) && steps < most))
      field.fail("must go from FROM to TO in up to ", most, " steps, such as 1020:1030:0.5");
    if (std::min(from, to) < 0.5 || std::max(from, to) > width - 1.5)
      field.fail("does not lie within the detector: it must be from 0.5 to ", width - 1.5);
    for (int i = 0; i <= steps; ++i) settings.axis_series.push_back(from + i * step);
  };
  const auto show_series = [&values = settings.axis_series] {
    Words parts(values.size());
    std::ranges::transform(values, parts.begin(), number().show);
    return join(parts, ",");
  };
  Type<std::optional<double>> column = or_word("auto", number());
  column.form.placeholder = "auto|COLUMN";
  return {Option("axis", tomography.axis_px, column,
                 "Where the axis falls, with pixel centres at whole numbers from 0")
              .recorded_as("axis_px", [&tomography] { return number().show(*tomography.axis_px); }),
          Option("axis_series", series.form, read_series,
                 "One slice for each of these columns, TO included, with a report to slide through")
              .recorded_as("axis_series_px", show_series),
          {"axis_tilt", tomography.axis_tilt, quantity<Angle>(),
           "Turn the frames upright by this much, as the summary reports it: 0.2deg"},
          {"tilt", tomography.tilt, quantity<Angle>(), "For laminography: of the axis, towards the beam"},
          {"beam_center", tomography.beam_centre_px, numbers<2>("COLUMN,ROW"),
           "Where a cone's ray is square to the detector; by default the middle"}};
}

Options slice_rows(TomographySettings& settings, int height) {
  Tomography& tomography = settings.tomography;
  const Type<Rows> rows{
      selection_form(), [height](const Field& field) { return read_selection(field, height, "row"); },
      [](Rows chosen) { return concat(chosen.first, ":", chosen.last() + 1, ":", chosen.step); }};
  const auto filters = one_of<RampFilter>({{"ramp", RampFilter::ramp},
                                           {"shepp-logan", RampFilter::shepp_logan},
                                           {"cosine", RampFilter::cosine},
                                           {"hann", RampFilter::hann}});
  const auto types = one_of<PixelType>(
      {{"float32", PixelType::float32}, {"uint16", PixelType::uint16}, {"uint8", PixelType::uint8}});
  const auto limits = numbers<2>("LOW:HIGH");
  kernels::Range& range = settings.storage.range;
  const auto read_range = [&range, limits](const Field& field) {
    const auto [low, high] = limits.read(field);
    range = {static_cast<float>(low), static_cast<float>(high)};
    if (!(range.low < range.high && std::isfinite(range.high - range.low)))
      field.fail("LOW must be below HIGH");
  };
  const Option value_range =
      Option("range", limits.form, read_range,
             "The values of the lowest and the highest level; by default those of the slices")
          .recorded_as("value_range", [&range] {
            return concat(format_number(range.low, 7), ":", format_number(range.high, 7));
          });
  return Options{
             {"rows", tomography.rows, rows,
              "Which slices, counted from 0 and without END; or one number. By default one for each row"},
             {"size", tomography.size, whole(1, 1 << 15), "Their side; by default the whole field of view"},
             {"filter", tomography.filter, filters, "From the sharpest to the least noisy"},
             {"remove_stripes", tomography.remove_stripes, boolean(), "Against rings; it needs no setting"},
             {"direct", tomography.direct, boolean(),
              "Back-project a parallel beam too, as a slow reference"},
             {"dtype", settings.storage.type, types, "Of the stored slices"}} +
         only_if([&settings] { return settings.storage.type != PixelType::float32; },
                 "a dtype of uint16 or uint8", {value_range}) +
         unrecorded({{"quantity", tomography.quantity, slice_quantities(),
                      "Attenuation in 1/cm, the refractive decrement, the share of the material, or dark "
                      "field in 1/cm"},
                     {"memory", settings.memory_gb, number({1e-6, 1e6}),
                      "Gigabytes for a slab; by default a share of what is free"}});
}

Options frame_rows(TomographySettings& settings, int frames) {
  const auto read = [frames](const Field& field) {
    std::set<int> numbers;
    for (const std::string& part : field.parts(',')) {
      const Rows run = selection_in(part, field, frames, "frame");
      for (int i = 0; i < run.count; ++i) numbers.insert(run.at(i));
    }
    return numbers;
  };
  const Type<std::set<int>> runs{
      either({text("N,FIRST:END,...").form, {Form::Kind::whole}, list_form(selection_form())}), read,
      as_runs};
  return {{"skip_frames", settings.skipped, runs, "Frames to leave out, counted from 0 in the input"},
          {"reverse_angles", settings.reverses_angles, boolean(),
           "Change their sign, for a cone that turns the other way"}};
}

Options dense_rows(std::optional<DenseMaterial>& dense, const Spectrum& spectrum) {
  // The density has to be known first.
  const auto density = std::make_shared<std::optional<Density>>();
  const auto read_density = [density](const Field& field) { *density = field.quantity<Density>(positive); };
  const auto read_material = [&dense, density, spectrum](const Field& name) {
    const Material found = material(*density).read(name);
    dense = {name.explain([&] { return effective_beam(spectrum, found); }).constants};
  };
  const auto show_material = [&dense] {
    return dense ? concat(number().show(dense->constants.delta), ",", number().show(dense->constants.beta))
                 : "";
  };
  const auto read_threshold = [&dense](const Field& field) { dense->threshold = field.number({0.01, 1}); };
  return Options{Option("dense_density", quantity<Density>().form, read_density, "Of the dense material")
                     .recorded_as("dense_density", [] { return ""; }),
                 Option("dense_material", material().form, read_material,
                        "Keep this one sharp, and filter only the soft --material around it in full: bone")
                     .recorded_as("dense_delta_and_beta", show_material)} +
         only_if(
             [&dense] { return dense.has_value(); }, "a dense material",
             {Option(
                  "dense_threshold", number({0.01, 1}).form, read_threshold,
                  concat(
                      "The share of the way from the soft to the dense material at which a voxel is dense (",
                      DenseMaterial().threshold, ")"))
                  .recorded_as("dense_threshold", [&dense] { return number().show(dense->threshold); })});
}

Options tomography_options(TomographySettings& settings, Extent detector = {}, int frames = 0,
                           const Spectrum& spectrum = {}) {
  return grouped("Slices", geometry_rows(settings, detector.width) + frame_rows(settings, frames) +
                               slice_rows(settings, detector.height) +
                               dense_rows(settings.tomography.dense, spectrum));
}

}  // namespace

io::Parameters TomographySettings::record() const {
  TomographySettings own = *this;
  io::Parameters list;
  for (const Option& row : tomography_options(own)) {
    if (row.applies && !row.applies()) continue;
    const std::string value = row.record ? row.record() : row.show();
    if (!value.empty()) list.emplace_back(row.record ? row.record_key : row.name, value);
  }
  return list;
}

TomographySettings read_tomography(const Field& section, Extent detector, int frames,
                                   const Spectrum& spectrum) {
  TomographySettings settings;
  read_options(section, tomography_options(settings, detector, frames, spectrum));
  if (section["dense_density"] && !settings.tomography.dense)
    section["dense_density"].fail("has no effect without a dense material");
  return settings;
}

SliceQuantity read_slice_quantity(const Field& section) {
  return section["quantity"] ? slice_quantities().read(section["quantity"]) : Tomography().quantity;
}

Options tomography_arguments(Node& given) {
  TomographySettings defaults;
  return as_arguments(tomography_options(defaults), given);
}

Rows read_selection(const Field& field, int count, std::string_view noun) {
  return selection_in(field.text(), field, count, noun);
}

std::string as_runs(const std::set<int>& numbers) {
  Words runs;
  for (const int first : numbers) {
    if (numbers.contains(first - 1)) continue;
    int end = first + 1;
    while (numbers.contains(end)) ++end;
    runs.push_back(end == first + 1 ? concat(first) : concat(first, ":", end));
  }
  return join(runs, ",");
}

Form selection_form() { return either({text("FIRST:END:STEP").form, {Form::Kind::whole}}); }

std::string slice_name_of(SliceQuantity quantity) {
  return slice_quantities().show(quantity == SliceQuantity::mu_per_pixel ? SliceQuantity::mu : quantity);
}

std::string slice_unit_of(SliceQuantity quantity) {
  if (quantity == SliceQuantity::mu || quantity == SliceQuantity::scattering) return "1/cm";
  return quantity == SliceQuantity::mu_per_pixel ? "1/px" : "";
}

}  // namespace phaseline::app
