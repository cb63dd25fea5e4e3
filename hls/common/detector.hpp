// The sizes of the detector that the card is built for. They are NA62's unless the build defines others.
#pragma once

#ifndef NANET_BOARDS
#define NANET_BOARDS 4
#endif
#ifndef NANET_CHANNELS_PER_BOARD
#define NANET_CHANNELS_PER_BOARD 512
#endif
#ifndef NANET_QUEUE_WORDS
#define NANET_QUEUE_WORDS 8192
#endif
#ifndef NANET_VALUES
#define NANET_VALUES 0
#endif
#ifndef NANET_SORTER_PLACES
#define NANET_SORTER_PLACES 0
#endif
#ifndef NANET_SRS
#define NANET_SRS 0
#endif
#ifndef NANET_FILTER
#define NANET_FILTER 0
#endif
#ifndef NANET_CLASSIFIER
#define NANET_CLASSIFIER 0
#endif

namespace nanet {

constexpr unsigned kBoards = NANET_BOARDS;
constexpr unsigned kChannelsPerBoard = NANET_CHANNELS_PER_BOARD;
constexpr unsigned kChannels = kBoards * kChannelsPerBoard;
constexpr bool kValues = NANET_VALUES != 0;  ///< each hit carries a value of 16 bits
/// With any, a decoder gives single hits, and a time sorter with so many places stands behind it.
constexpr unsigned kSorterPlaces = NANET_SORTER_PLACES;
constexpr bool kSrs = NANET_SRS != 0;           ///< the boards send SRS, and not MGP
constexpr bool kHasFilter = NANET_FILTER != 0;  ///< the card has that kernel of the user's
constexpr bool kHasClassifier = NANET_CLASSIFIER != 0;

static_assert(kBoards >= 2 && kBoards <= 16, "a card is built for 2 to 16 boards");
static_assert(kChannelsPerBoard >= 1 && kChannelsPerBoard <= 4096, "a board has 1 to 4096 channels");
static_assert(!kSrs || kSorterPlaces != 0, "SRS's hits need the time sorter");

namespace merger {

/// Words of the fragment stream that one board's queue holds. The default time-out at 10 MHz, with all 20
/// hits of each event on one board, takes 6000.
constexpr unsigned kQueueWords = NANET_QUEUE_WORDS;
static_assert(kQueueWords >= 512 && kQueueWords <= 32768, "a queue holds 512 to 32768 words");

}  // namespace merger
}  // namespace nanet
