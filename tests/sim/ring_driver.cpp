// Runs ring_reco for test_ring_model.py. The argument is "histogram", or the number of triplet engines.
// Each line of input is one of
//   settings <the fields of RingSettings>
//   tube <channel> <x> <y>
//   event <channel>...
// and each event gives a line of output: five numbers a ring.
#include <hls_sim/quick_ap_int.h>

#include <iostream>
#include <memory>
#include <sstream>
#include <string>

#include "ring_reco/tb/ring_bench.hpp"

namespace {

template <class Finder>
void serve() {
  const auto finder = std::make_unique<Finder>();
  hls::stream<nanet::EventWord> events;
  hls::stream<nanet::Tube> geometry;
  hls::stream<nanet::RingEvent> rings;
  nanet::RingSettings settings = nanet::RingSettings::after_reset();
  nanet::RingCounters counters;
  int in_flight = 0;

  const auto finish = [&] {
    while (in_flight > 0 || !geometry.empty()) {
      finder->step(events, geometry, rings, settings, counters);
      if (rings.empty()) continue;
      for (const int number : nanet::ring::numbers(rings.read())) std::cout << number << ' ';
      std::cout << '\n';
      --in_flight;
    }
  };

  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    std::string kind;
    words >> kind;
    std::vector<int> n;
    for (int number = 0; words >> number;) n.push_back(number);
    if (kind == "event") {
      nanet::ring::send_event(events, {n.begin(), n.end()});
      ++in_flight;
      continue;
    }
    finish();
    if (kind == "tube") geometry.write({n.at(0), n.at(1), n.at(2), true});
    if (kind == "settings") {
      settings = {n.at(0), n.at(1), n.at(2),  n.at(3),  n.at(4),  n.at(5),  n.at(6), n.at(7),
                  n.at(8), n.at(9), n.at(10), n.at(11), n.at(12), n.at(13), n.at(14)};
    }
    finish();
  }
  finish();
  // The last event's unused hits are still on their way out, and a stream that ends with words in it
  // complains.
  for (int i = 0; i < nanet::ring::kWaitingBeats; ++i)
    finder->step(events, geometry, rings, settings, counters);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string build = argc == 2 ? argv[1] : "";
  if (build == "histogram") {
    serve<nanet::HistogramRingReco>();
  } else if (build == "2") {
    serve<nanet::TripletRingReco<2>>();
  } else if (build == "16") {
    serve<nanet::TripletRingReco<16>>();
  } else {
    std::cerr << "usage: ring_driver histogram|2|16\n";
    return 2;
  }
}
