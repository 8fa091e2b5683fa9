#include "physics/retrieval/retriever.hpp"

#include "core/error.hpp"
#include "physics/retrieval/differential/reference.hpp"
#include "physics/retrieval/retrieval_kernels.hpp"

namespace phaseline {
namespace {

/// A scan that only has a size.
Scan blank_scan(Extent extent) {
  return {std::make_shared<MemoryFrames>(Image(nullptr, Memory::host, extent, PixelType::float32, 0))};
}

Extent common_extent(const std::vector<Scan>& scans, const Retrieval& retrieval) {
  require(!scans.empty() && scans.size() == retrieval.geometries.size(),
          "there must be one input for each distance, not ", scans.size(), " for ",
          retrieval.geometries.size());
  const FrameSource& first = *scans.front().projections;
  for (const Scan& scan : scans) {
    const FrameFormat format = scan.projections->format();
    require(format.channels == 1, "the frames are ", format, "; retrieval needs grey values");
    require(format.extent == first.format().extent && scan.projections->frames() == first.frames(),
            "all distances need the same frames, but one has ", first.frames(), " of ", first.format().extent,
            " and another ", scan.projections->frames(), " of ", format.extent);
  }
  return first.format().extent;
}

}  // namespace

RetrievalPlan::RetrievalPlan(Backend& backend, const Retrieval& description, const std::vector<Scan>& scans)
    : RetrievalPlan(backend, description, scans, definition_of(description.method)) {}

RetrievalPlan::RetrievalPlan(Backend& backend, Retrieval description, const std::vector<Scan>& scans,
                             const RetrievalMethod& own)
    : retrieval(std::move(description)), method(&own) {
  const Extent frame = common_extent(scans, retrieval);
  settle_pattern(retrieval, scans[0]);
  validate(retrieval, frame);
  group = own.group(retrieval);
  outputs = own.outputs(retrieval);
  require(retrieval.alignment.smoothing == 0 || !retrieval.alignment.shifts.empty(),
          "shifts can only be smoothed where a whole scan is retrieved or reconstructed in one call");
  filter = padded_grid(retrieval, frame);
  window = filter.window;
  const Extent grid = filter.padding.grid;
  const std::size_t least_bytes = Image::bytes_for(grid, real_type(retrieval.precision), 2);
  if (least_bytes > backend.available_bytes()) {
    throw MemoryError("a padded frame of ", grid, " needs ", format_bytes(static_cast<double>(least_bytes)),
                      ", more than is free on the ", backend.description());
  }
  if (own.differential != nullptr) {
    flat_fields = {take_references(backend, scans[0], retrieval)};
  } else {
    for (const Scan& scan : scans) flat_fields.push_back(flat_field_for(backend, scan, retrieval));
  }
  prepared = own.prepare(backend, retrieval, filter);
  retrieval.pattern.references.clear();
  if (!retrieval.hardening.empty() && !prepared.models_spectrum)
    hardening = tabulate_hardening(backend, retrieval, window);
}

RetrievalPlan::RetrievalPlan(Backend& backend, const Retrieval& description, Extent frame)
    : RetrievalPlan(backend, description,
                    std::vector<Scan>(description.geometries.size(), blank_scan(frame))) {}

int RetrievalPlan::images_from(int frames) const {
  require(frames % group == 0, "the method ", method->name, " takes ", group,
          " frames at a time, and there are ", frames);
  return frames / group * static_cast<int>(outputs.size());
}

FlatField flat_field_for(Backend& backend, const Scan& scan, const Retrieval& retrieval) {
  std::vector<double> host_gain;
  if (definition_of(retrieval.method).takes_host) {
    host_gain = inverse_host_transmission(retrieval);
    host_gain.resize(scan.projections->format().extent.area(), host_gain[0]);
  }
  return {backend, scan, retrieval.corrections, retrieval.precision, host_gain};
}

Retriever::Retriever(Backend& queue, const RetrievalPlan& plan, int batch, Observer* observer)
    : queue_(&queue),
      plan_(&plan),
      corrector_(queue, {.frame = plan.filter.frame,
                         .precision = plan.retrieval.precision,
                         .geometries = plan.retrieval.geometries,
                         .flat_fields = plan.flat_fields,
                         .corrections = plan.retrieval.corrections,
                         .needs = plan.prepared.needs,
                         .group = plan.group,
                         .shifts = plan.retrieval.alignment.shifts}),
      solver_(plan.prepared.make_solver(queue, corrector_.takes_batches() ? batch : 1)) {
  solver_->heed(observer);
  if (plan.prepared.gives_attenuation) converted_.emplace(queue);
}

void Retriever::run(const std::vector<Image>& frames, int first, const Image& out) {
  require(std::ssize(frames) == plan_->inputs(), "expected frames from ",
          counted(plan_->inputs(), "distance"));
  for (const Image& input : frames) input.require(queue_->memory(), plan_->filter.frame, input.type());
  out.require(queue_->memory(), plan_->window.extent, real_type(plan_->retrieval.precision));
  require(out.frames() == plan_->images_from(frames[0].frames()), counted(frames[0].frames(), "frame"),
          " do not make ", counted(out.frames(), "image"));

  if (out.frames() == 0) return;
  if (corrector_.takes_batches()) {
    solver_->run(corrector_.run(frames, first), out);
  } else {
    const int group = plan_->group;
    const auto corrected = [&](int index) {
      std::vector<Image> part(frames.size());
      std::ranges::transform(frames, part.begin(),
                             [&](const Image& input) { return input.slice(index * group, group); });
      return corrector_.run(part, first + index * group);
    };
    solver_->run_in_turn(corrected, frames[0].frames() / group, out);
  }
  if (!converted_) return;
  const int outputs = static_cast<int>(plan_->outputs.size());
  const int run = outputs == 1 ? out.frames() : 1;
  for (int image = 0; image < out.frames(); image += run * outputs) {
    queue_->launch<kernels::Linearise>(
        out.slice(image, run), plan_->hardening.table, plan_->hardening.rows, output_scale(plan_->retrieval),
        plan_->retrieval.output_quantity() == Quantity::transmission, converted_->get());
  }
}

void Retriever::run_from_host(const std::vector<Image>& frames, int first, const Image& out) {
  const auto resident = [&](const Image& host, Image& buffer) {
    if (queue_->memory() == Memory::host) return host;
    if (buffer.extent() != host.extent() || buffer.type() != host.type())
      buffer = queue_->allocate(host.extent(), host.type(), host.frames());
    return buffer;
  };
  const int group = plan_->group;
  uploaded_.resize(frames.size());
  for (int from = 0; plan_->images_from(from) < out.frames(); from += group) {
    std::vector<Image> inputs(frames.size());
    for (std::size_t input = 0; input < frames.size(); ++input) {
      inputs[input] = resident(frames[input].slice(from, group), uploaded_[input]);
      queue_->copy(frames[input].slice(from, group), inputs[input]);
    }
    const Image host = out.slice(plan_->images_from(from), plan_->images_from(group));
    const Image result = resident(host, result_);
    run(inputs, first + from, result);
    queue_->copy(result, host);
  }
  queue_->wait();
}

kernels::Tally Retriever::tally() const {
  // The range is that of the last stage.
  kernels::Tally total = converted_ ? converted_->read() : solver_->tally();
  if (converted_) total.include_counts(solver_->tally());
  total.include_counts(corrector_.tally());
  return total;
}

}  // namespace phaseline
