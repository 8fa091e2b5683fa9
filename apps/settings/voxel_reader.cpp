// The keys of the shape `voxels`: a volume of labels, of the density of one material, or of δ and β.
#include <cmath>
#include <numeric>

#include "apps/settings/sections.hpp"
#include "apps/settings/types.hpp"
#include "apps/settings/volume_file.hpp"

namespace phaseline::app {
namespace {

bool is_label(float value) { return value >= 0 && value <= 65535 && value == std::floor(value); }

double sum_of(const Image& volume) {
  const auto values = volume.pixels<float>();
  return std::accumulate(values.begin(), values.end(), 0.0);
}

void multiply(const Image& volume, double factor) {
  for (float& value : volume.pixels<float>()) value = static_cast<float>(value * factor);
}

Energy beam_energy(const Field& body) {
  return mean_energy(source_section().read(body.root()["source"]).source.spectrum);
}

void check_energy(const Field& name, const std::string& recorded) {
  const Energy own = name.explain([&] { return parse_quantity<Energy>(recorded); });
  if (std::abs(in(own, beam_energy(name)) - 1) <= 0.005) return;
  name.fail("its values hold at ", to_text(own, 4), ", and the source has ", to_text(beam_energy(name), 4),
            "; for another energy, use the volume of a material's fraction");
}

class VoxelReader final : public ShapeReader {
 public:
  Options options() override {
    const Form stack = path_form();
    const Type<Values> values = one_of<Values>(
        {{"labels", Values::labels}, {"fraction", Values::fraction}, {"density", Values::density}});
    const Type<VolumeLayout> layout = one_of<VolumeLayout>({{"along_beam", VolumeLayout::along_beam},
                                                            {"reconstruction", VolumeLayout::reconstruction},
                                                            {"slices", VolumeLayout::slices}});
    return {
        {"file", stack, nullptr, "A stack of labels, or of how much of the material there is"},
        {"voxel_size", voxel_size_, box_size(), "The sides of a voxel, if the file does not say"},
        {"labels", dictionary_form(text().form), nullptr, "A material for each label"},
        {"values", values_, values, "What the file holds; a density is in g/cm3"},
        {"scale", scale_, number(positive), "A factor on its fractions or densities"},
        {"delta", stack, nullptr, "In place of the file: a stack of delta"},
        {"beta", stack, nullptr, "A stack of beta"},
        {"mu", stack, nullptr, "Or one of mu, in 1/cm"},
        {"delta_beta", delta_beta_, number(positive), "With only one of those stacks, it gives the other"},
        {"layout", layout_, layout, "How the frames lie; phaseline's own volumes need none"}};
  }

  std::vector<Piece> make(const Field& body) override {
    for (const char* key : {"delta", "beta", "mu", "delta_beta"}) {
      for (const char* other : {"file", "material", "labels", "values", "scale"})
        body.allow_one_of({other, key});
    }
    if (body["delta"] || body["beta"] || body["mu"]) return of_constants(body);
    if (!body["file"])
      body["file"].fail("is missing (a stack of labels or fractions; or give delta, beta or mu)");
    body.allow_one_of({"labels", "material"});
    const Image volume = read(body, "file");
    const bool is_whole =
        std::ranges::all_of(volume.pixels<float>(), [](float v) { return v == std::floor(v); });
    const Values usual = is_whole || body["labels"] ? Values::labels : Values::fraction;
    if (values_.value_or(usual) != Values::labels) return {graded(body, volume)};
    if (scale_) body["scale"].fail("has no effect on labels; add 'values: fraction' or 'values: density'");
    return labelled(body, volume);
  }

 private:
  enum class Values { labels, fraction, density };

  Image read(const Field& body, const std::string& key) {
    const Field name = body[key];
    const VolumeFile file(name, layout_);
    const io::Recording& stated = file.recording();
    const bool is_constant = std::ranges::count(Words{"delta", "beta", "mu"}, stated.quantity) > 0;
    if (is_constant && stated.quantity != key)
      name.fail("holds ", stated.quantity, "; name it under the key '", stated.quantity, "'");
    if (key != "file" && stated.quantity == "fraction")
      name.fail("holds fractions; name it under 'file', with its material");
    if (values_ == Values::density && stated.quantity == "fraction")
      name.fail("holds fractions, not densities");
    if (key == "mu" && is_constant && stated.unit != "1/cm")
      name.fail("is not in 1/cm; reconstruct it with its pixel size");
    if (is_constant && !stated.history.energy.empty()) check_energy(name, stated.history.energy);
    if (!voxel_size_) voxel_size_ = file.voxel_size();
    if (!voxel_size_ && name.is_array() && !layout_)
      body["voxel_size"].fail(
          "is missing; and if the array comes from reconstruct, so is 'layout: reconstruction'");
    if (!voxel_size_) body["voxel_size"].fail("is missing, and the file does not say");
    Image volume = file.read();
    if (sum_of(volume) < 0) {
      body.reading().notes.push_back(name.file_name() +
                                     " is negative on the whole, which no matter is; "
                                     "check its sign, and that it is not in Hounsfield units");
    }
    return volume;
  }

  [[nodiscard]] Voxels of_fractions(const Image& volume) const {
    return {.voxel_size = voxel_size_.value_or(Point{}), .fractions = volume};
  }

