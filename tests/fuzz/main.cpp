// libFuzzer's entry points. PHASELINE_FUZZ_TARGET names the parser, and the last argument is the corpus
// folder.
#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "core/io/file.hpp"
#include "core/text.hpp"
#include "tests/fuzz/targets.hpp"

namespace {
const phaseline::fuzz::Target* chosen = nullptr;
}

// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer sets the signature.
extern "C" int LLVMFuzzerInitialize(int* count, char*** words) {
  using namespace phaseline;
  const char* name = std::getenv("PHASELINE_FUZZ_TARGET");
  const auto found = std::ranges::find(fuzz::targets(), name != nullptr ? name : "", &fuzz::Target::name);
  if (found == fuzz::targets().end()) {
    std::cerr << "set PHASELINE_FUZZ_TARGET to a name in tests/fuzz/targets.cpp\n";
    std::exit(2);
  }
  chosen = &*found;
  const io::Path corpus = (*words)[*count - 1];
  for (std::size_t i = 0; i < chosen->seeds.size() && std::filesystem::is_directory(corpus); ++i)
    io::write_file(corpus / concat("seed", i), chosen->seeds[i]);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  phaseline::fuzz::read_or_refuse(*chosen, {data, data + size});
  return 0;
}
