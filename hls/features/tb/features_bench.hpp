// Both makers of features, small enough for their testbench to fill every cell.
#pragma once

#include "features/hit_image.hpp"
#include "features/ring_list.hpp"

namespace nanet {

/// Of two rows and three columns. The channels that are left out lie in cell 0.
constexpr short kSmallCellOf[kChannels] = {-1, 1, 2, 3, 4, 5, -1, 5};

struct SmallFeatures {
  using Image = features::HitImage<2, 3, 11, kSmallCellOf>;
  using List = features::RingList<2>;

  Image image;
  List list;

  void step(hls::stream<EventWord>& image_events, hls::stream<RingEvent>& image_rings,
            hls::stream<Image::Word>& images, hls::stream<EventWord>& list_events,
            hls::stream<RingEvent>& list_rings, hls::stream<List::Word>& lists) {
#pragma HLS DATAFLOW
    image.step(image_events, image_rings, images);
    list.step(list_events, list_rings, lists);
  }
};

}  // namespace nanet
