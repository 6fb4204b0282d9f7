// Blurs noise on the GPU, and compares every pixel with the CPU's result.

#include <algorithm>
#include <iostream>
#include <random>
#include <stdexcept>

#include "blur.hpp"

namespace {

Image noise(int width, int height) {
  std::minstd_rand random(static_cast<unsigned>(width));
  Image image{width, height, {}};
  std::generate_n(std::back_inserter(image.pixels), width * height,
                  [&] { return static_cast<std::uint8_t>(random()); });
  return image;
}

Image blur_on_cpu(const Image& image, int radius) {
  const auto pixel = [&](int x, int y) {
    const int index = (std::min(std::max(y, 0), image.height - 1) * image.width) +
                      std::min(std::max(x, 0), image.width - 1);
    return image.pixels[static_cast<std::size_t>(index)];
  };
  const int side = (2 * radius) + 1;
  Image blurred{image.width, image.height, {}};
  for (int y = 0; y < image.height; ++y) {
    for (int x = 0; x < image.width; ++x) {
      int sum = 0;
      for (int n = 0; n < side * side; ++n) {
        sum += pixel(x - radius + (n % side), y - radius + (n / side));
      }
      blurred.pixels.push_back(static_cast<std::uint8_t>(sum / (side * side)));
    }
  }
  return blurred;
}

bool agrees(int width, int height, int radius) {
  const Image image = noise(width, height);
  const bool same = box_blur(image, radius).pixels == blur_on_cpu(image, radius).pixels;
  std::cout << width << 'x' << height << ", radius " << radius << ": the GPU "
            << (same ? "agrees" : "DISAGREES") << " with the CPU\n";
  return same;
}

}  // namespace

int main() {
  try {
    return agrees(1, 1, 2) && agrees(33, 17, 1) && agrees(640, 480, 4) ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
