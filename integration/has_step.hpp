// Whether a user's kernel has the ports of its socket.
#pragma once

#include <hls_stream.h>

#include <type_traits>
#include <utility>

// The words that a decoder writes.
#include "common/fragment.hpp"
#include "time_sorter/ports.hpp"

namespace nanet {

template <class Block, class Signature, class = void>
struct HasStep : std::false_type {};

template <class Block, class... Ports>
struct HasStep<Block, void(Ports...), decltype(std::declval<Block&>().step(std::declval<Ports>()...))>
    : std::true_type {};

}  // namespace nanet
