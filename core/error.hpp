#pragma once

#include <stdexcept>

#include "core/text.hpp"

namespace phaseline {

/// Base of every exception that phaseline throws. The arguments are joined into the message.
class Error : public std::runtime_error {
 public:
  template <class... Parts>
  explicit Error(std::string_view first, const Parts&... rest) : std::runtime_error(concat(first, rest...)) {}
};

/// Something that the user gave is wrong: a flag, a key, a value or a file.
class InputError : public Error {
 public:
  using Error::Error;
};

/// A result could not be stored.
class OutputError : public Error {
 public:
  using Error::Error;
};

/// The GPU, its driver or an FFT library failed or is absent.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// The host or the device has too little memory for the work.
class MemoryError : public Error {
 public:
  using Error::Error;
};

/// The user asked for the work to stop.
class Interrupted : public Error {
 public:
  using Error::Error;
};

/// Throws InputError with the joined parts unless the condition holds.
void require(bool condition, const auto&... parts) {
  if (!condition) throw InputError(parts...);
}

}  // namespace phaseline
