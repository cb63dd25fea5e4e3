// For testbenches: a UdpReceiver, and the record of what it owes.
#pragma once

#include <map>
#include <random>
#include <string>
#include <vector>

#include "common/testbench.hpp"
#include "udp_offload/frames_bench.hpp"
#include "udp_offload/udp_receiver.hpp"

namespace nanet {
namespace bench {

struct ReceiverBench {
  Dut<UdpReceiver> dut;
  hls::stream<Beat> link;  ///< beats that have not been offered yet
  hls::stream<Beat> in;
  hls::stream<Tentative<PayloadBeat>> out;
  UdpReceiverSettings settings = card_settings();
  UdpReceiverCounters counters = {};
  std::mt19937 random{1};
  unsigned gap_percent = 0;

  std::vector<Datagram> due;
  std::map<std::string, unsigned> expected_fates;
  unsigned frames = 0;
  unsigned bytes = 0;
  unsigned withdrawn = 0;

  void clock() {
    if (in.empty() && !link.empty() && random() % 100 >= gap_percent) in.write(link.read());
    dut.step(in, out, settings, counters);
  }

  /// Queues a frame, and returns the fate that the reference gives it.
  std::string send(const Bytes& frame, bool bad = false) {
    const Outcome outcome = expected_outcome(frame, bad, settings);
    if (outcome.fate == kDelivered) due.push_back(outcome.datagram);
    ++expected_fates[outcome.fate];
    ++frames;
    bytes += frame.size();
    write_frame(link, frame, bad);
    return outcome.fate;
  }

  /// Queues a frame that must yield the datagram it was built from.
  void send_good(const FrameRecipe& recipe) {
    REQUIRE(send(recipe.build()) == kDelivered);
    REQUIRE(due.back() == recipe.datagram());
  }

  /// A frame must be dropped for this reason, and the frames on both sides of it must arrive.
  void check_dropped(const Bytes& frame, const std::string& reason, bool bad = false) {
    FrameRecipe neighbour;
    neighbour.mac = settings.mac;
    neighbour.ip = settings.ip;
    send_good(neighbour);
    REQUIRE(send(frame, bad) == reason);
    send_good(neighbour);
    check();
  }

  /// Runs until all is quiet, then compares the output and every counter.
  void check() {
    while (!link.empty() || !in.empty()) clock();
    for (int i = 0; i < 60; ++i) clock();

    check_same(to_datagrams(take_good_beats()), due);
    due.clear();
    for (const auto& fate : fates(counters)) {
      CAPTURE(fate.first);
      REQUIRE(fate.second == expected_fates[fate.first]);
    }
    REQUIRE(counters.frames == frames);
    REQUIRE(counters.bytes == bytes);
  }

  std::vector<PayloadBeat> take_good_beats() {
    std::vector<PayloadBeat> beats;
    std::size_t committed = 0;
    for (const auto& beat : drain(out)) {
      REQUIRE((beat.word.last || !beat.bad));
      beats.push_back(beat.word);
      withdrawn += beat.bad;
      if (beat.bad) beats.resize(committed);
      if (beat.word.last) committed = beats.size();
    }
    return beats;
  }
};

}  // namespace bench
}  // namespace nanet
