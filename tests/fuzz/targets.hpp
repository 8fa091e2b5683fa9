// The parsers, each with valid inputs to start from. libFuzzer and the property tests share them.
#pragma once

#include <string>
#include <vector>

namespace phaseline::fuzz {

struct Target {
  std::string name;
  void (*read)(const std::string& bytes);
  std::vector<std::string> seeds;
};

const std::vector<Target>& targets();

/// Swallows the errors that bad input may cause, and no others.
void read_or_refuse(const Target& target, const std::string& bytes);

}  // namespace phaseline::fuzz
