// The registers of the user's own kernels, from the card's description of them.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <sstream>
#include <string>

#include "fields.hpp"

namespace libnanet {

/// The registers lie from the first address to the second. The description goes on from there.
constexpr uint32_t kOwnRegisters = 0xB000, kOwnDescription = 0xC000, kOwnDescriptionWords = 0x1000;

inline bool is_own(std::string_view name) {
  const std::string_view block = name.substr(0, name.find_first_of(".["));
  return block == "decoder" || block == "filter" || block == "classifier";
}

/// A description is text that ends with a zero byte. Each line has a register's name, its address in hex, its
/// bits, its reset value in hex, r or w, and s if it is signed or else u: "filter.min_hits b000 8 5 wu".
class OwnFields {
 public:
  OwnFields() = default;

  /// `read` gives a word of the description by its index. The result lasts for ever, as names must.
  template <class Read>
  static const OwnFields& from(const Read& read) {
    static std::mutex turn;
    static auto& known = *new std::map<std::string, OwnFields>;
    const std::string description = read_text(read);
    const std::lock_guard lock(turn);
    return known.try_emplace(description, description).first->second;
  }

  static const OwnFields& none() {
    static const OwnFields empty;
    return empty;
  }

  explicit OwnFields(const std::string& description) {
    std::istringstream lines(description);
    for (std::string line; std::getline(lines, line);) add(line);
  }

  static std::string describe(const std::vector<nanet_own_register>& registers) {
    std::string lines;
    for (const nanet_own_register& own : registers) {
      const uint64_t reset = own.reset & ~uint64_t{0} >> (64 - own.bits);
      lines += text(own.name, " ", std::hex, own.address, " ", std::dec, own.bits, " ", std::hex, reset,
                    own.writable ? " w" : " r", own.is_signed ? "s\n" : "u\n");
    }
    return lines;
  }

  const std::deque<Field>& all() const { return fields_; }

  std::vector<nanet_own_register> listed() const {
    std::vector<nanet_own_register> all;
    for (const Field& own : fields_)
      all.push_back({own.name, own.value_of(own.reset), own.address, own.width, own.writable, own.is_signed});
    return all;
  }

  const Field& named(std::string_view name) const {
    for (const Field& candidate : fields_) {
      if (candidate.name == name) return candidate;
    }
    const std::string_view socket = name.substr(0, name.find_first_of(".["));
    const bool has_others =
        std::any_of(fields_.begin(), fields_.end(), [&](const Field& each) { return each.under(socket); });
    refuse(NANET_BAD_ARGUMENT, "the card has no register ", name,
           has_others ? "" : text(": it was not built with a ", socket, " that has an .rdl"));
  }

 private:
  template <class Read>
  static std::string read_text(const Read& read) {
    std::string description;
    for (uint32_t index = 0; index < kOwnDescriptionWords; ++index) {
      const uint32_t word = read(index);
      for (unsigned shift = 0; shift < 32; shift += 8) {
        if ((word >> shift & 0xFF) == 0) return description;
        description += static_cast<char>(word >> shift);
      }
    }
    refuse(NANET_NO_CARD, "the card's description of its own registers has no end");
  }

  void add(const std::string& line) {
    std::istringstream in(line);
    std::string name, kind;
    uint32_t address = 0;
    unsigned width = 0;
    uint64_t reset = 0;
    in >> name >> std::hex >> address >> std::dec >> width >> std::hex >> reset >> kind;
    const unsigned words = width > 32 ? 2 : 1;
    const bool sound =
        is_own(name) && name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.[]") == name.npos &&
        address >= kOwnRegisters && address <= kOwnDescription - 4 * words && address % 4 == 0 &&
        width >= 1 && width <= 64 && (kind == "ru" || kind == "rs" || kind == "wu" || kind == "ws");
    if (!sound) {
      refuse(NANET_NO_CARD, "the card's description of its own registers is damaged in line ",
             fields_.size() + 1);
    }
    fields_.push_back({names_.emplace_back(name).c_str(), address, words, 0, width, reset, kind[0] == 'w',
                       kind[1] == 's', 0, 0, ~0U});
  }

  std::deque<std::string> names_;
  std::deque<Field> fields_;
};

}  // namespace libnanet
