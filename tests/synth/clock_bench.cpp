// Gives any top function new plain inputs every clock, on its RTL and in C++, from the first clock after
// reset.
//
// usage: bench CLOCKS STALL_PERCENT. Prints "SIDE NAME HEX" for each plain output in each call, and for each
// word of a stream. SIDE is rtl or cpp. Stalls need a top with exactly one input stream, which every call
// reads.
#include <cstdio>
#include <string>

#include "top.hpp"  // written by the test: includes the kernel, and defines TOP

#include "random_arguments.hpp"
#include "rtl_ports.hpp"

#include "rtl_block.hpp"

namespace {

using hls2rtl::Role;

/// Draws every plain input afresh, and keeps a word in each input stream.
struct Stimulus {
  std::mt19937_64& random;

  template <class Word, class Fields>
  void reads(int /*index*/, hls::stream<Word>& stream, Fields fields) {
    Word word{};
    fields(word, Randomiser{random});
    if (stream.empty()) stream.write(word);
  }
  template <class Value, class Fields>
  void input(int /*index*/, Value& value, Fields fields) {
    fields(value, Randomiser{random});
  }
  template <class... Unused>
  void writes(Unused&&... /*port*/) {}
  template <class... Unused>
  void output(Unused&&... /*port*/) {}
};

/// Gives the C++ what the RTL took in this clock.
struct Copier {
  const std::vector<hls2rtl::Pins>& pins;

  template <class Word, class Fields>
  void reads(int index, hls::stream<Word>& stream, Fields fields) {
    Word word{};
    hls2rtl::unpack(pins[index].word, word, fields);
    if (!pins[index].holding) stream.write(word);
  }
  template <class Value, class Fields>
  void input(int index, Value& value, Fields fields) {
    hls2rtl::unpack(pins[index].word, value, fields);
  }
  template <class... Unused>
  void writes(Unused&&... /*port*/) {}
  template <class... Unused>
  void output(Unused&&... /*port*/) {}
};

struct Printer {
  std::string side;
  const std::vector<hls2rtl::Pins>& pins;
  bool called;

  template <class Word, class Fields>
  void writes(int index, hls::stream<Word>& stream, Fields fields) {
    while (!stream.empty()) print(index, stream.read(), fields);
  }
  template <class Value, class Fields>
  void output(int index, Value& value, Fields fields) {
    if (called) print(index, value, fields);
  }
  template <class... Unused>
  void reads(Unused&&... /*port*/) {}
  template <class... Unused>
  void input(Unused&&... /*port*/) {}

  template <class Value, class Fields>
  void print(int index, const Value& value, Fields fields) const {
    print_bits(side + " " + pins[index].info.name, hls2rtl::pack(value, fields, pins[index].info.width));
  }
};

template <class Arguments, size_t... I>
void run(unsigned clocks, unsigned stall_percent, std::index_sequence<I...> /*all*/) {
  static Arguments of_rtl, of_cpp;
  static hls2rtl::RtlBlock<RtlPorts> rtl;
  rtl.set_stalls(0, stall_percent);
  std::mt19937_64 random{1};
  const auto& pins = rtl.pins();
  for (unsigned clock = 0; clock < clocks; ++clock) {
    Stimulus stimulus{random};
    RtlPorts::visit(stimulus, std::get<I>(of_rtl).value...);
    rtl.step(std::get<I>(of_rtl).pass()...);
    const auto left = [](const hls2rtl::Pins& port) {
      return port.info.role == Role::kReads && port.holding;
    };
    const bool called = stall_percent == 0 || std::none_of(pins.begin(), pins.end(), left);
    if (called) {
      Copier copier{pins};
      RtlPorts::visit(copier, std::get<I>(of_cpp).value...);
      TOP(std::get<I>(of_cpp).pass()...);
    }
    Printer rtl_printer{"rtl", pins, called}, cpp_printer{"cpp", pins, called};
    RtlPorts::visit(rtl_printer, std::get<I>(of_rtl).value...);
    RtlPorts::visit(cpp_printer, std::get<I>(of_cpp).value...);
  }
}

template <class... Parameters>
void run(void (* /*top*/)(Parameters...), unsigned clocks, unsigned stall_percent) {
  run<ArgumentsFor<Parameters...>>(clocks, stall_percent, std::index_sequence_for<Parameters...>());
}

}  // namespace

int main(int /*count*/, char** options) {
  run(TOP, std::stoi(options[1]), std::stoi(options[2]));
  return 0;
}
