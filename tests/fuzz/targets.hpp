// The parsers, each with valid inputs to start from. libFuzzer and the property tests share them.
#pragma once

#include <string>
#include <vector>

#include "core/io/formats.hpp"

namespace phaseline::fuzz {

struct Target {
  std::string name;
  void (*read)(const std::string& bytes);
  std::vector<std::string> seeds;
};

const std::vector<Target>& targets();
/// Those among them for scans, volumes and packed chunks.
std::vector<Target> scan_targets();

/// A file in memory with these contents, for the readers that take a path.
io::Path file_with(const std::string& bytes);
/// The first few, unless they are large.
void read_frames(const io::Recording& recording);

/// Swallows the errors that bad input may cause, and no others.
void read_or_refuse(const Target& target, const std::string& bytes);

}  // namespace phaseline::fuzz
