// Undoes the transpositions that let pixels compress well.
#pragma once

#include <cstddef>

namespace phaseline::io {

/// `in` has byte 0 of every element, then byte 1, and so on.
void join_byte_planes(const std::byte* in, std::byte* out, std::size_t elements, std::size_t element_bytes);

/// `in` has bit 0 of every element, then bit 1, and so on, eight elements to a byte.
void join_bit_planes(const std::byte* in, std::byte* out, std::size_t elements, std::size_t element_bytes);

/// Lets other threads and devices see what these two have stored, which they do past the caches.
void finish_joining();

}  // namespace phaseline::io