  /// One body for each label. With `material`, that is all labels but 0.
  [[nodiscard]] std::vector<Piece> labelled(const Field& body, const Image& volume) const {
    Voxels voxels{Image(volume.extent(), PixelType::uint16, volume.frames()), voxel_size_.value_or(Point{})};
    std::vector<bool> unnamed(1 << 16);
    const bool is_one_material = static_cast<bool>(body["material"]);
    std::ranges::transform(volume.pixels<float>(), voxels.labels.data<std::uint16_t>(), [&](float value) {
      if (!is_label(value))
        body["file"].fail("holds ", value, ", but labels are whole numbers from 0 to 65535");
      const auto label = static_cast<std::uint16_t>(value);
      unnamed[label] = label != 0;
      return is_one_material ? std::min<std::uint16_t>(label, 1) : label;
    });
    if (is_one_material) {
      if (const auto levels = std::count(unnamed.begin(), unnamed.end(), true); levels > 16 && !values_) {
        body.reading().notes.push_back(concat(body["file"].file_name(), " has ", levels,
                                              " levels above 0, and all count as solid; ",
                                              "for a graded density add 'values: fraction' and a scale"));
      }
      return {{voxels, body["material"]}};
    }

    const Field labels = body["labels"];
    if (!labels.is_map()) labels.fail("expected a material for each label, such as {1: water, 2: bone}");
    std::vector<Piece> pieces;
    for (const Field& material : labels.entries()) {
      const auto label = to_integer(material.node().key);
      if (!label || *label < 0 || *label > 65535) material.fail("a label is a whole number from 0 to 65535");
      unnamed[*label] = false;
      voxels.label = static_cast<int>(*label);
      if (!material.is("none")) pieces.push_back({voxels, material});
    }
    if (const auto left = std::find(unnamed.begin(), unnamed.end(), true); left != unnamed.end())
      labels.fail("the volume has voxels of label ", left - unnamed.begin(),
                  "; give it a material, or 'none'");
    return pieces;
  }

  [[nodiscard]] Piece graded(const Field& body, const Image& volume) const {
    const Field name = body["material"];
    if (!name) name.fail("is missing (a volume of fractions or densities is of one material)");
    double factor = scale_.value_or(1);
    if (values_ == Values::density) {
      const std::optional<Density> own = material().read(name).density();
      if (!own) name.fail("has no density to compare the volume's with; use 'values: fraction'");
      factor /= in(*own, units::g_per_cm3);
    }
    multiply(volume, factor);
    if (const float most = std::ranges::max(volume.pixels<float>()); most > 3) {
      body.reading().notes.push_back(concat(body["file"].file_name(), " holds up to ", format_number(most, 3),
                                            " times the density of ", name.text(),
                                            "; if that is not meant, give it a scale"));
    }
    return {of_fractions(volume), name};
  }

  /// A material with the volume's greatest value times `unit`, and the volume as fractions of that.
  [[nodiscard]] Piece normalised(const Field& name, const Image& volume, OpticalConstants unit,
                                 std::string label) const {
    const auto [least, greatest] = std::ranges::minmax(volume.pixels<float>());
    const double most = std::max(greatest, -least);
    if (most > 0) multiply(volume, 1 / most);
    if (most * std::max(unit.delta, unit.beta) > 0.01)
      name.fail("gives a delta or beta of up to ", format_number(most * std::max(unit.delta, unit.beta), 3),
                "; they are small, such as 1.2e-6");
    return {of_fractions(volume),
            NamedMaterial{std::move(label), Material::from_constants({most * unit.delta, most * unit.beta})}};
  }

  std::vector<Piece> of_constants(const Field& body) {
    body.allow_one_of({"beta", "mu"});
    if (body["inside"])
      body["inside"].fail("a volume of delta and beta does not say how much of a host it displaces");
    const std::string absorbing = body["mu"] ? "mu" : "beta";
    const bool has_both = body["delta"] && body[absorbing];
    if (has_both && delta_beta_) body["delta_beta"].fail("has no effect with both delta and ", absorbing);
    if (!has_both && !delta_beta_)
      body["delta_beta"].fail("is missing (or give stacks of both delta and beta or mu)");
    const double beta = body["mu"] ? 1 / (attenuation_coefficient(1, beam_energy(body)) * units::cm) : 1;
    const std::string name = body["name"] ? body["name"].text() : "volume";
    if (delta_beta_ && body["delta"])
      return {normalised(body["delta"], read(body, "delta"), {1, 1 / *delta_beta_}, "densest of " + name)};
    if (delta_beta_)
      return {normalised(body[absorbing], read(body, absorbing), {beta * *delta_beta_, beta},
                         "densest of " + name)};

    const Image deltas = read(body, "delta");
    const Image betas = read(body, absorbing);
    if (betas.extent() != deltas.extent() || betas.frames() != deltas.frames())
      body[absorbing].fail("has not as many voxels as the stack of delta");
    const double all_delta = std::abs(sum_of(deltas));
    if (all_delta > 0 && beta * std::abs(sum_of(betas)) > all_delta)
      body.reading().notes.push_back("beta exceeds delta in " + body["delta"].file_name() +
                                     "; are the stacks swapped?");
    return {normalised(body["delta"], deltas, {1, 0}, "delta of " + name),
            normalised(body[absorbing], betas, {0, beta}, "beta of " + name)};
  }

  std::optional<Point> voxel_size_;
  std::optional<Values> values_;
  std::optional<double> scale_;
  std::optional<double> delta_beta_;
  std::optional<VolumeLayout> layout_;
};

}  // namespace

std::unique_ptr<ShapeReader> make_voxel_reader() { return std::make_unique<VoxelReader>(); }

}  // namespace phaseline::app
