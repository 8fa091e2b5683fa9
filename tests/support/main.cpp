#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif

#include <iostream>

#include "tests/support/support.hpp"

int main(int count, char** words) {
  constexpr int skipped = 77;
  try {
    phaseline::test::backend();
  } catch (const phaseline::DeviceError& error) {
    phaseline::test::reason_to_skip() = error.what();
  }
  if (!phaseline::test::reason_to_skip().empty()) {
    std::cout << "skipped: " << phaseline::test::reason_to_skip() << '\n';
    return skipped;
  }
  // Catch2 2 returns the number of failures, which could be mistaken for a skip.
  return Catch::Session().run(count, words) == 0 ? 0 : 1;
}
