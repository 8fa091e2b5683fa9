#include "core/filters/chain.hpp"

#include "core/error.hpp"
#include "core/filters/channel_kernels.hpp"
#include "core/filters/stages.hpp"
#include "core/runtime/workers.hpp"

namespace phaseline {

Planes Chain::planes_after(const FrameFormat& input) const {
  if (is_complex(input.type) || is_complex(output_type.value_or(input.type)))
    throw InputError("filters take and give real pixels, not complex ones");
  Planes planes{input.extent, input.channels};
  for (const Step& step : steps) planes = after_step(step, planes);
  return planes;
}

FrameFormat Chain::output_format(const FrameFormat& input) const {
  const Planes planes = planes_after(input);
  return {planes.extent, output_type.value_or(real_type(precision)), planes.channels};
}

FilterChain::FilterChain(Backend& backend, const Chain& chain, const FrameFormat& input)
    : backend_(&backend), input_(input), output_(chain.output_format(input)), tally_(backend) {
  const Planes first{input.extent, input.channels};
  stages::Site site{&backend, std::max(chain.precision, precision_for(output_.type)), first, first};
  if (is_integer(output_.type) && size_of(output_.type) <= 2) {
    const int sign_bits = name_of(output_.type).starts_with('u') ? 0 : 1;
    site.full_scale = std::ldexp(1, 8 * static_cast<int>(size_of(output_.type)) - sign_bits) - 1;
  }
  const auto add = [&](const std::string& name, stages::Stage stage) {
    if (!links_.empty()) links_.back().result = site.scratch(site.in.extent, site.in.channels);
    links_.push_back({name, std::move(stage)});
    site.in = site.out;
  };
  const auto is_plain = [&](const FrameFormat& format) {
    return format.channels == 1 && format.type == real_type(site.precision);
  };
  std::span<const Step> steps = chain.steps;
  if (!is_plain(input) || steps.empty()) {
    // A first step that picks or mixes channels is done on the way, which spares a pass over all of them.
    const auto* channel = steps.empty() ? nullptr : std::get_if<steps::Channel>(steps.data());
    const bool to_gray =
        !steps.empty() && std::holds_alternative<steps::Gray>(steps[0]) && input.channels >= 3;
    if (channel != nullptr || to_gray) {
      site.out.channels = 1;
      steps = steps.subspan(1);
    }
    const int from = channel != nullptr ? channel->index : 0;
    add("unpack", [&backend, channels = input.channels, from, to_gray](const Image& in, const Image& out) {
      backend.launch<kernels::Unpack>(out, in.data(), in.type(), channels, from, to_gray);
    });
  }
  for (const Step& step : steps) {
    site.out = after_step(step, site.in);
    add(step_names()[step.index()], stages::stage_for(site, step));
  }
  if (!is_plain(output_)) {
    add("pack", [&backend, tally = tally_.get()](const Image& in, const Image& out) {
      backend.launch<kernels::Pack>(in, in.frames(), out.data(), out.type(), tally);
    });
  }
}

void FilterChain::run(const Image& in, const Image& out, Timings* timings) {
  in.require(backend_->memory(), input_.stored_extent(), input_.type);
  out.require(backend_->memory(), output_.stored_extent(), output_.type);
  if (in.frames() != out.frames() || in.data() == out.data())
    throw InputError("a filter needs an output of its own for each frame");
  // A GPU reads and writes four floats at once, and another library's array may start anywhere.
  const auto aligned = [&](const Image& frame, Image& spare) {
    if (frame.memory() == Memory::host || frame.width() % 4 != 0 ||
        std::bit_cast<std::uintptr_t>(frame.data()) % 16 == 0)
      return frame;
    if (spare.empty()) spare = backend_->allocate(frame.extent(), frame.type(), 1);
    return spare;
  };
  for (int frame = 0; frame < in.frames(); ++frame) {
    Image current = aligned(in.frame(frame), aligned_input_);
    backend_->copy(in.frame(frame), current);
    for (const Link& link : links_) {
      const Image next = link.result.empty() ? aligned(out.frame(frame), aligned_output_) : link.result;
      timed(timings, link.name, *backend_, [&] { link.run(current, next); });
      current = next;
    }
    backend_->copy(current, out.frame(frame));
  }
}

Image filter(Backend& backend, const Image& frames, const std::vector<Step>& steps) {
  FilterChain chain(backend, {steps, {}, precision_for(frames.type())}, {frames.extent(), frames.type()});
  const Image in = upload(backend, frames);
  Image out = backend.allocate(chain.output_format().extent, chain.output_format().type, frames.frames());
  chain.run(in, out);
  backend.wait();
  return out;
}

}  // namespace phaseline
