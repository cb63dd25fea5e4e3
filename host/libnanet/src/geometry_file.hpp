// A geometry from a CSV file with the columns channel, x_mm and y_mm.
#pragma once

#include <array>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <memory>
#include <system_error>

#include "tables.hpp"

namespace libnanet {
namespace csv {

using Cells = std::vector<std::string>;
constexpr std::array<const char*, 3> kColumns = {"channel", "x_mm", "y_mm"};

inline std::string read_text(const char* path) {
  constexpr size_t kLargest = 4 << 20;
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path, "rbe"), std::fclose);
  std::string content(kLargest + 1, 0);
  if (file) content.resize(std::fread(content.data(), 1, content.size(), file.get()));
  if (!file || std::ferror(file.get()))
    refuse(NANET_BAD_FILE, path, ": ", std::generic_category().message(errno));
  if (content.size() > kLargest) refuse(NANET_BAD_FILE, path, ": a geometry has 4 MiB at most");
  if (content.rfind("\xEF\xBB\xBF", 0) == 0) content.erase(0, 3);
  if (content.find('\n') == std::string::npos) std::replace(content.begin(), content.end(), '\r', '\n');
  return content;
}

/// In lower case, without quotes or the space round them.
inline Cells split(const std::string& line, char delimiter) {
  Cells cells(1);
  bool quoted = false;
  for (const char letter : line) {
    if (letter == '"') {
      quoted = !quoted;
    } else if (letter == delimiter && !quoted) {
      cells.emplace_back();
    } else {
      cells.back() += letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    }
  }
  for (std::string& cell : cells) {
    cell.erase(cell.find_last_not_of(" \t\r") + 1);
    cell.erase(0, cell.find_first_not_of(" \t"));
  }
  return cells;
}

struct Header {
  char delimiter = 0;  ///< none until it has been found
  size_t width = 0;
  std::array<size_t, kColumns.size()> places = {};
};

inline Header header_in(const std::string& line, const std::string& where) {
  for (const char delimiter : {',', ';', '\t'}) {
    const Cells names = split(line.substr(std::min(line.find_first_not_of("# "), line.size())), delimiter);
    Header header = {delimiter, names.size()};
    for (size_t column = 0; column < kColumns.size(); ++column)
      header.places[column] = std::find(names.begin(), names.end(), kColumns[column]) - names.begin();
    if (std::count(header.places.begin(), header.places.end(), names.size())) continue;
    for (const char* column : kColumns) {
      if (std::count(names.begin(), names.end(), column) > 1)
        refuse(NANET_BAD_FILE, where, "a column is named twice");
    }
    return header;
  }
  return {};
}

inline double number(const Cells& cells, const Header& header, size_t column, const std::string& where) {
  const std::string cell = header.places[column] < cells.size() ? cells[header.places[column]] : "";
  std::string plain = cell.substr(cell.rfind('+', 0) == 0 && cell[1] != '-' ? 1 : 0);
  std::replace(plain.begin(), plain.end(), ',', '.');  // a decimal mark
  if (column == 0 && plain.size() == 5 && (plain[0] == '1' || plain[0] == '2') && plain[1] == '.')
    refuse(NANET_BAD_FILE, where, "channel '", cell, "' is ambiguous; write it with digits only");
  double value = 0;
  const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), value);
  if (error != std::errc() || end != plain.data() + plain.size())
    refuse(NANET_BAD_FILE, where, kColumns[column], " must be a number, not '", cell.substr(0, 40), "'");
  return value;
}

}  // namespace csv

inline Geometry read_geometry(const char* path) {
  Geometry geometry;
  csv::Header header;
  std::istringstream lines(csv::read_text(path));
  size_t count = 0;
  for (std::string line; std::getline(lines, line);) {
    ++count;
    if (line.find_first_not_of(" \t\r,;") == std::string::npos) continue;
    const std::string where = text(path, ":", count, ": ");
    if (!header.delimiter) {
      header = csv::header_in(line, where);
      continue;
    }
    const csv::Cells cells = csv::split(line, header.delimiter);
    if (cells[0].rfind('#', 0) == 0) continue;
    for (size_t extra = header.width; extra < cells.size(); ++extra) {
      if (!cells[extra].empty())
        refuse(NANET_BAD_FILE, where, cells.size(), " values under ", header.width, " column names");
    }
    std::array<double, csv::kColumns.size()> row = {};
    for (size_t column = 0; column < row.size(); ++column)
      row[column] = csv::number(cells, header, column, where);
    geometry.add(row[0], row[1], row[2], NANET_BAD_FILE, where);
  }
  if (!header.delimiter) refuse(NANET_BAD_FILE, path, ": no header with the columns channel, x_mm, y_mm");
  if (geometry.empty()) refuse(NANET_BAD_FILE, path, ": no channels are listed");
  return geometry;
}

}  // namespace libnanet
