#include "core/passes.hpp"

#include "core/kernels/image_kernels.hpp"

namespace phaseline {

void paste(Backend& backend, const Image& in, const Image& out, const PasteOptions& options) {
  const Region from = options.from.value_or(Region{{}, in.extent()});
  // A complex image is a real one of twice the width.
  const int parts = is_complex(in.type()) ? 2 : 1;
  with_real(precision_for(in.type()), [&]<class Real>(Real) {
    backend.launch(kernels::Paste<Real>{.in = in.data<Real>(),
                                        .in_extent = {parts * in.width(), in.height()},
                                        .from = {parts * from.origin.x, from.origin.y},
                                        .out = out.data<Real>(),
                                        .out_extent = {parts * out.width(), out.height()},
                                        .origin = {parts * options.to.x, options.to.y},
                                        .weight = static_cast<Real>(options.weight),
                                        .add = options.add},
                   {parts * from.extent.width, from.extent.height}, in.frames());
  });
}

void multiply_separable(Backend& backend, const Image& wave, const Image& along_x, const Image& along_y) {
  with_real(precision_for(wave.type()), [&]<class Real>(Real) {
    using Complex = kernels::Complex<Real>;
    backend.launch(kernels::MultiplySeparable<Real>{wave.data<Complex>(), wave.extent(),
                                                    along_x.data<Complex>(), along_y.data<Complex>()},
                   wave.extent(), wave.frames());
  });
}

}  // namespace phaseline
