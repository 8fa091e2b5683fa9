#include <core/backend.hpp>

#include "record.hpp"

using namespace phaseline;

void use_backend(Backend& backend) {
  CHECK(!backend.description().empty() && backend.available_bytes() > 0 && backend.threads() > 0);
  CHECK((backend.device_index() == -1) == (backend.memory() == Memory::host));
  const std::unique_ptr<Backend> queue = backend.fork(1);
  backend.hand_over(queue->stream());

  const Extent extent{8, 6};
  const Image staged = backend.allocate_staging(extent, PixelType::float32, 1);
  const Image image = backend.allocate(extent, PixelType::float32, 1);
  std::ranges::copy(bump(8, 6), staged.data<float>());
  backend.copy(staged, image);
  backend.wait();
  record_image("copy", download(*queue, image));

  const Image spectrum = backend.allocate({5, 6}, PixelType::complex64, 1);
  const std::unique_ptr<Fft> transform = backend.plan_fft(extent, Precision::float32, Fft::Domain::real);
  transform->forward(image, spectrum);
  transform->inverse(spectrum, image);
  record_image("there and back", download(backend, image));

  const Image wave = upload(backend, Image::from(std::vector<std::complex<double>>{{1, 2}, {3, 5}}, {2, 1}));
  backend.plan_fft(wave.extent(), Precision::float64, Fft::Domain::complex)->forward(wave, wave);
  CHECK(download(backend, wave).pixels<std::complex<double>>()[1] == std::complex(-2.0, -3.0));

  const Image table = upload(backend, from_doubles({1, 2, 3, 4}, {2, 2}, Precision::float64));
  backend.accumulate(table);
  record("accumulate", to_doubles(download(backend, table)));
  CHECK(download(backend, upload_table(backend, std::vector<Offset>{{1, 2}})).data<Offset>()->y == 2);
  CHECK(*download(backend, upload_factors(backend, {{3, 5}}, Precision::float32)).data<float>() == 3);
  const DeviceTally tally(backend);
  CHECK(tally.get() != nullptr && tally.read().saturated == 0);
}
