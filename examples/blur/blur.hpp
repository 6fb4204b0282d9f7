#pragma once

#include <cstdint>
#include <vector>

/// A grey image, row by row.
struct Image {
  int width = 0;
  int height = 0;
  std::vector<std::uint8_t> pixels;
};

/// Replaces each pixel by the mean of the square around it, rounded down; the border repeats outwards.
/// Runs on the GPU, and throws std::runtime_error if CUDA reports an error.
Image box_blur(const Image& image, int radius);
