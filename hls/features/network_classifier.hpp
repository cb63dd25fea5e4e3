// A classifier for the card's socket, made of a maker of features and a network.
#pragma once

#include "features/hit_image.hpp"
#include "features/network.hpp"
#include "features/ring_list.hpp"
#include "sockets/classifier.hpp"

namespace nanet {
namespace features {

/// The outputs at the places `Chosen` become the first scores. The other scores get the lowest value, so that
/// none of them is ever the top one.
template <class Outputs, unsigned... Chosen>
struct Scorer {
  static_assert(sizeof...(Chosen) <= NANET_MAX_SCORES, "an event has four scores");

  void step(hls::stream<Outputs>& in, hls::stream<Scores>& out) {
#pragma HLS PIPELINE II = 1 style = flp
    Outputs outputs;
    if (!read_or_spoil(in, outputs)) return;
    const unsigned chosen[] = {Chosen...};
    Scores scores;
    for (Score& score : scores.of) score = -(1 << (Score::iwidth - 1));
    for (unsigned score = 0; score < sizeof...(Chosen); ++score) scores.of[score] = outputs.of[chosen[score]];
    out.write(scores);
  }
};

/// Maker: a HitImage or a RingList.
/// Network: a ParallelNetwork or a StreamedNetwork that takes the maker's words.
/// Chosen: the outputs that become scores.
template <class Maker, class Network, unsigned... Chosen>
struct NetworkClassifier {
  Maker maker;
  Network network;
  Scorer<typename Network::Word, Chosen...> scorer;
  hls::stream<typename Maker::Word> features;
  hls::stream<typename Network::Word> outputs;

  void step(hls::stream<EventWord>& events, hls::stream<RingEvent>& rings, hls::stream<Scores>& scores) {
#pragma HLS DATAFLOW
    maker.step(events, rings, features);
    network.step(features, outputs);
    scorer.step(outputs, scores);
  }
};

}  // namespace features
}  // namespace nanet
