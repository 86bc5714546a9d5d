#pragma once

#include <string>
#include <vector>

struct Series {
  std::string name;
  std::vector<double> values;
};

// Up to two lines over the same rising, non-negative x. Its text goes into the SVG as it is.
struct Chart {
  std::string title;
  std::vector<double> x;
  std::vector<Series> lines;
};

std::string ToSvg(const Chart& chart);
